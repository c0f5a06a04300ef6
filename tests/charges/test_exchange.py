"""The exported models, against OpenMM's own energies and an independent reading of CHARMM's format."""

import numpy as np
import pytest
from cubes import HARTREE, embedded, random_model
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from tieline.chem.cube import parse_cube
from tieline.chem.electrostatics import COULOMB, KCAL_MOL_E
from tieline.errors import TielineError
from tieline.models.charges import grids
from tieline.models.charges.distributed import place
from tieline.models.charges.exchange import text_of

FARADAY = 96.48533212  # kJ/mol per e V


@pytest.fixture(params=["Oc1ccc(Cl)cc1", "C[C@H](F)C#N", "Cl"])
def bent(request):
    """A model, and positions in metres that are not its own."""
    _, elements, positions = embedded(request.param)
    noise = np.random.default_rng(0).normal(0, 0.05, positions.shape)
    return random_model(elements, positions * 1e-10), Rotation.random(rng=0).apply(positions + noise) * 1e-10


def state_of(system, positions_nm, platform="Reference"):
    import openmm

    context = openmm.Context(system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatformByName(platform))
    context.setPositions(positions_nm)
    context.computeVirtualSites()
    state = context.getState(getEnergy=True, getForces=True)
    return state.getPotentialEnergy()._value, state.getForces(asNumpy=True)._value


def test_openmm_gives_a_probe_the_models_potential_and_the_atoms_its_forces(bent):
    openmm = pytest.importorskip("openmm")
    model, positions = bent
    system = openmm.XmlSerializer.deserialize(text_of(model, ".xml", "LIG"))
    system.addParticle(1)
    system.getForce(0).addParticle(1, 1, 0)
    for probe in Rotation.random(3, rng=0).apply([6e-10, 0, 0]):
        energy, forces = state_of(system, np.vstack([positions, np.zeros(model.offsets_m.shape), probe]) * 1e9)
        assert energy == pytest.approx(FARADAY * model.potential_v(probe, positions)[0], rel=1e-7)
    step = np.random.default_rng(0).normal(0, 1e-15, positions.shape)
    ahead, behind = (FARADAY * model.potential_v(probe, positions + sign * step)[0] for sign in (1, -1))
    assert (forces[: len(positions)] * step * 1e9).sum() == pytest.approx((behind - ahead) / 2, rel=1e-5)


def test_a_force_fields_own_energy_is_unchanged(shared):
    app = pytest.importorskip("openmm.app")
    from openmm.unit import nanometer

    from tieline.models.charges.virtual_sites import add_to_system

    stem = shared / "simulation/halobenzenes/freesolv/4-chlorophenol"
    topology = app.AmberPrmtopFile(f"{stem}.prmtop")
    system, positions = topology.createSystem(), app.AmberInpcrdFile(f"{stem}.inpcrd").getPositions(True)
    positions = positions.value_in_unit(nanometer)
    positions = positions * 1e-9
    before, _ = state_of(system, positions * 1e9)
    _, elements, own = embedded("Clc1ccc(O)cc1")
    model = random_model(elements, own * 1e-10).onto([a.element.symbol for a in topology.topology.atoms()], positions)
    assert add_to_system(system, model)[0] == 13
    assert state_of(system, np.vstack([positions, model.sites_m()]) * 1e9)[0] == pytest.approx(before, abs=1e-8)


def charmm_sites(text, residue, positions):
    """Sites and charges, by the frames of the scripts with which the method's authors write such files."""
    lines = iter([line.partition("!")[0].split() for line in text[text.index(residue) :].splitlines()[1:]])
    found = []
    for _ in range(int(next(lines)[0])):
        atoms = [int(number) - 1 for number in next(lines)[:3]]
        first, third = (positions[atoms[end]] - positions[atoms[1]] for end in (0, 2))
        y = np.cross(first, third) / np.linalg.norm(np.cross(first, third)) if atoms[2] >= 0 else np.zeros(3)
        for atom, bond in zip(atoms, (first, first, third), strict=True):
            count, polarizable = map(int, next(lines))
            for *local, charge in (map(float, next(lines)) for _ in range(count)):
                z = bond / np.linalg.norm(bond)
                found.append([*positions[atom] + local @ np.array([np.cross(z, y), y, z]), charge])
            if polarizable:
                next(lines)
    return np.array(found)[:, :3], np.array(found)[:, 3]


def test_the_charmm_file_places_the_same_charges_in_any_geometry(bent):
    model, positions = bent
    sites, charges = charmm_sites(text_of(model, ".dcm", "abc"), "ABC", positions * 1e10)
    order = np.argsort(model.frames[:, 0], kind="stable")
    assert sites == pytest.approx(model.sites_m(positions)[order] * 1e10, abs=1e-8)
    assert charges == pytest.approx(model.charges_e[order], abs=1e-9)
    with pytest.raises(TielineError, match="residue"):
        text_of(model, ".dcm", "A\nB")


def test_that_reading_makes_a_real_charmm_file_give_the_potential_of_water(shared):
    folder = shared / "simulation/halobenzenes"
    cube = parse_cube((folder / "cubes/h2o-pot.cube").read_text())
    grid = grids.outside(cube._replace(values=cube.values * HARTREE))
    sites, charges = charmm_sites(
        (folder / "chlorobenzene.dcm").read_text(), "DCWA", cube.positions_m[[1, 0, 2]] * 1e10
    )
    errors = COULOMB / cdist(grid.points_m, sites * 1e-10) @ charges - grid.volts
    # The file was fitted to another calculation. With the x axis reversed, the error is 2.7.
    assert np.sqrt(np.mean(errors**2)) / KCAL_MOL_E < 1.8


def test_sites_of_many_geometries_at_once(bent):
    model, positions = bent
    both = place(np.array([positions, model.positions_m]), model.frames, model.offsets_m)
    assert both * 1e10 == pytest.approx(np.array([model.sites_m(positions), model.sites_m()]) * 1e10)
