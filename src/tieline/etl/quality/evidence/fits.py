"""What structure suggests for a constant or a relation, from a fit that has not seen the molecule.

The fits are the checks' own. They ignore model-based flags, so that flags and models never chase each other.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tieline.chem.structure import connectivity
from tieline.etl.quality.evidence.homologues import Homologues
from tieline.etl.quality.evidence.relations import RELATIONS, Relation
from tieline.models.family import Array, Arrays
from tieline.models.gcgp import outliers
from tieline.models.gcgp.features import JobackFeatures
from tieline.models.gcgp.options import PROPERTIES as JOBACK_PROPERTIES
from tieline.models.structure_gp.features import StructureFeatures
from tieline.models.structure_gp.fitting import fit_regression
from tieline.models.structure_gp.regression import Regression
from tieline.models.structure_gp.scale import Scale
from tieline.models.training_data import unit_hash

FEWEST_MOLECULES = 40
_MOST_IN_REGION = 5000
_BELIEVED_WITHIN = 4
_QUANTILES = np.linspace(0.005, 0.995, 34)

Describe = Callable[[Sequence[str]], StructureFeatures]

TARGETS_OF_RELATIONS = {relation.rule: relation for relation in RELATIONS}


def properties_of(target: str) -> list[str]:
    return list(TARGETS_OF_RELATIONS[target].powers) if target in TARGETS_OF_RELATIONS else [target]


def training_table(constants: pd.DataFrame, target: str) -> pd.DataFrame:
    """One row per connectivity, with its smiles and value."""
    rows = constants[constants["property"].isin(properties_of(target))]
    rows = rows.assign(key=rows["inchikey"].map(connectivity)).drop_duplicates(["key", "property", "value"])
    table = rows.groupby("key")[["smiles", "molar_mass_g_mol"]].first()
    values = rows.groupby(["key", "property"])["value"].median().unstack()
    if target not in TARGETS_OF_RELATIONS:
        return table.assign(value=values[target]) if len(table) else table
    relation = TARGETS_OF_RELATIONS[target]
    products = map(_product, [relation] * len(table), values.to_dict("records"), table["molar_mass_g_mol"])
    return table.assign(value=list(products)).dropna()


def _product(relation: Relation, values: dict[str, float], molar_mass: float) -> float:
    return np.exp(relation.log_value(values, molar_mass)) if relation.applies(values, molar_mass) else np.nan


@dataclass(frozen=True)
class Fit:
    """Means and spreads are on `scale`."""

    read: Callable[[], Arrays]

    @cached_property
    def arrays(self) -> Arrays:
        return self.read()

    @classmethod
    def of(cls, target: str, table: pd.DataFrame, describe: Describe) -> "Fit":
        values, smiles = table["value"].to_numpy(), list(table["smiles"])
        scale = Scale.suited_to(target, values)
        y = scale.forward(values)
        regression, mean, spread, _ = fit_regression(describe(smiles), y, seed=0, most_in_region=_MOST_IN_REGION)
        own = {
            "keys": np.array(table.index, dtype="S14"),
            "smiles": np.frombuffer("\n".join(smiles).encode(), np.uint8),
            "y": y,
            "left_out_mean": mean,
            "left_out_spread": spread,
            "linear_below": np.array(scale.linear_below),
            # A relation varies little among all substances, so no molecule is less sure than that.
            "widest": np.array(
                np.subtract(*np.percentile(y, [90, 10])) / 3.3 + 1e-3 if target in TARGETS_OF_RELATIONS else np.inf
            ),
            "quantiles": np.quantile(y, _QUANTILES),
        }
        if target in JOBACK_PROPERTIES:
            estimates = JobackFeatures.of(smiles).inputs(target)[:, 0]
            own |= outliers.fit_trend(target, estimates, values, unit_hash(table.index, 0))
        return cls(lambda: {**regression.arrays, **own})

    @cached_property
    def scale(self) -> Scale:
        return Scale(float(self.arrays["linear_below"]))

    @property
    def degrees(self) -> float:
        return Regression(self.arrays).degrees

    def expect(self, molecules: pd.DataFrame, describe: Describe) -> tuple[Array, Array]:
        """For rows with inchikey and smiles."""
        rows = pd.Index(self.arrays["keys"].astype(str)).get_indexer(molecules["inchikey"].map(connectivity))
        mean, spread = self.arrays["left_out_mean"][rows], self.arrays["left_out_spread"][rows]
        if (is_new := rows < 0).any():
            features = describe(list(molecules["smiles"][is_new]))
            mean[is_new], spread[is_new], _ = Regression(self.arrays).predict(features)
        return mean, np.minimum(spread, self.arrays["widest"])

    @cached_property
    def homologues(self) -> Homologues:
        y, spread = self.arrays["y"], self.arrays["left_out_spread"]
        is_believed = np.abs(y - self.arrays["left_out_mean"]) < _BELIEVED_WITHIN * spread
        smiles = np.array(self.arrays["smiles"].tobytes().decode().split("\n"), dtype=object)
        return Homologues(zip(smiles[is_believed], y[is_believed], strict=True))

    def population_density(self, y: Any) -> Any:
        """Of all molecules' values: where a value from the wrong row would lie."""
        quantiles = self.arrays["quantiles"]
        width = max(0.15 * (quantiles[-6] - quantiles[5]), 1e-3)
        return np.exp(-0.5 * ((np.asarray(y)[..., None] - quantiles) / width) ** 2).mean(-1) / (width * 2.5066)
