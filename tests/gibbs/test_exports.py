"""The three exports must give one energy for one box."""

import re
import subprocess
from itertools import product

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tieline.errors import TielineError

openmm = pytest.importorskip("openmm")
app = pytest.importorskip("openmm.app")

# Synthetic values, for a hydrofluorocarbon with terms from the table and an alcohol with those of MMFF94.
TYPES = {"O": (3.1, 85), "C": (3.5, 45), "F": (2.9, 27), "[#1]C": (2.3, 12), "[#1]O": (1.2, 5)}
SCHEME = "".join(
    f"[types.Type{number}]\nsmarts = '{smarts}'\nsigma_angstrom = [1, 4]\nepsilon_k = [1, 99]\n"
    f"published = {{ sigma_angstrom = {sigma}, epsilon_k = {epsilon} }}\n"
    for number, (smarts, (sigma, epsilon)) in enumerate(TYPES.items())
)
CHARGES = """
    smarts,charge (e)
    F,-0.2
    C(F)F,0.4
    [CH2]F,0.0
    [#1]CF,0.06666667
    O,-0.6
    [#1]O,0.4
    CO,0.2
    [CH3],-0.15
    [#1][CH3],0.05
    [#1]CO,0
    """
EDGE, CUTOFF, EACH = 21.0, 10.0, 13


@pytest.fixture
def exported(db, write, tmp_path):
    model, folder = f"{write(SCHEME, 'mine.toml')}:published", tmp_path / "export"
    table = db.export_force_field(folder, ["FCC(F)F", "ethanol"], model=model, charges=write(CHARGES))
    assert list(table["residue"]) == ["M01", "M02"] and not db.store.exists()
    return folder


def box(folder):
    """OpenMM's topology and positions in angstrom, with bonds at the lengths that its export fixes."""
    rng, model = np.random.default_rng(0), app.Modeller(app.Topology(), [])
    sites = iter(7.0 * np.array(list(product(range(3), repeat=3))))
    for residue in "M01", "M02":
        molecule = app.PDBFile(str(folder / "openmm" / f"{residue}.pdb"))
        shape = molecule.getPositions(asNumpy=True)._value * 10
        for _ in range(EACH):
            bent = Rotation.random(random_state=rng).apply(shape + rng.normal(0, 0.1, shape.shape))
            model.add(
                molecule.topology, [openmm.Vec3(*row) for row in (bent + next(sites)) / 10] * openmm.unit.nanometer
            )
    model.topology.setUnitCellDimensions([EDGE / 10] * 3)
    system = app.ForceField(str(folder / "openmm" / "forcefield.xml")).createSystem(model.topology, **METHOD)
    context = context_of(system, model.positions)
    context.applyConstraints(1e-9)
    return model.topology, system, context.getState(getPositions=True).getPositions(asNumpy=True)


METHOD = {"nonbondedMethod": app.Ewald, "nonbondedCutoff": CUTOFF / 10, "ewaldErrorTolerance": 1e-7}


def context_of(system, positions):
    for force in system.getForces():
        force.setForceGroup({"HarmonicAngleForce": 1, "RBTorsionForce": 2}.get(type(force).__name__, 0))
        if isinstance(force, openmm.NonbondedForce):
            force.setUseDispersionCorrection(False)
    context = openmm.Context(system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatformByName("Reference"))
    context.setPositions(positions)
    return context


def energies(system, positions):
    """Non-bonded, angles and torsions, in kJ/mol."""
    context = context_of(system, positions)
    return [context.getState(getEnergy=True, groups={group}).getPotentialEnergy()._value for group in range(3)]


def constraints(system):
    found = map(system.getConstraintParameters, range(system.getNumConstraints()))
    return sorted((*sorted(atoms), round(length._value, 9)) for *atoms, length in found)


