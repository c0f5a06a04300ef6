"""What a model that predicts a scalar from structure provides. Its numerics take and return SI arrays."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from tieline.errors import TielineError

Array = NDArray[np.float64]
Arrays = Mapping[str, NDArray[Any]]

# In order of preference. Each module has a FAMILY.
_MODULES = {"structure-gp": "tieline.models.structure_gp.model", "gcgp": "tieline.models.gcgp.model"}
MODEL_NAMES = tuple(_MODULES)


class Estimate(NamedTuple):
    value: Array
    lower_95: Array
    upper_95: Array
    in_domain: NDArray[np.bool_]


class Features(Protocol):
    """What a model computes from each structure, once for all properties."""

    def problems(self, key: str) -> list[str | None]:
        """For each molecule, why the property cannot be predicted, or None."""

    def take(self, rows: NDArray[np.intp]) -> "Features": ...


class Examples(NamedTuple):
    """The training molecules of one property."""

    features: Any
    values: Array
    groups: NDArray[Any]
    """Each molecule's connectivity."""


@dataclass(frozen=True)
class Family:
    name: str
    properties: tuple[str, ...]
    """What it trains when no property is named."""
    minimum_molecules: int
    revision: int
    """Raise it when the same data would give another model, so that `build` retrains."""
    features: Callable[[Sequence[str]], Features]
    """From SMILES."""
    fit: Callable[[str, Mapping[str, Examples], int], Arrays]
    """From the property, the examples by property, and the seed to the arrays of the model file."""
    predict: Callable[[Arrays, Any, str], Estimate]
    also_trains_on: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By property, others whose values inform it. Test molecules are kept out of those too."""


def family(name: str) -> Family:
    if name not in _MODULES:
        raise TielineError(f"there is no model {name!r}. The models are: {', '.join(_MODULES)}")
    found: Family = import_module(_MODULES[name]).FAMILY
    return found
