"""The steps behind `tieline observe` and its flows. Each takes the command's options, and returns a load's id."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from tieline.errors import TielineError
from tieline.etl.observables import files, runs
from tieline.etl.observables.records import Filing
from tieline.schema.store import Store

_OF_FILES = {"coupled", "method"}
_OF_BOTH = {"temperature", "pressure"}


def hydration(store: Store, molecule: str, paths: Sequence[files.PathLike] = (), **options: Any) -> int:
    """From the dhdl files in `paths`, or else from a run."""
    filing = _filing(options)
    if not paths and "topology" not in options:
        raise TielineError("give the dhdl files of a GROMACS series, or --topology to run one with OpenMM")
    if misplaced := options.keys() - _OF_FILES - _OF_BOTH if paths else options.keys() & _OF_FILES:
        kind = "a run, and not for dhdl files" if paths else "dhdl files, and not for a run"
        raise TielineError(f"--{min(misplaced).replace('_', '-')} is for {kind}")
    if paths:
        return files.hydration_from_files(store, paths, molecule, filing, **options)
    return runs.run_hydration(store, molecule, _setup(options), filing, **options)


def dynamics(store: Store, molecule: str, **options: Any) -> int:
    return runs.run_dynamics(store, molecule, _setup(options), _filing(options), **options)


def rdf(store: Store, trajectory: files.PathLike, **options: Any) -> int:
    return files.distributions_from_file(store, trajectory, filing=_filing(options), **options)


def ir(store: Store, path: files.PathLike, **options: Any) -> int:
    return files.spectrum_from_file(store, path, filing=_filing(options), **options)


def _filing(options: dict[str, Any]) -> Filing:
    return Filing(options.pop("source", None), options.pop("restricted", False))


def _setup(options: dict[str, Any]) -> runs.Setup:
    return runs.Setup(**{field.name: options.pop(field.name) for field in fields(runs.Setup) if field.name in options})
