"""Against the results of Carlozo et al., on their simulations."""

import numpy as np
import pandas as pd
import pytest
from force_field_paper import FOLDER, published_optimum, split_errors

import tieline
from tieline.models.force_field import search, stored
from tieline.models.force_field.calibration import calibrate
from tieline.models.force_field.data import Selection, read_fluids
from tieline.models.force_field.scheme import load_scheme
from tieline.warehouse.snapshot import snapshot

pytestmark = pytest.mark.xdist_group("force_field_paper")


@pytest.fixture(scope="module")
def loaded(shared, tmp_path_factory):
    db = tieline.open(tmp_path_factory.mktemp("home"))
    db.ingest(shared / FOLDER)
    return db


@pytest.fixture(scope="module")
def calibrations(loaded):
    loaded.train("force-field", scheme="AT-6b", objective="paper", starts=1)
    first = stored.read_calibration(loaded.store, stored.find_version(loaded.store))
    return {"AT-6b": first, "AT-4": calibrate(load_scheme("AT-4"), first.fluids, 1, 0)}


@pytest.mark.parametrize("name", ["AT-4", "AT-6b"])
def test_the_papers_objective_gives_the_published_optimum(shared, calibrations, name):
    found, published = calibrations[name], published_optimum(shared / FOLDER, name)
    tolerances = [
        0.03 if n.startswith("sigma") else 0.2 if n.startswith("epsilon_H") else 0.08 for n in published.index
    ]
    assert (np.abs(found.parameters / published - 1) <= tolerances).all()
    objective = pd.read_csv(shared / FOLDER / "published/objectives.csv", index_col="scheme")["objective"][name]
    assert found.objective(found.objective.point(published.to_numpy()))[0] == pytest.approx(objective, rel=0.04)
    ranks = pd.read_csv(shared / FOLDER / "published/rankings.csv").query("scheme == @name").set_index("parameter")
    assert np.abs(found.ranks - ranks["estimability_rank"][published.index]).max() <= 2
    assert any(warning.startswith("epsilon_H is outside what was simulated") for warning in found.warnings())


@pytest.mark.parametrize("name", ["AT-4", "AT-6b", "AT-8"])
def test_the_published_matrices_give_the_published_rankings(shared, name):
    folder, names = shared / FOLDER / "published", load_scheme(name).parameter_names
    published = pd.read_csv(folder / "rankings.csv").query("scheme == @name").set_index("parameter").loc[names]
    matrices = (
        pd.read_csv(folder / name / f"{stem}.csv").to_numpy()[:, -len(names) :] for stem in ("sensitivity", "hessian")
    )
    sensitivities, hessian = (matrix.astype(float) for matrix in matrices)
    assert search.estimability(sensitivities)[0].tolist() == published["estimability_rank"].tolist()
    np.testing.assert_allclose(search.eigen_analysis(hessian)[2], published["q"], rtol=1e-4)


def test_the_surrogates_halve_the_papers_error_on_its_split(shared, loaded):
    errors = split_errors(loaded, shared / FOLDER, "log").mean()
    assert errors[["vapor_pressure", "saturated_vapor_density"]].mean() < 2.6
    assert errors[["saturated_liquid_density", "enthalpy_of_vaporization"]].mean() < 0.28


def test_by_default_all_runs_of_the_eight_molecules_are_used_and_no_test_molecule(loaded):
    with snapshot(loaded.location) as warehouse:
        fluids = read_fluids(loaded.store, warehouse, Selection("log"), [load_scheme("AT-6b")])
    assert {fluid.label for fluid in fluids} == {"R14", "R32", "R50", "R170", "R125", "R134a", "R143a", "R41"}
    assert sum(len(fluid.surrogate.runs.values) for fluid in fluids) == 2940 + 558
    assert sum(np.isfinite(fluid.values).sum() for fluid in fluids) == 160
