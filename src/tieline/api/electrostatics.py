"""The part of the Python API for electrostatic potentials and charge models."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pandas as pd

from tieline.api.base import Base, PathLike
from tieline.models.charges.options import LEVEL

if TYPE_CHECKING:
    from tieline.models.charges.fitted import FittedCharges


class Electrostatics(Base):
    def potential_grid(
        self,
        molecules: str | Iterable[str] | None = None,
        *,
        input: PathLike | None = None,
        level: str = LEVEL,
        conformers: int = 1,
        source: str | None = None,
        restricted: bool = False,
    ) -> pd.DataFrame:
        """Compute and store the electrostatic potential around each molecule that lacks it, as `charges grid` does.

        Returns a row per input, in order. One that cannot be computed keeps its row, with `error` filled.
        """
        from tieline.etl.potential_grids import compute_grids

        return compute_grids(self.store, self._inputs(molecules, input), level, conformers, source, restricted)

    def charges(self, molecule: str, model: str = "charges") -> "FittedCharges":
        """A molecule's current distributed charges, or the version named as "charges:3".

        It has the tables `sites`, `errors`, `sigma_holes` and `scan`, and the methods `export`, `add_to` and `plot`.
        """
        from tieline.models.charges.fitted import FittedCharges

        return FittedCharges(self.store, self._inchikey(molecule), model)
