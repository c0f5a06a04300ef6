"""The training constants are synthetic. The measured ones, and the curves to meet, are CoolProp's."""

import io

import numpy as np
import pandas as pd
import pytest
from chemicals import vapor_pressure
from CoolProp.CoolProp import PropsSI
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from synthetic import chain_molecules

import tieline
from tieline import TielineError
from tieline.chem.joback import fragment
from tieline.models.structure_gp import corresponding_states, saturation
from tieline.models.structure_gp.corresponding_states import Fluid
from tieline.models.structure_gp.features import StructureFeatures
from tieline.models.training import TrainSettings, train

pytestmark = pytest.mark.xdist_group("saturation")

HEADINGS = "smiles,Tb (K),Tc (K),Pc (Pa),Vc (m3/mol),HvapTb (J/mol)\n"
UNKNOWN = "CC(C)CCCCl"


def coolprop(output, fluid, temperature, quality=0):
    return PropsSI(output, "T", temperature, "Q", quality, fluid)


def latent_heat(fluid, temperature):
    return coolprop("Hmolar", fluid, temperature, 1) - coolprop("Hmolar", fluid, temperature)


def joback_row(smiles, noise):
    values = [fragment(smiles).estimate(key) for key in saturation.CONSTANTS]
    return ",".join([smiles, *(f"{value:.6g}" for value in values * noise)]) + "\n"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("curves"), np.random.default_rng(0)
    db = tieline.open(folder / "home")
    # One error for both temperatures, as real substances have.
    noises = (1 + random.normal(0, 0.01, 4)[[0, 0, 1, 2, 3]] for _ in iter(int, 1))
    tb = PropsSI("T", "P", 101325, "Q", 0, "R134a")
    r134a = [tb, PropsSI("Tcrit", "R134a"), PropsSI("pcrit", "R134a"), 1 / PropsSI("rhomolar_critical", "R134a")]
    tables = {
        "synthetic.csv": HEADINGS + "".join(map(joback_row, chain_molecules(8), noises)),
        "r134a.csv": HEADINGS + ",".join(map(str, ["FCC(F)(F)F", *r134a, latent_heat("R134a", tb)])),
        "co2.csv": "smiles,Tb (K),Tm (K),Tc (K),Pc (MPa),omega\nO=C=O,194.7,216.6,304.13,7.377,0.2239\n",
        "pressures.csv": f"smiles,temperature (K),Psat (Pa)\nFCC(F)(F)F,280,{coolprop('P', 'R134a', 280):.0f}\n",
    }
    for name, text in tables.items():
        (folder / name).write_text(text)
    db.ingest([folder / name for name in tables])
    (folder / "test.csv").write_text("smiles\nFCC(F)(F)F\nO=C=O\n")
    db.train("structure-gp", test=folder / "test.csv")
    return db


@given(st.floats(0.55, 0.78), st.floats(15e5, 80e5), st.floats(0.4, 0.99))
def test_the_curve_is_ambrose_and_waltons_through_the_boiling_point(reduced_boiling, pc, reduced):
    fluid = Fluid._make(np.array([number]) for number in (500 * reduced_boiling, 500, pc, 3e-4, 3e4, 0.1, False, 0))
    pressure, _ = corresponding_states.vapor_pressure(fluid, np.array([500 * reduced, fluid.tb[0]]))
    omega = max(fluid.acentric_factor[0], 0)
    assert np.exp(pressure[1]) == pytest.approx(101325)
    assert not omega or np.exp(pressure[0]) == pytest.approx(
        vapor_pressure.Ambrose_Walton(500 * reduced, 500, pc, omega)
    )
    assert corresponding_states.boiling_point(fluid.tc, fluid.pc, fluid.acentric_factor) == pytest.approx(fluid.tb)


def test_measured_constants_give_the_reference_curves(trained, cli):
    printed = cli(trained, "predict", "R134a", "--temperature", 320, "--temperature", 240, "--format", "csv").stdout
    found = pd.read_csv(io.StringIO(printed))
    assert list(found["temperature_k"]) == [320, 240] * 3 and found["in_domain"].all()
    for row in found.itertuples():
        expected = {
            "vapor_pressure": coolprop("P", "R134a", row.temperature_k),
            "saturated_liquid_density": coolprop("D", "R134a", row.temperature_k),
            "enthalpy_of_vaporization": latent_heat("R134a", row.temperature_k),
        }[row.property]
        assert row.value == pytest.approx(expected, rel=0.02) and row.lower_95 < expected < row.upper_95
        assert row.upper_95 < 1.15 * row.value


