"""What a model that predicts a scalar from structure provides. Its numerics take and return SI arrays."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Arrays = Mapping[str, NDArray[Any]]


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
    estimate: Callable[[Arrays, Any, str], Estimate]
    also_trains_on: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By property, others whose values inform it. Test molecules are kept out of those too."""

    def train(self, store: Any, settings: Any) -> Any:
        from tieline.models.family_training import train_family

        return train_family(self, store, settings)

    def predict(self, store: Any, versions: Any, request: Any) -> Any:
        import pandas as pd

        from tieline.models.predictions import estimate_each

        features = self.features(list(request.molecules["smiles"]))
        return pd.concat(
            estimate_each(self, v.arrays(store), features, v.property)
            .set_axis(request.molecules.index)
            .assign(property=v.property, temperature_k=np.nan, version=v.version)
            for v in versions
        )

    def compare(self, store: Any, warehouse: Any, first: Any, second: Any) -> Any:
        from tieline.models.comparison import compare

        return compare(store, warehouse, first, second)
