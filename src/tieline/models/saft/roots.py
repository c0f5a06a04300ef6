"""Compiled solvers at a fixed composition: the density at a pressure, and the saturation of a pure fluid.

The equation has false roots: past a maximum of pressure near r = 1.1, and on a second loop inside the two-phase
region when it is cold. So each branch is approached from its outer end, in steps too short to cross a loop, and
is given up where the pressure stops rising with density.
"""

import math

import numpy as np

from tieline.models.family import Array
from tieline.models.saft.compiled import inner, kernel
from tieline.models.saft.constants import GAS_CONSTANT
from tieline.models.saft.helmholtz import (
    AMOUNTS,
    DENSITY,
    N_PARAMETERS,
    NOTHING,
    TEMPERATURE,
    energy,
    scales,
    terms,
)
from tieline.models.saft.jets import Jet, lane

COLDEST, HOTTEST = 0.6, 20.0
"""Limits of t. The reference fluid was fitted from 0.7 to 6, and has only its outer branches a little below that."""

DENSEST = 1.25
EXPANSION_SIZE = 11
_LIQUID_START, _LONGEST_STEP = 0.85, 0.08


@inner
def _slope(a: Jet, density: float) -> float:
    """Of p/RT with density, from a jet whose first variable is the density."""
    return 1 + 2 * density * (lane(a, 1) + density * lane(a, 3))


@inner
def isotherm(u: Array, n: int, density: float) -> tuple[float, float, float]:
    """The residual energy, p/RT, and the slope of that with density. The amounts must add up to 1."""
    u[DENSITY] = density
    a = energy(u, n, (DENSITY, NOTHING))
    return lane(a, 0), density * (1 + density * lane(a, 1)), _slope(a, density)


@inner
def branch_density(u: Array, n: int, pressure: float, is_liquid: bool) -> tuple[float, float]:
    """The density on one branch and the residual Gibbs energy over RT there, or NaN. A fluid with no loop has both."""
    depth, unit = scales(u, n)
    if not (COLDEST <= u[TEMPERATURE] / depth <= HOTTEST and pressure > 0):
        return math.nan, math.nan
    wanted = pressure / (GAS_CONSTANT * u[TEMPERATURE])
    density = _LIQUID_START * unit if is_liquid else min(wanted, 1e-3 * unit)
    low, high = 0.0, math.inf
    for _ in range(100):
        a, found, slope = isotherm(u, n, density)
        if not slope > 0:
            break
        step = (wanted - found) / slope
        if abs(step) < 1e-9 * density or high - low < 1e-13 * density:
            z = wanted / density
            return density + step if abs(step) < 1e-9 * density else density, a + z - 1 - math.log(z)
        low, high = (density, high) if step > 0 else (low, density)
        density += max(-_LONGEST_STEP * unit, min(step, _LONGEST_STEP * unit / 2))
        if not low < density < high:
            density = (low + high) / 2
        if not (0.04 < density / unit < DENSEST if is_liquid else density / unit < 0.5):
            break
    return math.nan, math.nan


@inner
def stable_density(u: Array, n: int, pressure: float) -> float:
    liquid, of_liquid = branch_density(u, n, pressure, np.bool_(True))
    vapor, of_vapor = branch_density(u, n, pressure, np.bool_(False))
    return liquid if of_liquid < of_vapor or math.isnan(vapor) else vapor


@inner
def loose_liquid(u: Array, n: int) -> tuple[float, float, float, float]:
    """A density a little above the saturated liquid's, with its `isotherm`; NaN if there is no liquid.

    It has Z near 0.42, which is more than any saturated liquid has, even at the critical point.
    """
    depth, unit = scales(u, n)
    density = _LIQUID_START * unit
    for _ in range(30 if u[TEMPERATURE] >= COLDEST * depth else 0):
        a, pressure, slope = isotherm(u, n, density)
        excess = pressure - 0.42 * density
        if abs(excess) < 0.4 * density and slope > 8 or abs(excess) < 0.05 * density and slope > 0:  # noqa: RUF021
            return density, a, pressure, slope
        if not slope > 0.42:
            break
        density -= max(-_LONGEST_STEP * unit / 2, min(excess / (slope - 0.42), 2 * _LONGEST_STEP * unit))
        if not 0.04 < density / unit < DENSEST:
            break
    return math.nan, math.nan, math.nan, math.nan