def test_structure_alone_is_less_sure_and_is_what_the_version_scores(trained):
    guessed = trained.predict("R134a", property="vapor_pressure", temperature=280, from_structure=True).iloc[0]
    assert guessed["upper_95"] > 1.3 * guessed["value"] and not guessed["in_domain"]
    score = trained.models.list().set_index("property").loc["vapor_pressure"]
    assert score["test_mae"] == pytest.approx(abs(guessed["value"] - coolprop("P", "R134a", 280)), rel=1e-3)


def test_the_interval_at_the_boiling_point_is_the_boiling_points(trained):
    boiling = trained.predict(UNKNOWN, property="normal_boiling_temperature").iloc[0]
    at = [boiling["value"], boiling["upper_95"]]
    middle, hot = (row for _, row in trained.predict(UNKNOWN, property="vapor_pressure", temperature=at).iterrows())
    assert middle["value"] == pytest.approx(101325, rel=1e-4)
    assert np.log(middle["upper_95"] / 101325) == pytest.approx(np.log(hot["value"] / 101325), rel=0.15)


def test_a_measured_boiling_point_moves_the_predicted_critical_point(trained, write):
    def critical_temperature():
        error = trained.predict("CC(C)CCCBr", property="vapor_pressure", temperature=2000)["error"].item()
        return float(error.split()[-2])

    before = critical_temperature()
    boiling = 1.03 * trained.predict("CC(C)CCCBr", property="normal_boiling_temperature")["value"].item()
    trained.ingest(write(f"smiles,Tb (K)\nCC(C)CCCBr,{boiling}\n"))
    assert 1.015 < critical_temperature() / before < 1.045
    assert trained.predict("CC(C)CCCBr", temperature=boiling, property="vapor_pressure")[
        "value"
    ].item() == pytest.approx(101325)


def test_a_sublimation_point_is_not_taken_for_a_boiling_point(trained):
    found = trained.predict("O=C=O", property="vapor_pressure", temperature=250)
    assert found["value"].item() == pytest.approx(coolprop("P", "CO2", 250), rel=0.02)


def test_rows_that_cannot_be_predicted_say_why(trained):
    found = trained.predict(["R134a", "[Na+].[Cl-]", "nonsense"], property="vapor_pressure", temperature=[400, 100])
    causes = ["above the critical", "", "metals", "metals", "no structure", "no structure"]
    assert all(cause in error for cause, error in zip(causes, found["error"].fillna(""), strict=True))
    assert list(found["value"].notna()) == [False, True, *[False] * 4] and not found["in_domain"][1]
    assert trained.predict("[Na+].[Cl-]", temperature=300)["error"].notna().all()
    for options, cause in [
        ({"property": "vapor_pressure"}, "give one with --temperature"),
        ({"property": "critical_volume", "temperature": 300}, "leave --temperature out"),
        ({"temperature": -5}, "kelvin"),
    ]:
        with pytest.raises(TielineError, match=cause):
            trained.predict("CCO", **options)


def test_saved_curves_reach_sql_once(trained):
    for temperatures in ([300], [300, 310]):
        trained.predict("CCCCCl", temperature=temperatures, save=True)
    assert len(trained.sql("FROM current_predictions WHERE temperature_k NOTNULL")) == 6


def test_the_curves_share_the_constants_files_and_go_stale_with_them(trained, write):
    assert trained.sql("SELECT count(DISTINCT sha256) FROM model_file").iat[0, 0] == 6
    settings = TrainSettings("structure-gp", only_if_stale=True)
    train(trained.store, settings)
    trained.ingest(write("smiles,Vc (cm3/mol)\nCC(C)CCO,330\n"))
    assert {t.property for t in train(trained.store, settings) if t.is_new} == {"critical_volume", "vapor_pressure"}


def test_donors_and_alcohols_are_told_apart():
    features = StructureFeatures.of(["CCO", "Oc1ccccc1", "O", "N", "CCOC"])
    assert list(features.has_donor) == [True, True, True, True, False]
    assert list(features.is_alcohol) == [True, False, False, False, False]


@pytest.mark.parametrize(("cas", "size"), [("71-23-8", 4), ("78-83-1", 5), ("111-87-5", 9)])
def test_alcohols_follow_their_wagner_equations(cas, size):
    row = vapor_pressure.Psat_data_VDI_PPDS_3.loc[cas]

    def wagner(temperature):
        return vapor_pressure.Wagner(temperature, row.Tc, row.Pc, row.A, row.B, row.C, row.D)

    tb = brentq(lambda temperature: wagner(temperature) - 101325, 300, 550)
    fluid = Fluid._make(np.array([number]) for number in (tb, row.Tc, row.Pc, 3e-4, 3e4, 0.1, True, size))
    found, _ = corresponding_states.vapor_pressure(fluid, np.array([0.55 * row.Tc]))
    assert np.exp(found) == pytest.approx(wagner(0.55 * row.Tc), rel=0.1)
