"""The part of the Python API that computes states of fluids and blends."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from tieline.api.base import Base, several

if TYPE_CHECKING:
    from tieline.models.saft.fluid import Fluid


class Fluids(Base):
    def fluid(
        self,
        *names: str | Iterable[str],
        mole_fractions: Iterable[float] | float | None = None,
        mass_fractions: Iterable[float] | float | None = None,
        model: str | None = None,
    ) -> "Fluid":
        """A molecule, a numbered blend such as "R410A", or a mixture of molecules, by polar soft-SAFT.

        The last fraction may be left out. Each component has its fitted parameters, or else predicted ones,
        unless `model` is "soft-saft", "sigma-saft" or one of their versions.
        """
        from tieline.models.saft.assembly import assemble

        components = [name for given in names for name in several(given)]
        return assemble(self.store, components, several(mole_fractions), several(mass_fractions), model)
