"""Fitting a pair's binary parameter xi to the pressures of its vapour-liquid equilibria."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from tieline.errors import TielineError
from tieline.models.family import Array
from tieline.models.saft.mixture import Mixture

_SCAN = np.linspace(0.7, 1.3, 13)
_MISSED = 0.3
"""What a point costs that has no solution, as an error in ln p."""


class Equilibria(NamedTuple):
    temperature: Array
    pressure: Array
    x: Array
    """The first component's mole fraction in the liquid. Where it is NaN, the point is a dew point."""
    y: Array


class PairFit(NamedTuple):
    xi: float
    variance: float
    scatter: float
    """The root mean square error in ln p."""


def pressures(parameters: Array, xi: float, points: Equilibria) -> Array:
    mixture, found = Mixture(parameters, xi), np.empty(len(points.x))
    is_dew = np.isnan(points.x)
    for solve, shares, rows in ((mixture.bubble, points.x, ~is_dew), (mixture.dew, points.y, is_dew)):
        fractions = np.c_[shares[rows], 1 - shares[rows]]
        found[rows] = solve(fractions, points.temperature[rows], is_tested=False).pressure
    return found


def sensitivities(parameters: Array, xi: float, points: Equilibria) -> Array:
    """The derivative of ln p by xi."""
    return np.log(pressures(parameters, xi + 1e-6, points) / pressures(parameters, xi - 1e-6, points)) / 2e-6


def fit_pair(parameters: Array, points: Equilibria) -> PairFit:
    """Minimize the mean absolute error in ln p, with the pure fluids' parameters held."""
    # Far from the best xi most points may have no solution, which is slow to prove. So the scan takes only a few.
    few = Equilibria(*(field[:: max(1, len(field) // 12)] for field in points))

    def cost(xi: float, chosen: Equilibria) -> float:
        return np.fmin(abs(np.log(pressures(parameters, xi, chosen) / chosen.pressure)), _MISSED).mean()

    middle = min(_SCAN, key=lambda xi: (cost(xi, few), abs(xi - 1)))
    bounds = middle - 0.06, middle + 0.06
    xi = minimize_scalar(cost, bounds=bounds, args=(points,), method="bounded", options={"xatol": 1e-6}).x
    errors, slopes = np.log(pressures(parameters, xi, points) / points.pressure), sensitivities(parameters, xi, points)
    if (is_solved := np.isfinite(errors + slopes)).sum() < 2:
        raise TielineError(f"no xi from {_SCAN[0]} to {_SCAN[-1]} gives its points a solution")
    squared = max((errors[is_solved] ** 2).sum() / (is_solved.sum() - 1), 1e-3**2)
    return PairFit(float(xi), squared / (slopes[is_solved] ** 2).sum(), np.sqrt(squared))
