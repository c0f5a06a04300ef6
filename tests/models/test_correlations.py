"""The numerics, against CoolProp's equations of state."""

import numpy as np
import pytest
from CoolProp.CoolProp import PropsSI
from fluid_tables import saturated
from hypothesis import given
from hypothesis import strategies as st

from tieline.models.correlations import clapeyron, fitting, smoothing

FLUIDS = ["Water", "Ethanol", "R134a", "n-Decane", "Nitrogen", "Toluene"]


def liquid_range(fluid, count, top=0.98):
    critical = PropsSI("Tcrit", fluid)
    return np.linspace(max(PropsSI("Tmin", fluid) + 1, 0.45 * critical), top * critical, count)


@pytest.mark.parametrize("fluid", FLUIDS)
def test_fits_reproduce_points_that_they_have_not_seen(fluid):
    known, between = liquid_range(fluid, 39)[::2], liquid_range(fluid, 39)[1::2]
    critical = PropsSI("Tcrit", fluid), PropsSI("pcrit", fluid)
    for key, fit, constants, form, error in (
        ("vapor_pressure", fitting.fit_vapor_pressure, critical, "wagner", 0.004),
        ("saturated_liquid_density", fitting.fit_liquid_density, critical[:1], "critical_series", 0.006),
        ("enthalpy_of_vaporization", fitting.fit_enthalpy_of_vaporization, critical[:1], "watson", 0.01),
    ):
        curve = fit(known, saturated(fluid, key, known), 0 * known, *constants).curve
        assert curve.form == form
        assert curve(between) == pytest.approx(saturated(fluid, key, between), rel=error)


def test_the_form_follows_what_is_known():
    def form(temperature, *critical):
        temperature = np.array(temperature, float)
        pressure = saturated("Water", "vapor_pressure", temperature)
        fit = fitting.fit_vapor_pressure(temperature, pressure, 0 * temperature, *critical)
        return fit and fit.curve.form

    wide = np.linspace(290, 420, 12)
    assert form(wide, 647.1, 22.06e6) == "wagner"
    assert form(wide, 647.1, np.nan) == form(wide, np.nan, np.nan) == "antoine"
    assert form([300, 320, 340], 647.1, 22.06e6) == "august"
    assert form([300, 301], 647.1, 22.06e6) is None


def test_the_covariance_matches_the_scatter_of_repeated_experiments():
    temperature, random = np.linspace(290, 420, 20), np.random.default_rng(0)
    true = np.exp(23.2 - 3816 / (temperature - 46))
    fits = [
        fitting.fit_vapor_pressure(temperature, true * random.lognormal(0, 0.005, 20), 0 * true, np.nan, np.nan)
        for _ in range(300)
    ]
    observed = np.cov([fit.curve.coefficients[:3] for fit in fits], rowvar=False)
    assert np.mean([fit.covariance for fit in fits], axis=0) == pytest.approx(observed, rel=0.25)


@pytest.mark.parametrize("fluid", FLUIDS)
def test_the_slope_of_the_vapour_pressure_gives_the_enthalpy(fluid):
    temperature = liquid_range(fluid, 25, top=0.88)
    pressure = saturated(fluid, "vapor_pressure", temperature)
    slope = clapeyron.read_curve(temperature, pressure, 0 * pressure, temperature).slope
    change, error = clapeyron.compressibility_change(
        temperature, pressure, PropsSI("Tcrit", fluid), PropsSI("pcrit", fluid)
    )
    expected = saturated(fluid, "enthalpy_of_vaporization", temperature)
    misses = np.abs(clapeyron.enthalpy_of_vaporization(slope, change) / expected - 1)
    assert np.all(misses < 0.02 + error / change) and np.median(misses) < 0.04


@given(
    fluid=st.sampled_from(FLUIDS),
    count=st.integers(15, 120),
    places=st.sets(st.integers(0, 14), max_size=3),
    factor=st.sampled_from([0.001, 0.1, 0.5, 2, 10]),
    seed=st.integers(0, 99),
)
def test_exactly_the_spoiled_points_stray(fluid, count, places, factor, seed):
    temperature, is_right = liquid_range(fluid, count), np.ones(count, bool)
    is_right[[place * (count - 1) // 14 for place in places]] = False
    y = np.log(saturated(fluid, "vapor_pressure", temperature) * np.where(is_right, 1, factor))
    y += np.random.default_rng(seed).normal(0, 0.003, count)
    kept, _ = smoothing.on_curve(-temperature[0] / temperature, y, 0 * y, 0.03)
    assert list(kept) == list(is_right)
