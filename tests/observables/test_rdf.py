import numpy as np
import pytest

from tieline.errors import TielineError
from tieline.flows.runtime import flows_on

MDAnalysis = pytest.importorskip("MDAnalysis")
pytestmark = pytest.mark.filterwarnings("ignore")

CUBE, SLANTED = (14, 14, 14, 90, 90, 90), (16, 17, 18, 62, 75, 110)
GIVEN = {"molecule": "argon", "temperature": 100}


def trajectory(folder, box, ending="dcd"):
    """Synthetic: dimers at random, some far outside a box that breathes."""
    random = np.random.default_rng(0)
    universe = MDAnalysis.Universe.empty(120, 60, atom_resindex=np.arange(120) // 2, trajectory=True)
    for name, values in {"names": ["A", "B"] * 60, "resids": np.arange(1, 61)}.items():
        universe.add_TopologyAttr(name, values)
    with MDAnalysis.Writer(str(folder / f"run.{ending}"), 120) as writer:
        for _ in range(6):
            universe.atoms.positions = random.uniform(-30, 40, (60, 3)).repeat(2, axis=0) + random.normal(size=(120, 3))
            universe.dimensions = box and np.array(box) * np.repeat([random.uniform(0.99, 1.01), 1], 3)
            writer.write(universe.atoms)
    universe.atoms.write(str(folder / "run.gro"))
    return folder / f"run.{ending}", folder / "run.gro"


@pytest.mark.parametrize("box", [CUBE, SLANTED])
def test_radial_distributions_equal_interrdf(box, tmp_path):
    from MDAnalysis.analysis.rdf import InterRDF

    from tieline.models.observables.trajectories import radial_distributions

    path, topology = trajectory(tmp_path, box)
    universe = MDAnalysis.Universe(str(topology), str(path))
    for pair, is_intermolecular, block in (
        (("name A", "name B"), False, None),
        (("name A", "name A"), False, (1, 1)),
        (("all", "name B"), True, (2, 1)),
    ):
        x, (g,), frames = radial_distributions(path, topology, [pair], None, 1, is_intermolecular)
        groups = map(universe.select_atoms, pair)
        oracle = InterRDF(*groups, len(x), (0, len(x) * 0.05), exclusion_block=block).run(start=1).results
        assert frames == 5 and x[-1] > 5e-10 and x * 1e10 == pytest.approx(oracle.bins)
        assert g == pytest.approx(oracle.rdf, rel=1e-5)


def test_curves_are_stored_once_and_a_new_analysis_replaces_the_old(each_db, tmp_path):
    path, topology = trajectory(tmp_path, CUBE, "xtc")
    options = GIVEN | {"topology": topology, "pairs": [("name A", "name B"), ("name A", "name A")]}
    first = each_db.observe_rdf(path, **options)
    assert list(first["label"].unique()) == ["name A to name B", "name A to name A"]
    assert first["value"][first["x"] > 5e-10].mean() == pytest.approx(1, abs=0.05)
    assert each_db.observe_rdf(path, **options).equals(first)
    shorter = each_db.observe_rdf(path, max_distance=4, **options)
    assert len(each_db.sql("SELECT * FROM curves WHERE origin = 'simulated'")) == len(shorter) == 160
    assert len(each_db.observe_plot("rdf", "argon").axes) == 2


def test_what_a_trajectory_lacks_is_named(db, tmp_path):
    path, topology = trajectory(tmp_path, CUBE)
    options = GIVEN | {"topology": topology, "pairs": [("name A", "name B")]}
    for changed, message in (
        ({"topology": None}, "'name A' cannot be made"),
        ({"pairs": [("name A", "name X")]}, "'name X' has no atoms"),
        ({"max_distance": 7.5}, "less than twice as wide"),
        ({"skip": 6}, "has only 6 frames"),
    ):
        with pytest.raises(TielineError, match=message):
            db.observe_rdf(path, **options | changed)
    for ending in ("dcd", "xtc", "trr"):
        with pytest.raises(TielineError, match="trajectory, which lacks its topology"):
            db.ingest(trajectory(tmp_path, None, ending)[0])
    with pytest.raises(TielineError, match="no periodic box"):
        db.observe_rdf(path, **options)


@pytest.mark.xdist_group("flow")
def test_the_flow_stores_what_the_command_does(db, tmp_path):
    path, topology = trajectory(tmp_path, CUBE)
    options = GIVEN | {"topology": str(topology), "pairs": [("name A", "name B")]}
    with flows_on(db.location):
        from tieline.flows.observables import rdf_flow

        load_id = rdf_flow(str(path), options)
    assert set(db.observe_rdf(path, **options)["load_id"]) == {load_id}
