import numpy as np
import pytest
from cubes import HARTREE, HCL, HYDROXIDE, WATER, Planted, embedded, random_model
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation

from tieline.chem.cube import parse_cube
from tieline.chem.electrostatics import KCAL_MOL_E, distance_ratios
from tieline.chem.geometry import find_bonds
from tieline.errors import TielineError
from tieline.models.charges import grids
from tieline.models.charges.fitting import Fitter
from tieline.models.charges.frames import Stars
from tieline.models.charges.projection import Projection, bounded_charges
from tieline.models.charges.symmetry import orbits_by_kind


def grid_of(planted, count=1500):
    points = np.random.default_rng(0).uniform(-5, 5, (count, 3)) + planted.positions.mean(axis=0)
    ratios = distance_ratios(points * 1e-10, planted.elements, planted.positions * 1e-10)
    grid = grids.Grid(tuple(planted.elements), planted.positions * 1e-10, points * 1e-10, planted.volts(points), ratios)
    return grid.only(ratios > 1.2)


def fit(planted, count, charge=0, bound=1.0):
    (model,) = Fitter([grid_of(planted)], charge, bound, 0).distributed(range(count, count + 1))
    return model


@pytest.mark.parametrize("planted", [WATER, HCL], ids=["water", "HCl"])
def test_planted_charges_are_found(planted):
    """The restraint trades a little of their size for distance."""
    model = fit(planted, 3)
    order = np.lexsort(model.sites_m().round(12).T)
    wanted = np.lexsort(planted.sites.T)
    assert model.sites_m()[order] * 1e10 == pytest.approx(planted.sites[wanted], abs=0.1)
    assert model.charges_e[order] == pytest.approx(planted.charges[wanted], abs=0.2)
    assert grids.scores(model, [grid_of(planted, 3000)])["rmse"] / KCAL_MOL_E < 0.05


def test_the_net_charge_is_exact_and_the_bounds_hold():
    model = fit(HYDROXIDE, 4, charge=-1, bound=0.7)
    assert model.charges_e.sum() == pytest.approx(-1, abs=1e-12)
    assert np.abs(model.charges_e).max() == pytest.approx(0.7, abs=1e-12)
    reach = np.array([1.52 / 3, 1.2 / 6])[model.frames[:, 0]]
    assert (np.linalg.norm(model.offsets_m, axis=1) * 1e10 <= reach + 1e-8).all()
    with pytest.raises(TielineError, match="need more than 2 charges"):
        fit(HYDROXIDE, 2, charge=-1, bound=0.4)


def test_too_few_charges_for_the_symmetry():
    with pytest.raises(TielineError, match="need more than 1 charges"):
        fit(WATER, 1)


@settings(max_examples=25)
@given(st.integers(2, 7), st.integers(0, 10**6))
def test_bounded_charges_equal_scipys(count, seed):
    random = np.random.default_rng(seed)
    columns, sizes = random.normal(size=(count, 12)), random.integers(1, 5, count)
    gram, pull, start = columns @ columns.T, 8 * random.normal(size=count), random.uniform(-1, 1, count)
    other = minimize(
        lambda q: (q @ gram @ q / 2 - pull @ q, gram @ q - pull), start, jac=True, bounds=[(-1, 1)] * count,
        constraints={"type": "eq", "fun": lambda q: sizes @ (q - start)}, method="SLSQP", tol=1e-13,
    )  # fmt: skip
    assert bounded_charges(gram, pull, sizes, start, 1.0) == pytest.approx(other.x, abs=1e-5)


@pytest.mark.parametrize("bound", [0.3, 50])
def test_the_gradient_is_that_of_the_projected_cost(bound):
    fitter = Fitter([grid_of(WATER)], 0, bound, 0)
    projection = Projection(fitter.sample(200), [o for kind in orbits_by_kind(fitter.conformers) for o in kind])
    at, even = np.random.default_rng(0).uniform(-0.1, 0.1, len(projection.owner)), np.zeros(len(projection.orbits))
    state = projection.at(at, even)
    assert (np.abs(state.charges) == bound).any() == (bound < 1)
    steps = 1e-6 * np.eye(len(at))
    slopes = [(projection.at(at + step, even).cost - projection.at(at - step, even).cost) / 2e-6 for step in steps]
    assert 2 * projection.linearised(state)[0] == pytest.approx(slopes, rel=1e-3, abs=1e-4)


