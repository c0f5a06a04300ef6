"""Phase equilibria and fits, on arrays."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from CoolProp.CoolProp import PropsSI
from saft import refrigerants
from saft.random_states import is_equilibrium, judge, outcomes
from saft.refrigerants import TABLE_4, parameters

from tieline.errors import TielineError
from tieline.models.saft import pure
from tieline.models.saft.azeotropes import azeotropes
from tieline.models.saft.flash import flash
from tieline.models.saft.mixture import Mixture, Status
from tieline.models.saft.pair_fit import Equilibria, fit_pair, pressures
from tieline.models.saft.pure_fit import Points, fit_pure

ETHANE, BUTANE = parameters(1.392, 3.756, 202.5, 0, 0), parameters(2.134, 3.871, 237.7, 0, 0)
BLEND = Mixture([TABLE_4["R32"], TABLE_4["R134a"]])


def test_random_states_have_no_wrong_root_and_no_missed_one():
    counts = outcomes(range(300))
    assert {outcome for _, outcome in counts} == {"solved", "none", "more phases"}
    assert min(counts[kind, "solved"] for kind in ("saturation", "bubble", "dew", "flash")) > 45


@pytest.mark.parametrize(
    "seed", [209, 479, 534, 631, 709, 878, 1025, 3758, 5473, 100453, 101205, 101902, 201946, 301306, 308127, 309810]
)
def test_hard_states(seed):
    """Boiling on cooling, a dew far from its vapour, flashes at the limit of rounding, and hidden third phases."""
    assert judge(seed)[1] not in ("wrong", "missed")


def test_the_judge_refuses_a_metastable_phase_and_a_near_miss():
    fluid = Mixture(TABLE_4["R134a"])
    p, liquid, vapor, _ = pure.saturation(TABLE_4["R134a"], 280.0)
    assert is_equilibrium(fluid, 280.0, p, [([1.0], liquid), ([1.0], vapor)])
    assert not is_equilibrium(fluid, 280.0, p, [([1.0], liquid * 1.00001), ([1.0], vapor)])
    assert not is_equilibrium(fluid, 280.0, fluid.residual(1, 280, 1.3 * vapor).pressure[0], [([1.0], 1.3 * vapor)])


def test_bubble_pressures_of_an_independent_program(shared):
    fits = pd.read_csv(shared / "saft/reference_fits.csv", index_col="name").iloc[:, :5]
    for (*names, xi), rows in pd.read_csv(shared / "saft/reference_pairs.csv").groupby(
        ["name_1", "name_2", "xi_fitted"]
    ):
        both, x = [parameters(*fits.loc[name]) for name in names], np.c_[rows["x_1"], 1 - rows["x_1"]]
        for each, column in ((1, "p_default_Pa"), (xi, "p_fitted_Pa")):
            assert Mixture(both, each).bubble(x, rows["T_K"]).pressure == pytest.approx(rows[column].to_numpy(), 1e-6)


def test_a_mixture_ends_at_its_pure_fluids_and_at_its_critical_point():
    expected = pure.saturation(BLEND.parameters, 280).pressure
    for solve in (BLEND.bubble, BLEND.dew):
        assert solve(np.eye(2), 280).pressure == pytest.approx(expected, rel=1e-9)
        assert solve(np.eye(2), pressure=expected).temperature == pytest.approx(280, rel=1e-9)
    found = BLEND.bubble([0.4, 0.6], [385, 420, 60, np.nan, -1])
    assert list(found.status) == [Status.SOLVED] + [Status.NOT_FOUND] * 4 and np.isnan(found.pressure[1:]).all()
    assert flash(BLEND, [1, 0], 280, expected[0] * np.array([0.999, 1.001])).densities[:, 0] == pytest.approx(
        np.array(pure.saturation(BLEND.parameters[0], 280.0))[[2, 1]], rel=2e-3
    )


def test_a_flash_just_inside_each_boundary_finds_its_first_trace():
    z = [0.4, 0.6]
    bubble, dew = BLEND.bubble(z, 280), BLEND.dew(z, 280)
    found = flash(BLEND, z, 280, [bubble.pressure[0] * (1 - 1e-6), dew.pressure[0] * (1 + 1e-6)])
    assert found.amounts[:, 1] == pytest.approx([0, 1], abs=1e-4) and found.amounts.min() > 0
    assert found.fractions[0, 1] == pytest.approx(bubble.vapor[0], abs=1e-5)
    assert found.fractions[1, 0] == pytest.approx(dew.liquid[0], abs=1e-5)


def test_twelve_components():
    mixture = Mixture(np.linspace(ETHANE, BUTANE, 12))
    z = np.full(12, 1 / 12)
    p = np.sqrt(mixture.bubble(z, 280).pressure * mixture.dew(z, 280).pressure)[0]
    _, (amounts,), (densities,), (fractions,) = flash(mixture, z, 280, p)
    assert amounts.min() > 0.1 and is_equilibrium(mixture, 280, p, zip(fractions, densities, strict=True))


def test_two_liquids_are_told():
    mixture = Mixture([TABLE_4["R32"], BUTANE], xi=0.95)
    assert mixture.bubble([0.5, 0.5], 220).status[0] == Status.SPLITS
    _, _, (densities,), (fractions,) = flash(mixture, [0.5, 0.5], 220, 2e6)
    assert densities.min() > 1e4 and abs(fractions[0, 0] - fractions[1, 0]) > 0.6


def test_azeotropes_of_two_and_three_components():
    assert len(azeotropes(BLEND, 280)) == 0
    alike = Mixture([ETHANE] * 3, xi=0.95)
    expected = [[0.5, 0.5, 0], [0.5, 0, 0.5], [0, 0.5, 0.5], [1 / 3] * 3]
    assert azeotropes(alike, 250) == pytest.approx(np.array(expected), abs=1e-6)
    mixture = Mixture([TABLE_4["R134a"], BUTANE])
    (x,) = azeotropes(mixture, pressure=1.5e6)
    shares = np.linspace(0, 1, 201)
    boiling = mixture.bubble(np.c_[shares, 1 - shares], pressure=1.5e6).temperature
    assert 0.05 < x[0] < 0.95 and x[0] == pytest.approx(shares[boiling.argmin()], abs=0.005)


def test_own_fits_beat_the_paper_between_their_points_and_in_pairs():
    fits = refrigerants.own_fits()
    pressure, density = np.mean([refrigerants.percent_errors(p, name, is_between=True) for name, p in fits.items()], 0)
    assert pressure < 0.5 and density < 0.25
    without, _, fitted = np.mean([refrigerants.pair_errors(fits, *pair) for pair in refrigerants.PAIRS], axis=0)
    assert fitted < 0.5 < without


@pytest.mark.parametrize("truth", [BUTANE, TABLE_4["R32"], parameters(6, 3.9, 260, 0, 0)])
def test_a_fit_recovers_known_parameters_from_compressed_liquids_despite_a_stray_point(truth):
    t = Mixture(truth).critical_point().temperature * np.linspace(0.5, 0.85, 12)
    high = np.full(12, 5e6)
    values = np.r_[pure.saturation(truth, t).pressure, pure.compressed_liquid(truth, t, high)[0]]
    values[4] *= 1.3
    fitted = fit_pure(Points(np.repeat([0, 1], 12), np.tile(t, 2), np.r_[high * np.nan, high], values), truth[3] / 0.84)
    assert fitted.parameters == pytest.approx(truth, rel=0.01, abs=0)


def test_too_few_points_are_refused():
    t = np.array([250.0, 260, 270, 280])
    with pytest.raises(TielineError, match="at 4 temperatures and liquid densities at 0"):
        fit_pure(Points(np.zeros(4, int), t, t * np.nan, PropsSI("P", "T", t, "Q", 0, "R32")))


@pytest.mark.parametrize("truth", [(0.93, 1), (0.96, 1.06)])
def test_eta_is_fitted_only_where_xi_is_not_enough(truth):
    both, shares = np.array([ETHANE, BUTANE]), np.linspace(0.1, 0.9, 10)
    points = Equilibria(np.full(10, 280.0), shares, np.where(np.arange(10) == 3, np.nan, shares), shares)
    fit = fit_pair(both, points._replace(pressure=pressures(both, truth, points)))
    assert fit.binary == pytest.approx(truth, abs=1e-4) and bool(fit.covariance[1, 1]) == (truth[1] != 1)


def test_a_new_process_compiles_nothing():
    BLEND.bubble([0.4, 0.6], 280)
    code = """
from tieline.models.saft.boundary import boundaries
from tieline.models.saft.mixture import Mixture
Mixture([1.4, 3.7e-10, 200, 0]).bubble(1, 250)
assert boundaries.stats.cache_hits and not boundaries.stats.cache_misses"""
    subprocess.run([sys.executable, "-c", code], check=True)
