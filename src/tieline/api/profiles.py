"""The part of the Python API that computes sigma profiles."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from tieline.api.base import Base, PathLike


class Profiles(Base):
    def sigma_profile(
        self,
        molecules: str | Iterable[str] | None = None,
        *,
        input: PathLike | None = None,
        source: str | None = None,
        restricted: bool = False,
        surfaces: PathLike | None = None,
    ) -> pd.DataFrame:
        """Compute and store the sigma profile, cavity and dipole of each molecule that lacks them.

        Returns a row per input, in order. One that cannot be computed keeps its row, with `error` filled.
        `surfaces` is a folder for COSMO files. The profiles themselves are in the `curves` view.
        """
        from tieline.etl.profiles import compute_profiles

        folder = None if surfaces is None else Path(surfaces)
        return compute_profiles(self.store, self._inputs(molecules, input), source, restricted, folder)