def test_gromacs_and_openmm_agree(exported):
    topology, system, positions = box(exported)
    top = exported / "gromacs" / "topol.top"
    top.write_text(re.sub(r"(?m)^(M0\d) 1$", rf"\1 {EACH}", top.read_text()))
    other = app.GromacsTopFile(str(top), unitCellDimensions=topology.getUnitCellDimensions()).createSystem(**METHOD)
    assert energies(other, positions) == pytest.approx(energies(system, positions), rel=1e-7)
    assert constraints(other) == constraints(system) and len(constraints(system)) == topology.getNumBonds() == 15 * EACH
    assert [other.getParticleMass(i) for i in range(20)] == [system.getParticleMass(i) for i in range(20)]


def test_cassandra_and_openmm_agree(exported, cassandra):
    topology, system, positions = box(exported)
    folder = exported / "cassandra"
    rows = [
        f"{a.element.symbol} {x} {y} {z}" for a, (x, y, z) in zip(topology.atoms(), positions._value * 10, strict=True)
    ]
    (folder / "box.xyz").write_text("\n".join([str(len(rows)), "", *rows, ""]))
    # Cassandra insists on a library for each fragment, although no move here draws from them.
    libraries = ["CCFHH", "CCFFH", "CCHHH", "CCOHH", "OCH"]
    for name in libraries:
        (folder / name).write_text("1\n300.0 0.0\n" + "".join(f"{element} 0 0 0\n" for element in name))
    sections = {
        "Fragment_Files": "\n".join(f"{name} {number}" for number, name in enumerate(libraries, 1)),
        "Run_Name": "box",
        "Sim_Type": "nvt",
        "Nbr_Species": 2,
        "VDW_Style": f"lj cut {CUTOFF}",
        "Charge_Style": f"coul ewald {CUTOFF} 1e-7",
        "Seed_Info": "1 2",
        "Rcutoff_Low": 0.5,
        "Molecule_Files": f"M01.mcf {EACH}\nM02.mcf {EACH}",
        "Box_Info": f"1\ncubic\n{EDGE}",
        "Temperature_Info": 300.0,
        "Move_Probability_Info": "\n# Prob_Translation\n1.0\n0.1 0.1\n\n# Done_Probability_Info",
        "Start_Type": f"read_config {EACH} {EACH} box.xyz",
        "Run_Type": "production 100",
        "Simulation_Length_Info": "units steps\nprop_freq 1\ncoord_freq 1\nrun 1",
        "Property_Info 1": "energy_total",
    }
    (folder / "box.inp").write_text("".join(f"# {name}\n{text}\n\n" for name, text in sections.items()) + "END\n")
    subprocess.run([cassandra, "box.inp"], cwd=folder, check=True, capture_output=True)
    log = (folder / "box.log").read_text()
    names = "Total system", "Bond angle", "Dihedral angle"
    total, angles, torsions = (float(re.search(rf"{name} energy +(\S+)", log)[1]) for name in names)
    expected = energies(system, positions)
    assert min(map(abs, expected)) > 50
    assert [total - angles - torsions, angles, torsions] == pytest.approx(expected, rel=2e-5, abs=0.01)


def test_the_command_writes_one_program_and_overwrites_nothing(db, cli, tmp_path):
    arguments = "force-field", "export", tmp_path / "out", "R32", "--model", "AT-6b:published", "--program", "gromacs"
    assert "published" in cli(db, *arguments).stdout
    assert "2 C_C1 1 M01 C2 2 0.405467 12.011" in (tmp_path / "out" / "gromacs" / "M01.itp").read_text()
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["gromacs", "molecules.csv"]
    with pytest.raises(TielineError, match="not an empty folder"):
        db.export_force_field(tmp_path / "out", "R32", model="AT-6b:published")
    with pytest.raises(TielineError, match="matches no type"):
        db.export_force_field(tmp_path / "other", "ethanol", model="AT-6b:published")
    assert not (tmp_path / "other").exists()
