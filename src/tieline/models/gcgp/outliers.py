"""The GCGP paper's outlier rule: a value far from the trend of measured values against Joback's estimates."""

import numpy as np
from numpy.typing import NDArray

from tieline.models.family import Array

LIMIT = 2.0
"""In standard deviations of the estimates."""

# Joback's temperatures grow without bound while real ones level off. The other properties follow a line.
_POWER_LAW = ("normal_boiling_temperature", "melting_temperature", "critical_temperature")


def trend(key: str, estimates: Array, values: Array, folds: NDArray[np.int_]) -> Array:
    """The value that each estimate suggests, from a fit to the other folds."""
    is_power = key in _POWER_LAW
    x, y = (np.log(np.maximum(estimates, 1)), np.log(np.maximum(values, 1))) if is_power else (estimates, values)
    expected = np.empty(len(x))
    for fold in np.unique(folds):
        is_out = folds == fold
        expected[is_out] = np.polynomial.Polynomial.fit(x[~is_out], y[~is_out], 1)(x[is_out])
    return np.exp(expected) if is_power else expected


def is_outlier(estimates: Array, values: Array, expected: Array) -> NDArray[np.bool_]:
    return np.abs(values - expected) > LIMIT * estimates.std()
