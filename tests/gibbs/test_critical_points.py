import numpy as np
import pandas as pd
import pytest

from tieline.errors import TielineError
from tieline.models.gibbs.critical import critical_point

TEMPERATURES = np.array([240.0, 260, 280, 300, 320])
TRUE = [350, 420, 5e6]


def curve(temperatures):
    """Synthetic, and true to the three laws."""
    gap, middle = 1600 * (1 - temperatures / 350) ** 0.326, 420 + 1.4 * (350 - temperatures)
    return np.array([middle + gap / 2, middle - gap / 2, 5e6 * np.exp(7 * (1 - 350 / temperatures))])


def test_errors_cover_the_truth():
    rng, errors = np.random.default_rng(0), curve(TEMPERATURES) * np.array([[0.005], [0.02], [0.02]])
    scores = []
    for _ in range(300):
        noisy = np.stack([rng.normal(curve(TEMPERATURES), errors), errors], axis=1)
        found = critical_point(TEMPERATURES, *noisy).values()
        scores.append([(value - true) / error for (value, error), true in zip(found, TRUE, strict=True)])
    assert np.abs(np.mean(scores, axis=0)).max() < 0.2
    # They err on the large side, since each point has the larger of two variances.
    assert (np.std(scores, axis=0) > 0.4).all() and (np.std(scores, axis=0) < 1.15).all()


def test_the_papers_critical_points_come_out(shared):
    runs = pd.read_csv(shared / "simulation" / "hfc_forcefield" / "validation" / "AT-6b.csv")
    for _, own in runs.groupby("molecule"):
        means = own.groupby("temperature").mean(numeric_only=True)
        liquid, vapor = (np.outer([1, 0], means[name]) for name in ("sim_liq_density", "sim_vap_density"))
        temperature, density = critical_point(means.index.to_numpy(float), liquid, vapor, None).values()
        # The paper's exponent is 0.32.
        assert temperature.value == pytest.approx(own["sim_Tc"].iloc[0], rel=0.007)
        assert density.value == pytest.approx(own["sim_rhoc"].iloc[0], rel=0.007)


def runs(write, name, temperatures, sigma=3.7):
    heading = "smiles,temperature (K),method,sigma_X (angstrom),epsilon_X (K),smarts_X"
    heading += ",saturated_liquid_density (kg/m3),saturated_vapor_density (kg/m3),vapor_pressure (Pa)"
    values = curve(np.array(temperatures, float)).T
    rows = [f"FCF,{t},synthetic,{sigma},40,*,{a},{b},{c}" for t, (a, b, c) in zip(temperatures, values, strict=True)]
    return write("\n".join([heading, *rows]), name)


def test_fits_are_stored_with_their_parameters_and_follow_the_runs(each_db, write, tmp_path):
    db = each_db
    db.ingest(runs(write, "few.csv", [260, 280]), source="mine")
    with pytest.raises(TielineError, match="no molecule has runs at 3 temperatures"):
        db.critical_points()
    db.ingest([runs(write, "more.csv", [300]), runs(write, "cold.csv", [200, 220, 240], sigma=3.5)], source="mine")
    fits = db.critical_points("mine").sort_values("reason", na_position="first")
    assert fits["reason"].isna().tolist() == [True, False] and "warmest state" in fits["reason"].iloc[1]
    query = """SELECT value, sigma_m, source FROM force_field_runs JOIN force_field_parameters USING (method)
        WHERE property LIKE 'critical%' ORDER BY value"""
    stored = db.sql(query).drop_duplicates()
    assert stored["value"].tolist() == pytest.approx(TRUE, rel=1e-5)
    assert stored["sigma_m"].tolist() == pytest.approx([3.7e-10] * 3, abs=0)
    assert db.sql("SELECT DISTINCT origin FROM measurements")["origin"].tolist() == ["simulated"]

    loads = len(db.sql("SELECT * FROM loads"))
    db.critical_points()
    assert len(db.sql("SELECT * FROM loads")) == loads
    with pytest.raises(TielineError, match="'other' has no runs"):
        db.critical_points("other")

    db.ingest(runs(write, "secret.csv", [320]), source="mine", restricted=True)
    db.export(tmp_path / "bundle")
    assert pd.read_parquet(tmp_path / "bundle" / "measurements.parquet").empty
    db.critical_points()
    assert len(db.sql("SELECT * FROM measurements WHERE property = 'critical_temperature'")) == 1