@inner
def _saturate(u: Array, n: int) -> tuple[float, float, float]:
    """Newton's method on equal pressures and potentials, from outside the dome. Pressure and densities, or NaN."""
    liquid, a_l, p_l, slope_l = loose_liquid(u, n)
    vapor = liquid * math.exp(a_l - 1)
    if not 1e-100 < vapor < liquid:
        return math.nan, math.nan, math.nan
    outer_liquid, outer_vapor = liquid, vapor / 20
    for _ in range(100):
        a_v, p_v, slope_v = isotherm(u, n, vapor)
        if slope_l > 0 and slope_v > 0:
            outer_liquid, outer_vapor = liquid, vapor
            # The common tangent, which is in error only to second order. Each phase steps towards it.
            tangent = (a_l - a_v + math.log(liquid / vapor)) / (1 / vapor - 1 / liquid)
            step_l, step_v = (tangent - p_l) / slope_l, (tangent - p_v) / (slope_v * vapor)
            gap = liquid - vapor
            if gap < 1e-3 * liquid:
                break
            if abs(step_l) + abs(step_v) * liquid < 1e-7 * gap + 1e-13 * liquid**3 / gap**2:
                return tangent * GAS_CONSTANT * u[TEMPERATURE], liquid + step_l, vapor * math.exp(step_v)
            liquid += max(-0.3 * gap, min(step_l, 0.05 * liquid))
            vapor = min(vapor * math.exp(max(-3.0, min(step_v, 1.0))), vapor + 0.3 * gap)
        elif slope_v > 0:
            liquid = (liquid + outer_liquid) / 2
        else:
            vapor = (vapor + outer_vapor) / 2
        a_l, p_l, slope_l = isotherm(u, n, liquid)
    return math.nan, math.nan, math.nan


@inner
def _energy_at(u: Array, n: int, density: float, by: tuple[int, int]) -> Jet:
    u[DENSITY] = density
    return energy(u, n, by)


@kernel
def saturations(u: Array, parameters: Array, temperatures: Array, found: Array, gradients: Array) -> None:
    """Fill found[quantity, state] and, unless it is empty, gradients[state, quantity, parameter], of logarithms."""
    n = parameters.shape[1] // N_PARAMETERS
    u[AMOUNTS] = 1
    for row in range(len(temperatures)):
        t = u[TEMPERATURE] = temperatures[row]
        for k in range(N_PARAMETERS):
            u[AMOUNTS + n + k] = parameters[row if len(parameters) > 1 else 0, k]
        pressure, liquid, vapor = _saturate(u, n)
        warm_l, warm_v = (
            _energy_at(u, n, liquid, (DENSITY, TEMPERATURE)),
            _energy_at(u, n, vapor, (DENSITY, TEMPERATURE)),
        )
        expansion, ideal = 1 / vapor - 1 / liquid, pressure / (GAS_CONSTANT * t)
        heat = t * lane(warm_l - warm_v, 2) + ideal * expansion
        found[0, row], found[1, row], found[2, row], found[3, row] = pressure, liquid, vapor, heat * GAS_CONSTANT * t
        for k in range(N_PARAMETERS if len(gradients) else 0):
            # The implicit function theorem, on the conditions of equilibrium.
            index = AMOUNTS + n + k
            a_l, a_v = _energy_at(u, n, liquid, (DENSITY, index)), _energy_at(u, n, vapor, (DENSITY, index))
            shift = lane(a_l - a_v, 2) / expansion
            of_liquid = (shift / liquid - liquid * lane(a_l, 4)) / _slope(a_l, liquid)
            of_vapor = (shift / vapor - vapor * lane(a_v, 4)) / _slope(a_v, vapor)
            direct = _energy_at(u, n, liquid, (TEMPERATURE, index)) - _energy_at(u, n, vapor, (TEMPERATURE, index))
            of_heat = t * (lane(direct, 4) + lane(warm_l, 4) * liquid * of_liquid - lane(warm_v, 4) * vapor * of_vapor)
            of_heat += shift * expansion + ideal * (of_liquid / liquid - of_vapor / vapor)
            for quantity, change in enumerate((shift / ideal, of_liquid, of_vapor, of_heat / heat)):
                gradients[row, quantity, k] = u[index] * change


@inner
def set_state(u: Array, temperature: float, fractions: Array, row: int) -> None:
    u[TEMPERATURE] = temperature
    for i in range(fractions.shape[1]):
        u[AMOUNTS + i] = fractions[row, i]


@kernel
def densities(u: Array, temperatures: Array, pressures: Array, fractions: Array, found: Array) -> None:
    """Fill found[state] with the density and the residual Gibbs energy of the liquid, and then of the vapour."""
    for row in range(len(temperatures)):
        set_state(u, temperatures[row], fractions, row)
        for side in range(2):
            root = branch_density(u, fractions.shape[1], pressures[row], side == 0)
            found[row, 2 * side], found[row, 2 * side + 1] = root


@kernel
def expansions(u: Array, by: tuple[int, int], temperatures: Array, at: Array, fractions: Array, found: Array) -> None:
    """Fill found[state] with the jet of the energy at the densities `at`, its three terms, and `scales`."""
    n = fractions.shape[1]
    for row in range(len(temperatures)):
        set_state(u, temperatures[row], fractions, row)
        u[DENSITY] = at[row]
        reference, chain, dipoles = terms(u, n, by)
        for k in range(6):
            found[row, k] = lane(reference + chain + dipoles, k)
        found[row, 6], found[row, 7], found[row, 8] = lane(reference, 0), lane(chain, 0), lane(dipoles, 0)
        found[row, 9], found[row, 10] = scales(u, n)
