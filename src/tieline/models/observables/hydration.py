"""A hydration free energy from its legs, and the van der Waals scale that meets a measured one."""

import math
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.constants import gas_constant

from tieline.errors import TielineError
from tieline.models.observables.alchemy import STATES, Leg
from tieline.models.observables.free_energy import Analysis, Estimate, analyse, total
from tieline.models.observables.sampling import Conditions
from tieline.models.observables.system import EnergyFunction

_SCALES = STATES["scale"]


class Hydration(NamedTuple):
    """In J/mol."""

    by_estimator: dict[str, Estimate]
    legs: dict[str, Estimate]
    """By MBAR."""
    analyses: dict[str, Analysis]
    folders: list[Path]
    samples: dict[str, list[int]]
    """In each window of each leg."""
    scale: float
    scale_error: float | None
    """If it was fitted."""


def hydrate(
    energy: EnergyFunction,
    conditions: Conditions,
    root: Path,
    time_ps: float,
    vdw_time_ps: float,
    scale: float = 1.0,
    fit_to: Estimate | None = None,
) -> Hydration:
    """Samples what the folders under `root` lack. With `fit_to`, in J/mol, the scale is the one that gives it."""
    kt = gas_constant * conditions.temperature_k
    # Water sees no charges in the first leg, so all charge models of a solute share it.
    legs = [
        Leg(replace(energy, sites=()), conditions, "vdw", vdw_time_ps, root),
        Leg(energy, conditions, "charge", time_ps, root),
    ]
    analyses = {leg.parameter: analyse(leg.sample(leg.states)) for leg in legs}
    # Each leg's weights: the first runs from coupled to uncoupled.
    weights = {leg.parameter: _weights(leg.states, 0, 1) for leg in legs}
    scale_error = None
    if fit_to or scale != 1:
        legs.append(Leg(energy, conditions, "scale", time_ps, root))
        if fit_to:
            unscaled = total([analyses[name].profiles["MBAR"].combined(weights[name]) for name in analyses])
            scale, slope = _fitted_scale(legs[-1], fit_to.value / kt - unscaled.value, kt)
        windows = _windows_to(scale)
        analyses["scale"], weights["scale"] = analyse(legs[-1].sample(windows)), _weights(windows, 1, scale)

    def parts(estimator: str) -> dict[str, Estimate]:
        found = {name: analyses[name].profiles[estimator].combined(weights[name]) for name in analyses}
        return {name: Estimate(value * kt, error * kt) for name, (value, error) in found.items()}

    totals = {estimator: total(list(parts(estimator).values())) for estimator in analyses["vdw"].profiles}
    if fit_to:
        scale_error = math.hypot(totals["MBAR"].error, fit_to.error) / abs(slope * kt)
    samples = {name: list(map(len, analysis.profiles["TI"].influences)) for name, analysis in analyses.items()}
    return Hydration(totals, parts("MBAR"), analyses, [leg.folder for leg in legs], samples, scale, scale_error)


def _weights(windows: tuple[float, ...], start: float, end: float) -> list[float]:
    """For the free energy at `end` less that at `start`, linear between windows."""
    order = np.argsort(windows)
    at = [np.interp([start, end], np.array(windows)[order], unit[order]) for unit in np.eye(len(windows))]
    return [float(last - first) for first, last in at]


def _windows_to(scale: float) -> tuple[float, ...]:
    """From 1 to the first that reaches `scale`."""
    one = _SCALES.index(1.0)
    outwards = _SCALES[one:] if scale >= 1 else _SCALES[one::-1]
    return outwards[: 1 + next(k for k, s in enumerate(outwards) if k and abs(s - 1) >= abs(scale - 1))]


def _fitted_scale(leg: Leg, wanted: float, kt: float) -> tuple[float, float]:
    """Adds windows until they span the wanted change, first on the side to which the slope points. Also the slope."""
    ends, closest = [_SCALES[0], _SCALES[-1]], abs(wanted)
    for end in reversed(ends) if leg.sample([1.0])[0].slopes.mean() * wanted > 0 else ends:
        outwards = _windows_to(end)
        for count in range(2, len(outwards) + 1):
            values = analyse(leg.sample(outwards[:count])).profiles["MBAR"].values
            short, past = values[-2:] - values[0] - wanted
            if short * past <= 0:
                slope = (past - short) / (outwards[count - 1] - outwards[count - 2])
                return float(outwards[count - 1] - past / slope), float(slope)
            closest = min(closest, abs(past))
    raise TielineError(
        f"no van der Waals scale from {ends[0]} to {ends[1]} gives the measured value; the closest is"
        f" {closest * kt / 1e3:.1f} kJ/mol away. The samples are kept, so any --vdw-scale needs no more"
    )
