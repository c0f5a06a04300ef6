"""Observables from the files of a user's own simulations."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tieline.errors import ReadError, TielineError
from tieline.etl.inputs import NotLoaded, expand
from tieline.etl.loading.loader import load_file
from tieline.etl.loading.settings import LoadSettings, load_settings
from tieline.etl.observables.records import Filing, Record, Result, checked, load_record
from tieline.etl.readers import dhdl, dipole_series
from tieline.etl.readers.base import InputFile, Reader
from tieline.etl.series import is_window, join_windows
from tieline.extras import require_extra
from tieline.schema.files import sha256_of
from tieline.schema.store import Store
from tieline.warehouse.profile import find_structure

if TYPE_CHECKING:
    from tieline.models.observables.trajectories import Distributions

PathLike = str | os.PathLike[str]


def hydration_from_files(
    store: Store,
    paths: Iterable[PathLike],
    molecule: str,
    filing: Filing,
    temperature: float | None = None,
    pressure: float | None = None,
    coupled: int | None = None,
    method: str | None = None,
) -> int:
    """Loads the one series among these files, folders or archives, and returns the load's id."""
    mapping = {"coupled": None if coupled is None else str(coupled), "method": method}
    settings = _settings(store, [molecule, "O"], filing, temperature, pressure, mapping)

    def windows() -> Iterable[InputFile]:
        for file in expand(paths, store.location.home):
            if isinstance(file, NotLoaded) and file.is_failure:
                raise ReadError(f"{file.name}: {file.reason}")
            if isinstance(file, InputFile) and is_window(file):
                yield file

    # Each is joined in turn, so only a look at all of them shows that there is one.
    names = [series.name for series in join_windows(windows())]
    if len(names) != 1:
        found = f"{len(names)} series ({', '.join(names[:3])}); give one at a time" if names else "no dhdl .xvg files"
        raise ReadError(f"there are {found}")
    return next(_load(store, series, dhdl.READER, settings) for series in join_windows(windows()))


def spectrum_from_file(
    store: Store,
    path: PathLike,
    molecule: str,
    temperature: float,
    filing: Filing,
    solvent: str | None = None,
    time_step: float | None = None,
    method: str | None = None,
) -> int:
    """`time_step` is the time between rows, in fs."""
    if not Path(path).is_file():
        raise ReadError(f"there is no file {path}")
    mapping = {"time step": None if time_step is None else f"{time_step:g} fs", "method": method}
    settings = _settings(store, [molecule, *filter(None, [solvent])], filing, temperature, None, mapping)
    return _load(store, InputFile(Path(path), Path(path).name), dipole_series.READER, settings)


def distributions_from_file(
    store: Store,
    trajectory: PathLike,
    molecule: str,
    temperature: float,
    pairs: Sequence[tuple[str, str]],
    filing: Filing,
    topology: PathLike | None = None,
    solvent: str | None = None,
    pressure: float | None = None,
    max_distance: float | None = None,
    skip: int = 0,
    intermolecular: bool = False,
    method: str | None = None,
) -> int:
    """`max_distance` is in Å. Without a topology, the trajectory must name its atoms."""
    require_extra("simulation", "reading a trajectory")
    from tieline.models.observables.trajectories import radial_distributions

    options = _settings(store, [molecule, *filter(None, [solvent])], filing, temperature, pressure, {}).options
    if not pairs or any(isinstance(pair, str) or len(pair) != 2 for pair in pairs):
        raise TielineError('say which atoms to pair, as in --pair "name Cl1" "name OW"')
    if skip < 0 or not 0 < (1 if max_distance is None else max_distance) <= 1000:
        raise TielineError("--skip cannot be negative, and --max-distance is in Å, above 0 and up to 1,000")
    files = Path(trajectory), Path(topology or trajectory)
    found = radial_distributions(*files, pairs, max_distance, skip, intermolecular)
    inputs = [(path.name, sha256_of(path)) for path in dict.fromkeys(files)]
    solute, solvent_smiles = (*options.molecules, None)[:2]
    settings = {"pairs": pairs, "skip": skip, "frames": found.frames, "intermolecular": intermolecular}
    record = Record(str(solute), solvent_smiles, float(temperature), options.pressure_pa, inputs, settings)
    record.results = distribution_results(found, pairs, method or "Molecular dynamics")
    return load_record(store, record, "rdf", [[sha256 for _, sha256 in inputs], pairs, intermolecular], filing)


def distribution_results(found: "Distributions", pairs: Sequence[tuple[str, str]], method: str) -> list[Result]:
    x: dict[str, Any] = {"x_name": "distance", "x_unit": "m", "x": found.distances_m.tolist()}
    return [
        Result("radial_distribution", method, values.tolist(), label=f"{first} to {second}", **x)
        for (first, second), values in zip(pairs, found.values, strict=True)
    ]


def _settings(
    store: Store,
    molecules: Sequence[str],
    filing: Filing,
    temperature: float | None,
    pressure: float | None,
    mapping: dict[str, str | None],
) -> LoadSettings:
    smiles = [find_structure(store, text).smiles for text in molecules]
    given = {key: text for key, text in mapping.items() if text is not None}
    options = load_settings(molecule=smiles, temperature=temperature, pressure=pressure, map=given).options
    return replace(filing.settings(), options=options)


def _load(store: Store, file: InputFile | NotLoaded, reader: Reader, settings: LoadSettings) -> int:
    try:
        if isinstance(file, NotLoaded):
            raise ReadError(file.reason)
        return checked(store, load_file(store, file, reader, settings))
    except ReadError as error:
        raise ReadError(f"{file.name}: {error}") from None
