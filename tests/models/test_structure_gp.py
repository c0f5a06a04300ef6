"""All values here are synthetic."""

import numpy as np
import pytest
from rdkit import DataStructs
from rdkit.Chem import MolFromSmiles, rdFingerprintGenerator
from synthetic import boiling_point, boiling_table, branched_molecules, chain_molecules

from tieline.models.structure_gp import kernels, regression
from tieline.models.structure_gp.features import StructureFeatures
from tieline.models.structure_gp.regression import Regression

MOLECULES = chain_molecules(12)
TB = "normal_boiling_temperature"


def test_similarity_is_rdkits_tanimoto_on_counts():
    smiles = [*MOLECULES[::9], "c1ccc2ccccc2c1", "[Ar]"]
    features = StructureFeatures.of(smiles)
    ours = list(kernels.Basis.around(features).parts(features))[kernels.NAMES.index("environments")]
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2)
    counts = [generator.GetSparseCountFingerprint(MolFromSmiles(text)) for text in smiles]
    tanimoto = np.array([DataStructs.BulkTanimotoSimilarity(one, counts) for one in counts])
    totals = np.array([one.GetTotalVal() for one in counts])
    union = (totals[:, None] + totals) / (1 + tanimoto)
    assert ours == pytest.approx((tanimoto * union + 1) / (union + 1), abs=1e-5)


def test_left_out_predictions_equal_those_of_a_plain_process(monkeypatch):
    monkeypatch.setattr(regression, "_inflation", lambda errors, variances: np.zeros(len(errors)))
    features = StructureFeatures.of(MOLECULES[:60])
    values = np.array([boiling_point(smiles) for smiles in MOLECULES[:60]]) + np.random.default_rng(0).normal(0, 9, 60)
    fit, left_out = Regression.fit(features, values, seed=0, most_basis=60)
    centre, _, noise = fit.arrays["target"]
    whole = kernels.Basis.around(features)
    covariance = whole.kernel(features, fit.arrays["weights"]).astype(float) + noise * np.eye(60)
    for row in (0, 17, 59):
        others = np.delete(np.arange(60), row)
        expected = covariance[row, others] @ np.linalg.solve(
            covariance[np.ix_(others, others)], values[others] - centre
        )
        assert left_out.mean[row] == pytest.approx(centre + expected, abs=0.3)


@pytest.mark.parametrize("most_basis", [150, 600])
def test_wrong_values_do_not_drag_the_fit(most_basis):
    smiles, random = branched_molecules(900), np.random.default_rng(0)
    features, truth = StructureFeatures.of(smiles), np.array([boiling_point(text) for text in smiles])
    values = truth + random.normal(0, 2, 900) + 300 * (random.random(900) < 0.03)
    fit, _ = Regression.fit(features.take(np.arange(600)), values[:600], seed=0, most_basis=most_basis)
    assert np.abs(fit.predict(features.take(np.arange(600, 900))).mean - truth[600:]).mean() < 2


def test_it_is_the_default_model_and_its_intervals_hold(db, write):
    db.ingest(write(boiling_table(branched_molecules(1200), noise=3)))
    (version,) = db.train("structure-gp").itertuples()
    assert version.test_mae < 3.2 and 0.91 < version.test_coverage_95 < 0.99
    inputs = [branched_molecules(1201)[-1], "C[Si](C)(C)C", "C" * 80, "[Na+].[Cl-]", "C[Hg]C", "CC(=O)[O-]"]
    found = db.predict(inputs)
    assert set(found["model"]) == {"structure-gp"}
    assert list(found["in_domain"][:3]) == [True, False, False]
    assert found["error"][3:].str.contains("does not treat").all()


def test_boiling_points_inform_the_critical_temperature_without_leaking(db, write):
    db.ingest(write(boiling_table(MOLECULES), "boiling.csv"))
    rows = "".join(f"{smiles},{1.45 * boiling_point(smiles):.1f}\n" for smiles in MOLECULES[::5])
    db.ingest(write("smiles,Tc (K)\n" + rows, "critical.csv"))
    db.train("structure-gp", property="critical_temperature", test=write(f"smiles\n{MOLECULES[15]}\n", "test.csv"))
    used = db.sql("SELECT property, split, inchikey FROM training_rows JOIN measurements USING (measurement_id)")
    assert set(used["property"]) == {TB, "critical_temperature"}
    assert not set(used["inchikey"][used["split"] == "train"]) & set(used["inchikey"][used["split"] == "test"])
    assert db.predict(MOLECULES[41])["value"].item() == pytest.approx(1.45 * boiling_point(MOLECULES[41]), rel=0.02)


def test_a_property_of_ones_own_that_changes_sign(db, write):
    db.add_property("score", "1")
    db.ingest(write("smiles,score\n" + "".join(f"{s},{(boiling_point(s) - 500) / 50:.3f}\n" for s in MOLECULES)))
    (version,) = db.train("structure-gp", property="score").itertuples()
    assert version.test_mae < 0.15 and db.predict("CCCF")["value"].item() < 0
