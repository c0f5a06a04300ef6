"""On synthetic boxes, whose true averages are known."""

import numpy as np
import pytest
from scipy.signal import lfilter

from tieline.etl.gibbs.averages import coexistence

TOTAL, VAPOR_VOLUME, KG_M3 = 200, 30_000.0, 50 * 1660.539  # The last is one molecule of 50 g/mol in a cubic angstrom.
# 12 kJ/mol of energy, and 10 bar times the difference of 3000 and 83 cubic angstrom.
TRUE = [1000, 10 * KG_M3 / VAPOR_VOLUME, 1e6, 12_000 + 1e6 * (3000 - KG_M3 / 1000) * 6.02214e-7]


def boxes(seed=0, sweeps=10_000, memory=50, vapor_count=10, added=0, liquid_density=1000):
    rng = np.random.default_rng(seed)

    def slow():
        keep = np.exp(-1 / memory)
        return lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.normal(size=sweeps + 1000))[1000:]

    count = np.maximum(np.round(vapor_count + np.sqrt(vapor_count) * slow() + added), 0)
    density = liquid_density + 30 * slow()
    liquid = {"Nmols": TOTAL - count, "Mass_Density": density, "Volume": (TOTAL - count) * KG_M3 / density}
    vapor = {"Nmols": count, "Volume": np.full(sweeps, VAPOR_VOLUME), "Mass_Density": count * KG_M3 / VAPOR_VOLUME}
    # Most of each energy is the molecules' own, and must cancel.
    liquid["Energy_Total"] = liquid["Nmols"] * (-112 + 0.3 * slow())
    vapor["Energy_Total"] = count * -100 + np.sqrt(count) * 3 * rng.normal(size=sweeps)
    vapor["Pressure"] = count + 8 * rng.normal(size=sweeps)
    return liquid, vapor


def test_errors_cover_the_truth():
    results = [coexistence(*boxes(seed)) for seed in range(40)]
    assert sum(not (result.lost or result.unsettled) for result in results) >= 38
    scores = np.array([[(m - true) / e for (m, e), true in zip(r.values.values(), TRUE, strict=True)] for r in results])
    assert np.abs(scores.mean(axis=0)).max() < 0.5
    assert (scores.std(axis=0) > 0.7).all() and (scores.std(axis=0) < 1.4).all()


def test_a_transient_is_left_out():
    result = coexistence(*boxes(added=60 * np.exp(-np.arange(10_000) / 700)))
    mean, error = result.values["saturated_vapor_density"]
    assert result.discarded >= 2000 and not result.unsettled and abs(mean - TRUE[1]) < 3 * error


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"added": np.linspace(0, 6, 10_000), "memory": 5}, "drifting|independent samples"),
        ({"memory": 2000}, "independent samples|drifting"),
        ({"vapor_count": 0, "added": 10}, "passed between the boxes in only 0 sweeps"),
    ],
)
def test_a_run_that_has_not_settled_is_told(changes, reason):
    result = coexistence(*boxes(**changes))
    assert not result.lost and any(part in result.unsettled for part in reason.split("|"))


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"vapor_count": 1}, "all but empty"),
        ({"liquid_density": 100}, "overlap"),
        ({"liquid_density": np.r_[np.full(8000, 1000), np.full(2000, 100)]}, "overlap"),
    ],
)
def test_a_lost_phase_gives_no_values(changes, reason):
    result = coexistence(*boxes(**changes))
    assert reason in result.lost and not result.values
