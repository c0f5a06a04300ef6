"""The structure-gp model: any constant, from structure alone."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from rdkit import Chem
from rdkit.Chem.rdMolDescriptors import CalcMolFormula
from scipy.special import stdtrit

from tieline.chem.structure import parse_smiles
from tieline.models.family import Array, Arrays, Estimate, Examples, Family
from tieline.models.gcgp.model import PROPERTIES
from tieline.models.structure_gp.features import StructureFeatures
from tieline.models.structure_gp.regression import Regression
from tieline.models.structure_gp.scale import Scale

TB = "normal_boiling_temperature"
# These go nearly in proportion to the boiling point, which has five times the data.
_FOLLOW_BOILING = ("critical_temperature", "enthalpy_of_vaporization_at_tb")
_MOST_BASIS = 3000
_MOST_BOILING_BASIS = 2000
_FEWEST_MOLECULES = 20
_NONMETALS = [
    "H",
    "He",
    "B",
    "C",
    "N",
    "O",
    "F",
    "Ne",
    "Si",
    "P",
    "S",
    "Cl",
    "Ar",
    "Ge",
    "As",
    "Se",
    "Br",
    "Kr",
    "Te",
    "I",
    "Xe",
    "Rn",
]
# An element is known to a model that has trained on this many molecules with it.
_KNOWN_FROM = 5
_WIDEST_SHARE = 0.99


@dataclass(frozen=True)
class Molecules:
    features: StructureFeatures
    elements: NDArray[np.bool_]
    """Molecules by _NONMETALS."""
    sizes: NDArray[np.int_]
    reasons: NDArray[Any]
    """Why a structure is refused, or None."""

    @classmethod
    def of(cls, smiles: Sequence[str]) -> "Molecules":
        elements, sizes = np.zeros((len(smiles), len(_NONMETALS)), bool), np.zeros(len(smiles), int)
        reasons = np.full(len(smiles), None)
        for row, text in enumerate(smiles):
            molecule = parse_smiles(text)
            symbols = set(re.findall("[A-Z][a-z]?", CalcMolFormula(molecule)))
            elements[row], sizes[row] = [symbol in symbols for symbol in _NONMETALS], molecule.GetNumAtoms()
            if metals := symbols.difference(_NONMETALS):
                reasons[row] = f"structure-gp does not treat metals or their compounds ({', '.join(sorted(metals))})"
            elif sizes[row] == len(symbols) == 1:
                reasons[row] = "structure-gp does not treat single atoms, which may stand for a solid element"
            elif "." in text or Chem.GetFormalCharge(molecule):
                reasons[row] = "structure-gp does not treat ions, salts or other structures in several parts"
        return cls(StructureFeatures.of(smiles), elements, sizes, reasons)

    def problems(self, key: str) -> list[str | None]:
        return list(self.reasons)

    def take(self, rows: NDArray[np.intp]) -> "Molecules":
        return Molecules(self.features.take(rows), self.elements[rows], self.sizes[rows], self.reasons[rows])


def _by_connectivity(examples: Examples) -> tuple[Molecules, pd.Series]:
    """The features do not tell stereoisomers apart, and one must not stand in for another that is left out."""
    groups = pd.DataFrame({"value": examples.values, "row": np.arange(len(examples.values))}).groupby(examples.groups)
    return examples.features.take(groups["row"].first().to_numpy()), groups["value"].median()


def _fit_boiling(boiling: Examples, own: Molecules, groups: pd.Index, seed: int) -> tuple[Arrays, Array]:
    """A fit of the boiling point's logarithm, and what it gives for each of `own` without having seen it."""
    molecules, values = _by_connectivity(boiling)
    regression, left_out = Regression.fit(molecules.features, np.log(values.to_numpy()), seed, _MOST_BOILING_BASIS)
    rows = values.index.get_indexer(groups)
    offsets = np.where(rows >= 0, left_out.mean[rows], regression.mean(own.features))
    return {f"boiling_{name}": array for name, array in regression.arrays.items() if name != "explained"}, offsets


def fit(key: str, examples: Mapping[str, Examples], seed: int) -> Arrays:
    molecules, targets = _by_connectivity(examples[key])
    values = targets.to_numpy()
    scale = Scale.suited_to(key, values)
    y, boiling = scale.forward(values), {}
    if key in _FOLLOW_BOILING and len(set(examples[TB].groups)) > len(y):
        arrays, offsets = _fit_boiling(examples[TB], molecules, targets.index, seed)
        y, boiling = y - offsets, dict(arrays)
    regression, left_out = Regression.fit(molecules.features, y, seed, _MOST_BASIS)
    # Conformal: the multiple of the spread that holds 95% of the leave-one-out errors.
    ratios = np.sort(np.abs(y - left_out.mean) / left_out.spread)
    rank = int(np.ceil(0.95 * (len(y) + 1))) - 1
    return {
        **regression.arrays,
        **boiling,
        "linear_below": np.array(scale.linear_below),
        "floor": np.array(0.0 if (values >= 0).all() else -np.inf),
        "reach_95": np.array(ratios[rank] if rank < len(y) else max(ratios[-1], stdtrit(regression.degrees, 0.975))),
        "widest": np.array(np.quantile(left_out.spread, _WIDEST_SHARE)),
        "known_elements": molecules.elements.sum(axis=0) >= _KNOWN_FROM,
        "sizes": np.array([molecules.sizes.min(), molecules.sizes.max()]),
    }


def predict(arrays: Arrays, molecules: Molecules, key: str) -> Estimate:
    mean, spread = Regression(arrays).predict(molecules.features)
    if boiling := {name.removeprefix("boiling_"): arrays[name] for name in arrays if name.startswith("boiling_")}:
        mean += Regression(boiling).mean(molecules.features)
    smallest, largest = arrays["sizes"]
    in_domain = (
        (spread <= arrays["widest"])
        & ~molecules.elements[:, ~arrays["known_elements"]].any(axis=1)
        & molecules.elements[:, _NONMETALS.index("C")]
        & (molecules.sizes >= smallest)
        & (molecules.sizes <= largest)
    )
    scale = Scale(float(arrays["linear_below"]))
    ends = (scale.backward(mean + side * arrays["reach_95"] * spread) for side in (0, -1, 1))
    value, lower, upper = (np.maximum(end, arrays["floor"]) for end in ends)
    return Estimate(value, lower, upper, in_domain)


MODEL = Family(
    name="structure-gp",
    properties=PROPERTIES,
    minimum_molecules=_FEWEST_MOLECULES,
    revision=1,
    features=Molecules.of,
    fit=fit,
    estimate=predict,
    also_trains_on=dict.fromkeys(_FOLLOW_BOILING, (TB,)),
)