@pytest.mark.parametrize(
    ("smiles", "sizes"),
    [
        ("c1ccccc1", [[6, 12, 12, 24]] * 2),
        ("C", [[1, 4, 6, 12, 24], [4, 12, 24]]),
        ("O=C=O", [[2], [1, 2]]),
        ("N#N", [[2]]),
        ("N", [[1, 3, 6], [3, 6]]),
        ("C[N+](=O)[O-]", [[1, 3, 6], [1, 2, 2, 4], [2, 4], [3, 6]]),
        ("FC(Cl)Br", [[1]] * 5),
    ],
)
def test_the_orbits_are_those_of_the_point_groups(smiles, sizes):
    _, elements, positions = embedded(smiles)
    kinds = orbits_by_kind([Stars(elements, find_bonds(elements, positions * 1e-10), positions * 1e-10)])
    assert [[orbit.size for orbit in kind] for kind in kinds] == sizes


@pytest.mark.parametrize("smiles", ["Clc1ccccc1", "Oc1ccc(Cl)cc1", "CCO", "CC#N", "C[C@H](F)Cl", "C=C=C"])
def test_order_rotation_and_reflection_do_not_change_the_potential(smiles):
    _, elements, positions = embedded(smiles)
    model, random = random_model(elements, positions * 1e-10), np.random.default_rng(1)
    points = Rotation.random(20, rng=1).apply([7e-10, 0, 0])
    for sign in (1, -1):
        turn, order = sign * Rotation.random(rng=random).as_matrix(), random.permutation(len(elements))
        moved = model.onto([elements[i] for i in order], model.positions_m[order] @ turn)
        assert moved.potential_v(points @ turn) == pytest.approx(model.potential_v(points), abs=1e-7)


def test_equivalent_atoms_may_swap_places():
    """Without `onto`, as in a simulation: the ring of chlorophenol turns over, and its hydroxyl stays."""
    molecule, elements, positions = embedded("Oc1ccc(Cl)cc1")
    model, points = random_model(elements, positions * 1e-10), Rotation.random(20, rng=1).apply([7e-10, 0, 0])
    _, flipped = molecule.GetSubstructMatches(molecule, uniquify=False)
    swapped = model.potential_v(points, model.positions_m[list(flipped)])
    assert swapped == pytest.approx(model.potential_v(points), abs=0.02) and np.ptp(swapped) > 1


def test_another_molecule_is_refused():
    model = random_model(WATER.elements, WATER.positions * 1e-10)
    with pytest.raises(TielineError, match="not those of the molecule"):
        model.onto(HCL.elements, HCL.positions * 1e-10)


def test_conformers_in_other_orders_share_one_model():
    def peroxide(dihedral, order):
        oxygens = np.array([[0, 0, 0], [0, 0, 1.45]])
        arms = np.array([[0.95, 0, -0.2], [0.95 * np.cos(dihedral), 0.95 * np.sin(dihedral), 0.2]])
        positions = np.vstack([oxygens, oxygens + arms])
        sites = np.vstack([oxygens + 0.3 * arms, positions[2:]])
        return grid_of(Planted(["OOHH"[i] for i in order], positions[order], sites, np.array([-0.6, -0.6, 0.6, 0.6])))

    fitter = Fitter([peroxide(2.0, [0, 1, 2, 3]), peroxide(-1.0, [2, 1, 3, 0])], 0, 1.0, 0)
    (model,), unseen = fitter.distributed(range(4, 5)), [peroxide(3.0, [3, 2, 0, 1])]
    errors = [grids.scores(each, unseen)["rmse"] / KCAL_MOL_E for each in (model, fitter.atom_centred())]
    assert errors[0] < 0.03 < 0.3 < errors[1]


def test_benzene(shared):
    """The atom-centred figures are those of the notes beside the cube."""
    parsed = parse_cube((shared / "simulation/halobenzenes/cubes/benzene-pot.cube").read_text())
    grid = grids.outside(parsed._replace(values=parsed.values * HARTREE))
    belt = grid.only(grid.ratios <= 2.2)
    baseline = Fitter([belt], 0, 1.0, 0).atom_centred()
    assert len(belt.volts) == 56_923 and baseline.charges_e[0] == pytest.approx(-0.111, abs=0.001)
    assert grids.scores(baseline, [belt])["rmse"] / KCAL_MOL_E == pytest.approx(0.92, abs=0.01)
    (model,) = Fitter([grid.only(~grid.is_held_out(0))], 0, 1.0, 0).distributed(range(19, 20))
    found = grids.scores(model, [grid.only(grid.is_held_out(0))])
    errors = np.array([found[name] for name in ("rmse_close", "rmse_mid", "rmse_long", "rmse")]) / KCAL_MOL_E
    assert (errors < [1.1, 0.44 / 2, 0.15 / 2, 0.47]).all()
