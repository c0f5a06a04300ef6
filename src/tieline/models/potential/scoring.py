"""A potential's errors on geometries of the store, in SI units."""

import numpy as np
import pandas as pd

from tieline.chem.energy_sets import DIPOLE, ENERGY, FORCES, UNITS
from tieline.models.family import Z_95
from tieline.models.metrics import scores
from tieline.models.potential import loss
from tieline.models.potential.evaluation import Potential

_VECTORS = {FORCES: "forces", DIPOLE: "dipole"}


def estimates(potential: Potential, rows: pd.DataFrame, is_fitted: "pd.Series[bool] | bool" = False) -> pd.DataFrame:
    """`rows` with the predicted energy in place of `value`, on the row's own zero, and the other errors.

    A zero is the median error of its fitted rows, or of all its rows if none is fitted.
    """
    examples = list(rows["example"])
    results = potential.each(examples)
    value = UNITS[ENERGY] * np.array([result.energy for result in results])
    misses = rows["value"] - value
    zeros = misses.where(pd.Series(is_fitted, rows.index)).groupby(rows["zero"]).transform("median")
    shifted = value + zeros.fillna(misses.groupby(rows["zero"]).transform("median"))
    half = Z_95 * UNITS[ENERGY] * np.array([result.energy_std for result in results])
    errors = {
        key: [
            UNITS[key] * (getattr(r, name) - getattr(e, name)).ravel() for r, e in zip(results, examples, strict=True)
        ]
        for key, name in _VECTORS.items()
    }
    return rows.assign(
        measured=rows["value"],
        value=shifted,
        lower_95=shifted - half,
        upper_95=shifted + half,
        in_domain=[result.in_domain for result in results],
        **errors,
    )


def scores_of(found: pd.DataFrame) -> dict[str, dict[str, float]]:
    """By property. Those of vectors are over components, and n counts geometries."""
    energy = scores(found["measured"].to_numpy(), found)
    energy.pop("mape", None)  # The zero is arbitrary.
    table = {ENERGY: energy}
    for key in _VECTORS:
        if known := [errors for errors in found[key] if np.isfinite(errors).all()]:
            sizes = np.abs(np.concatenate(known))
            table[key] = {"n": len(known), "mae": float(sizes.mean()), "rmse": float(np.sqrt(np.mean(sizes**2)))}
    return table


def weighted_error(found: pd.DataFrame) -> float:
    """The mean errors, weighted as in the loss."""
    weights = {ENERGY: 1, FORCES: loss.FORCE_WEIGHT, DIPOLE: loss.DIPOLE_WEIGHT}
    return sum(weights[key] * each["mae"] / UNITS[key] for key, each in scores_of(found).items())
