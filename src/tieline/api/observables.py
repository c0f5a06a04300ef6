"""The part of the Python API for structure, spectra and hydration from simulations."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from tieline.api.base import Base, PathLike, several

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Observables(Base):
    """The options are those of `tieline observe`. Every result is stored, and is returned in SI units."""

    def observe_hydration(
        self, molecule: str, paths: PathLike | Iterable[PathLike] | None = None, **options: Any
    ) -> pd.DataFrame:
        """The hydration free energy by TI, BAR and MBAR, a row each.

        From the GROMACS dhdl files in `paths`, with temperature, pressure, coupled and method. Or from an OpenMM run,
        with the options of `observe_dynamics` but gas, and with vdw_time and fit_vdw_scale.
        """
        from tieline.etl.observables import records, steps

        return records.values_of(self.store, steps.hydration(self.store, molecule, several(paths), **options))

    def observe_dynamics(self, molecule: str, **options: Any) -> pd.DataFrame:
        """Run or continue dynamics. Returns the infrared spectrum and the radial distributions, a row per point.

        The options are topology, coordinates, charges, potential, vdw_scale, gas, time (ps), temperature (K),
        pressure (Pa), waters, seed, folder, source and restricted.
        """
        from tieline.etl.observables import records, steps

        return records.curves_of(self.store, steps.dynamics(self.store, molecule, **options))

    def observe_rdf(
        self,
        trajectory: PathLike,
        *,
        molecule: str,
        temperature: float,
        pairs: Sequence[tuple[str, str]],
        **options: Any,
    ) -> pd.DataFrame:
        """The radial distribution function of each pair of MDAnalysis selections, a row per point.

        The options are topology, solvent, pressure, max_distance (Å), skip, intermolecular, method, source and
        restricted.
        """
        from tieline.etl.observables import records, steps

        load_id = steps.rdf(self.store, trajectory, molecule=molecule, temperature=temperature, pairs=pairs, **options)
        return records.curves_of(self.store, load_id)

    def observe_ir(self, path: PathLike, *, molecule: str, temperature: float, **options: Any) -> pd.DataFrame:
        """The infrared spectrum of a dipole series, a row per point.

        The options are solvent, time_step (fs), method, source and restricted.
        """
        from tieline.etl.observables import records, steps

        load_id = steps.ir(self.store, path, molecule=molecule, temperature=temperature, **options)
        return records.curves_of(self.store, load_id)

    def observe_plot(self, kind: str, molecule: str, output: PathLike | None = None) -> "Figure":
        """Draw a molecule's stored "ir", "rdf" or "hydration" results, by method and beside experiment."""
        from tieline.models.observables.plots import plot
        from tieline.warehouse.snapshot import snapshot

        inchikey = self._inchikey(molecule)
        with snapshot(self.location) as warehouse:
            return plot(warehouse, inchikey, molecule, kind, None if output is None else Path(output))
