"""The GCGP model: a Gaussian process on Joback's estimate and the molar mass, around that estimate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rdkit.Chem import rdMolDescriptors

from tieline.chem import joback
from tieline.chem.structure import parse_smiles
from tieline.models.family import Array, Arrays, Estimate, Family
from tieline.models.gcgp.posterior import Posterior

PROPERTIES = (
    "normal_boiling_temperature",
    "melting_temperature",
    "critical_temperature",
    "critical_pressure",
    "critical_volume",
    "enthalpy_of_vaporization_at_tb",
)
_Z_95 = 1.959964


@dataclass(frozen=True)
class JobackFeatures:
    estimates: Array
    """Molecules by PROPERTIES; NaN where there is none."""
    reasons: NDArray[Any]
    """Why not, in the same shape."""
    molar_masses: Array

    @classmethod
    def of(cls, smiles: Sequence[str]) -> "JobackFeatures":
        shape = len(smiles), len(PROPERTIES)
        features = cls(np.full(shape, np.nan), np.full(shape, None), np.full(len(smiles), np.nan))
        for row, text in enumerate(smiles):
            try:
                fragments = joback.fragment(text)
            except joback.NoEstimate as error:
                features.reasons[row] = str(error)
                continue
            features.molar_masses[row] = rdMolDescriptors._CalcMolWt(parse_smiles(text))
            for column, key in enumerate(PROPERTIES):
                try:
                    features.estimates[row, column] = fragments.estimate(key)
                except joback.NoEstimate as error:
                    features.reasons[row, column] = str(error)
        return features

    def problems(self, key: str) -> list[str | None]:
        if key not in PROPERTIES:
            return [f"gcgp predicts only {', '.join(PROPERTIES)}"] * len(self.reasons)
        return list(self.reasons[:, PROPERTIES.index(key)])

    def take(self, rows: NDArray[np.intp]) -> "JobackFeatures":
        return JobackFeatures(self.estimates[rows], self.reasons[rows], self.molar_masses[rows])

    def inputs(self, key: str) -> Array:
        return np.column_stack([self.estimates[:, PROPERTIES.index(key)], self.molar_masses])


def standardize(inputs: Array, values: Array) -> tuple[Array, Array, dict[str, Array]]:
    """Inputs and residuals as the process sees them, and the scales. Its mean is the standardized estimate."""
    table = np.column_stack([inputs, values])
    mean, scale = table.mean(axis=0), table.std(axis=0)
    scale = np.where(scale > 1e-9 * np.abs(mean), scale, np.maximum(np.abs(mean), 1e-300))
    standard = (table - mean) / scale
    return standard[:, :2], standard[:, 2] - standard[:, 0], {"mean": mean, "scale": scale}


def fit_inputs(inputs: Array, values: Array, seed: int) -> Arrays:
    """`inputs` has the estimate, in the unit of `values`, and the molar mass."""
    from tieline.models.gcgp.search import search

    x, residuals, scales = standardize(inputs, values)
    hyper, inducing = search(x, residuals, seed)
    limits = {"lowest": inputs.min(axis=0), "highest": inputs.max(axis=0)}
    return Posterior.condition(x, residuals, inducing, hyper)._asdict() | scales | limits


def predict_inputs(arrays: Arrays, inputs: Array) -> Estimate:
    posterior = Posterior(*(arrays[name] for name in Posterior._fields))
    mean, scale = arrays["mean"], arrays["scale"]
    x = (inputs - mean[:2]) / scale[:2]
    residual, variance = posterior.predict(x)
    value = (x[:, 0] + residual) * scale[2] + mean[2]
    half_width = _Z_95 * np.sqrt(variance + posterior.hyper.noise) * scale[2]
    is_inside = ((inputs >= arrays["lowest"]) & (inputs <= arrays["highest"])).all(axis=1)
    # All six properties are positive. Past the noise, most of the interval is the lack of neighbours.
    in_domain = is_inside & (variance <= posterior.hyper.noise) & (value > 0)
    return Estimate(value, np.minimum(value, np.maximum(value - half_width, 0)), value + half_width, in_domain)


MODEL = Family(
    name="gcgp",
    properties=PROPERTIES,
    minimum_molecules=10,
    revision=1,
    features=JobackFeatures.of,
    fit=lambda key, examples, seed: fit_inputs(examples[key].features.inputs(key), examples[key].values, seed),
    estimate=lambda arrays, features, key: predict_inputs(arrays, features.inputs(key)),
)
