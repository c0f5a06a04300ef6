"""Scores of predictions against measured values."""

import numpy as np
import pandas as pd

from tieline.models.family import Array, Estimate


def scores(measured: Array, estimates: pd.DataFrame) -> dict[str, float]:
    """Of rows from `estimate_each`. Empty if there is nothing to score."""
    if len(measured) == 0:
        return {}
    estimate = Estimate(*(estimates[name].to_numpy() for name in Estimate._fields))
    errors = np.abs(estimate.value - measured)
    found = {
        "n": len(measured),
        "mae": errors.mean(),
        "rmse": np.sqrt((errors**2).mean()),
        "coverage_95": ((estimate.lower_95 <= measured) & (measured <= estimate.upper_95)).mean(),
    }
    if (measured != 0).all():
        found["mape"] = 100 * (errors / np.abs(measured)).mean()
    return {name: float(value) for name, value in found.items()}
