"""Real output of quantum-chemistry and simulation programs, from file to SQL."""

import csv

import numpy as np
import printouts
import pytest

from tieline.errors import TielineError

ETHANOL, WATER = "LFQSCWFLJHTTHZ-UHFFFAOYSA-N", "XLYOFNOQVPJJNP-UHFFFAOYSA-N"
KEYS = {
    "ethanol": ETHANOL,
    "water": WATER,
    "1,1,1,2-tetrachloroethane": "QVLAWKAXOMEXPM-UHFFFAOYSA-N",
    "1-chlorohexane": "MLRVZFYXUZQSRU-UHFFFAOYSA-N",
    "1-octanol": "KBPLFHHGFOOTCA-UHFFFAOYSA-N",
    "hexane": "VLKZOEOYAKHREP-UHFFFAOYSA-N",
    "lactic acid": "JVTAAEKCZFNVCJ-UHFFFAOYSA-N",
    "trifluoromethanesulfenyl chloride (FC(F)(F)SCl)": "RQYLOOVORNJDQX-UHFFFAOYSA-N",
}
VALUE = "SELECT value FROM measurements WHERE inchikey = '{key}' AND property = '{name}'"
PROFILE = "FROM curves WHERE inchikey = '{key}' AND property = 'sigma_profile'"
FRACTION = "SELECT value FROM measurements WHERE component_inchikey = '{key}' AND phase = "
QUERIES = {
    "E_COSMO-E_gas+dE": VALUE.replace("{name}", "conductor_screening_energy"),
    "profile_area_sum": f"SELECT sum(value) {PROFILE}",
    "profile_area_at_sigma_0": f"SELECT value {PROFILE} AND x = 0",
    # The sum of three parts is not in the file.
    "row_count": "SELECT CASE WHEN count(DISTINCT property) = 4 THEN 0.75 ELSE 1 END * count(*) FROM curves",
    "mole_fraction_phase_1": FRACTION + "'liquid'",
    "mole_fraction_phase_2": FRACTION + "'liquid_2'",
}


def expected_rows(shared, file):
    with (shared / "formats" / "EXPECTED.csv").open(encoding="utf-8") as stream:
        rows = [row for row in csv.DictReader(stream) if row["file"] == file]
    assert rows
    return rows


def check_expected(db, shared, file, key=None):
    for row in expected_rows(shared, file):
        query = QUERIES.get(row["property"], VALUE).format(key=key or KEYS[row["molecule"]], name=row["property"])
        found = db.sql(query).iloc[:, 0].astype(float).tolist()
        assert found == pytest.approx([float(row["value_SI"])], rel=1e-6, abs=0), row
    assert db.sql("SELECT DISTINCT origin FROM measurements")["origin"].tolist() == ["simulated"]


@pytest.mark.parametrize(
    "file",
    [
        "cosmo_dmol3/KU124.cosmo",
        "cosmo_dmol3/h2o.cosmo",
        "cosmo_gamess/ETHANOL.gout",
        "cosmo_gaussian/ethanol.cosmo",
        "cosmo_orca/C2H2Cl4_001_1112tetrachloroethane_CnfS1_c000.orcacosmo",
        "cosmo_orca/H2O_c000_old.orcacosmo",
        "cosmo_orca/ethanol.orcacosmo",
        "cosmo_turbomole/chlorohexane.cosmo",
        "cosmo_turbomole/ethanol_r2scan3c.cosmo",
        "cosmo_turbomole/ethanol_xtb.cosmo",
        "cosmo_turbomole/water.cosmo",
        "cosmotherm/ExtractionT25.out",
        "cosmotherm/ExtractionT25.tab",
        "cosmotherm/LIQEX_hexane_tc24.585901_x0.00366576.tab",
        "sigma_profile/LFQSCWFLJHTTHZ-UHFFFAOYSA-N.sigma",
        "sigma_profile/Sigma_Profile_Database_Index_v2.txt",
        "sigma_profile/VT2005-0478-PROF.txt",
        "sigma_profile/VT2005-1076-PROF.txt",
    ],
)
def test_files_that_say_everything(db, shared, file):
    db.ingest(shared / "formats" / file)
    check_expected(db, shared, file)


@pytest.mark.parametrize(
    ("file", "molecule", "status"),
    [
        ("sigma_profile/ethanol_gaussian09.sigma", "ethanol", "accepted"),
        ("cosmo_dmol3/KU838.cosmo", "CC(=O)N(C)CC#N", "suspect"),
    ],
)
def test_files_that_lack_their_molecule(db, shared, file, molecule, status):
    with pytest.raises(TielineError, match="--molecule"):
        db.ingest(shared / "formats" / file)
    db.ingest(shared / "formats" / file, molecule=molecule)
    (key,) = db.sql("SELECT inchikey FROM molecules")["inchikey"]
    check_expected(db, shared, file, key)
    assert set(db.sql("SELECT status FROM measurements")["status"]) == {status}


def test_the_computed_profile_matches_the_published_one(db, shared):
    db.ingest(shared / "formats/cosmo_gaussian/ethanol.cosmo")
    db.ingest(shared / "formats/sigma_profile/ethanol_gaussian09.sigma", molecule="ethanol")
    curves = db.sql("SELECT x, value FROM curves ORDER BY load_id, property, x").to_numpy()
    computed, published = curves.reshape(2, 4 * 51, 2)
    np.testing.assert_allclose(computed, published, rtol=1e-4, atol=1e-27)


def test_a_tie_line_is_one_point(db, shared):
    db.ingest(shared / "formats/cosmotherm/ExtractionT25.tab")
    ends = db.sql("SELECT point_id, phase, sum(mole_fraction) AS total FROM compositions GROUP BY ALL ORDER BY phase")
    assert (ends["point_id"].nunique(), ends["phase"].tolist()) == (1, ["liquid", "liquid_2"])
    assert ends["total"].tolist() == pytest.approx([1, 1])


@pytest.mark.parametrize(
    ("file", "options", "density"),
    [
        (
            "cassandra_prp/gemc_cyclohexane.out.box1.prp",
            {"molecule": "cyclohexane", "temperature": 403},
            5638 * 0.08416,
        ),
        (
            "cassandra_prp/gemc_cyclohexane.out.box2.prp",
            {"molecule": "cyclohexane", "temperature": 403},
            342.8 * 0.08416,
        ),
        ("lammps_log/water.log", {"molecule": "water"}, 949.75),
    ],
)
def test_short_runs_end_near_their_last_sample_and_are_suspect(db, shared, file, options, density):
    with pytest.raises(TielineError, match="--molecule"):
        db.ingest(shared / "formats" / file)
    db.ingest(shared / "formats" / file, **options)
    (found,) = db.sql("SELECT * FROM measurements WHERE property = 'density'").itertuples()
    assert found.value == pytest.approx(density, rel=0.01)
    assert 0 < found.uncertainty < 0.01 * density
    assert found.status == "suspect"


def test_reduced_units_are_refused(db, shared):
    with pytest.raises(TielineError, match="reduced units"):
        db.ingest(shared / "formats/lammps_log/initial.log", molecule="argon")


def test_a_molecule_that_contradicts_a_synthetic_geometry_is_refused(db, tmp_path):
    (path := tmp_path / "water.cosmo").write_text(printouts.turbomole())
    with pytest.raises(TielineError, match="contradicts"):
        db.ingest(path, molecule="64-17-5", strict=True)
    db.ingest(path, molecule="water")
    assert db.sql("SELECT element FROM geometries ORDER BY position")["element"].tolist() == ["O", "H", "H"]
