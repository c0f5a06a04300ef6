"""The models by name, and what each provides. A model's module is imported only when it is used.

The module's MODEL (or else the module itself) has the three functions of `Model`.
"""

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, Protocol

from tieline.errors import TielineError
from tieline.models.charges import options as charges
from tieline.models.force_field import options as force_field
from tieline.models.gcgp import options as gcgp
from tieline.models.options import Option
from tieline.models.potential import options as potential
from tieline.models.saft import options as soft_saft
from tieline.models.sigma_saft import options as sigma_saft
from tieline.models.solvent_effects import options as solvent_effects
from tieline.models.structure_gp import options as structure_gp

if TYPE_CHECKING:
    import pandas as pd

    from tieline.models.predictions import Request
    from tieline.models.registry import Version
    from tieline.models.training import Trained, TrainSettings
    from tieline.schema.store import Store
    from tieline.warehouse.snapshot import Snapshot


class Kind(NamedTuple):
    module: str
    options: tuple[Option, ...] = ()
    is_built: bool = True
    """`build` trains it. The others need data that are not packaged, and answer `predict` only when named."""


# In order of preference.
KINDS = {
    "structure-gp": Kind("tieline.models.structure_gp.model", structure_gp.OPTIONS),
    "gcgp": Kind("tieline.models.gcgp.model", gcgp.OPTIONS),
    "soft-saft": Kind("tieline.models.saft.model", soft_saft.OPTIONS),
    "sigma-saft": Kind("tieline.models.sigma_saft.model", sigma_saft.OPTIONS),
    "force-field": Kind("tieline.models.force_field.model", force_field.OPTIONS, is_built=False),
    "solvent-effects": Kind("tieline.models.solvent_effects.model", solvent_effects.OPTIONS, is_built=False),
    "charges": Kind("tieline.models.charges.model", charges.OPTIONS, is_built=False),
    "potential": Kind("tieline.models.potential.model", potential.OPTIONS, is_built=False),
}


class Model(Protocol):
    def train(self, store: "Store", settings: "TrainSettings") -> list["Trained"]:
        """Write the new versions, with their predictions, in one revision."""

    def predict(self, store: "Store", versions: Sequence["Version"], request: "Request") -> "pd.DataFrame":
        """A row per molecule, property of `versions` and temperature (one row for a constant), in any order.

        The index is that of the request's molecules. The columns are property, temperature_k, value, lower_95,
        upper_95, in_domain, version and error; phase and nearest are optional. A row has a value or an error.
        `versions` has one entry per property and scope.
        """

    def compare(self, store: "Store", warehouse: "Snapshot", first: "Version", second: "Version") -> "pd.DataFrame":
        """Each one's model, version, property and `metrics.scores`, on values that neither trained on."""


def kind_of(name: str) -> Kind:
    if name not in KINDS:
        raise TielineError(f"there is no model {name!r}. The models are: {', '.join(KINDS)}")
    return KINDS[name]


def model_of(name: str) -> Model:
    module = import_module(kind_of(name).module)
    return getattr(module, "MODEL", module)
