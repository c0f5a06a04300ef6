import csv
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem import rdForceFieldHelpers, rdMolTransforms
from scipy.integrate import quad
from scipy.spatial.distance import cdist

from tieline import extras
from tieline.chem.atom_types import with_hydrogens
from tieline.errors import TielineError
from tieline.etl.gibbs.plans import parameters_of
from tieline.models.gibbs import resp
from tieline.models.gibbs.species import bond_directions, connectivity_file, fragment_library, fragments
from tieline.models.gibbs.topology import KJ_MOL_PER_K, AtomType, Term, published_charges, topology_of

ANY = {"X": AtomType("*", 3.0, 30.0)}


def uncharged(smiles):
    return topology_of(smiles, ANY, [0.0] * with_hydrogens(smiles).GetNumAtoms())


def described(text):
    """The terms of a connectivity file, whatever the order of its atoms and the form of its torsions."""
    parts = {name: [line.split() for line in body.splitlines() if re.match(r"\d+ +\S", line)]
             for name, body in re.findall(r"^# (\w+)\n([^#]*)", text, re.MULTILINE)}  # fmt: skip
    atoms = {row[0]: (row[2], round(float(row[4]), 7)) for row in parts["Atom_Info"]}
    found = [((atoms[row[0]],), [float(row[i]) for i in (3, 6, 7)]) for row in parts["Atom_Info"]]
    phi = np.radians([0, 40, 100, 180])
    for name, size in ("Bond_Info", 2), ("Angle_Info", 3), ("Dihedral_Info", 4):
        for _, *row in parts[name]:
            path, values = tuple(atoms[i] for i in row[:size]), [float(value) for value in row[size + 1 :]]
            if row[size] == "CHARMM":
                values = values[0] * (1 + np.cos(values[1] * phi - np.radians(values[2])))
            elif row[size] == "OPLS":
                values = np.dot(values, [phi * 0 + 1, 1 + np.cos(phi), 1 - np.cos(2 * phi), 1 + np.cos(3 * phi)])
            found.append((min(path, path[::-1]), list(values)))
    return sorted(found)


def test_the_molecules_are_those_of_the_papers_simulations(shared, db):
    folder = shared / "simulation" / "hfc_forcefield"
    types = parameters_of(db.store, "AT-6b:published", []).types
    molecules = list(csv.DictReader((folder / "molecules.csv").read_text().splitlines()))
    assert len(molecules) == 13
    for row in molecules:
        ours = described(connectivity_file(topology_of(row["smiles"], types, published_charges(row["smiles"]))))
        theirs = described((folder / "mcf" / "AT-6b" / f"{row['molecule']}.mcf").read_text())
        assert [path for path, _ in ours] == [path for path, _ in theirs]
        for (path, mine), (_, published) in zip(ours, theirs, strict=True):
            assert mine == pytest.approx(published, rel=2e-5, abs=1e-9), (row["molecule"], path)


@settings(max_examples=15)
@given(st.lists(st.sampled_from(["C", "C(F)", "C(F)(F)", "C(C)", "C(Cl)", "CO", "CN"]), min_size=1, max_size=4))
def test_any_chain_has_each_term_once_and_fragments_that_form_a_tree(links):
    smiles = Chem.CanonSmiles("".join(links))
    topology, steps = uncharged(smiles), Chem.GetDistanceMatrix(with_hydrogens(smiles))
    for terms, apart in (topology.bonds, 1), (topology.angles, 2), (topology.torsions, 3):
        ends = sorted(sorted((term.atoms[0], term.atoms[-1])) for term in terms)
        assert ends == np.argwhere(np.triu(steps) == apart).tolist()
    assert all(0.9 < bond.values[0] < 1.9 for bond in topology.bonds)
    assert all(1e4 < angle.values[0] < 8e4 and 100 < angle.values[1] < 120 for angle in topology.angles)
    pieces = fragments(topology)
    shared_bonds = Counter(frozenset((centre, other)) for centre, *others in pieces for other in others)
    assert len(shared_bonds) == len(topology.bonds) and sum(n == 2 for n in shared_bonds.values()) == len(pieces) - 1


def test_terms_beyond_the_table_have_the_energy_that_mmff_gives_them():
    topology, molecule = uncharged("OCCCl"), with_hydrogens("OCCCl")
    conformer = Chem.Conformer(molecule.GetNumAtoms())
    conformer.SetPositions(np.array([atom.position for atom in topology.atoms]))
    molecule.AddConformer(conformer)

    def mmff(kept):
        properties = rdForceFieldHelpers.MMFFGetMoleculeProperties(molecule)
        for name in "Bond", "Angle", "StretchBend", "Oop", "Torsion", "VdW", "Ele":
            getattr(properties, f"SetMMFF{name}Term")(name == kept)
        return 4.184 * rdForceFieldHelpers.MMFFGetMoleculeForceField(molecule, properties).CalcEnergy()

    bending = twisting = 0
    for atoms, (stiffness, rest) in topology.angles:
        bending += stiffness * np.radians(rdMolTransforms.GetAngleDeg(conformer, *atoms) - rest) ** 2
    for atoms, values in topology.torsions:
        phi = rdMolTransforms.GetDihedralRad(conformer, *atoms)
        twisting += np.dot(values, [1, 1 + np.cos(phi), 1 - np.cos(2 * phi), 1 + np.cos(3 * phi)])
    assert twisting == pytest.approx(mmff("Torsion"), abs=1e-3)
    assert bending * KJ_MOL_PER_K == pytest.approx(mmff("Angle"), rel=0.06)  # MMFF has a cubic term too.


@pytest.mark.parametrize(
    ("smiles", "fault"),
    [
        ("C1CC1", "has a ring"),
        ("C=C(F)C(F)(F)F", "has a multiple bond"),
        ("C[NH3+]", "not one neutral molecule"),
        ("Cl", "has 2 atoms"),
        ("FS(F)(F)(F)(F)F", "over four bonds"),
        ("C[Se]C", "neither GAFF's table nor MMFF94"),
    ],
)
def test_a_molecule_without_bonded_terms_is_refused(smiles, fault):
    with pytest.raises(TielineError, match=fault):
        uncharged(smiles)


def test_charges_must_be_neutral_and_rounding_is_spread():
    with pytest.raises(TielineError, match=r"add up to 0\.200 e"):
        topology_of("O", ANY, [-0.6, 0.4, 0.4])
    charges = [atom.charge for atom in topology_of("O", ANY, [-0.8, 0.401, 0.401]).atoms]
    assert abs(sum(charges)) < 1e-9 and charges[1] == charges[2]


def test_a_library_has_the_boltzmann_distribution_of_its_angle():
    stiffness, rest, temperature = 2000.0, 140.0, 300.0  # Soft and wide, so that the sine in the measure matters.
    vectors = bond_directions(np.eye(3)[:2], [Term((0, 1), (stiffness, rest))], temperature)
    angles = np.arccos((vectors[:, 0] * vectors[:, 1]).sum(axis=1))

    def moment(power):
        return quad(lambda x: x**power * np.sin(x) * np.exp(-stiffness * (x - np.radians(rest)) ** 2 / 300), 0, np.pi)[
            0
        ]

    mean = moment(1) / moment(0)
    assert np.radians(rest) - mean > 0.07
    assert angles.mean() == pytest.approx(mean, abs=0.015)
    assert angles.std() == pytest.approx(np.sqrt(moment(2) / moment(0) - mean**2), rel=0.04)


def test_a_library_keeps_bond_lengths_and_handedness():
    for smiles in "C[C@H](F)Cl", "C[C@@H](F)Cl":
        topology = uncharged(smiles)
        piece = next(piece for piece in fragments(topology) if piece[0] == 1)
        lines = [line.split() for line in fragment_library(topology, piece, 300.0).splitlines()]
        shapes = np.array([line[1:] for line in lines if len(line) == 4], float).reshape(int(lines[0][0]), 5, 3)
        lengths = {sum(bond.atoms) - 1: bond.values[0] for bond in topology.bonds if 1 in bond.atoms}
        assert np.abs(np.linalg.norm(shapes[:, 1:], axis=2) - [lengths[i] for i in piece[1:]]).max() < 1e-4
        start = np.array([topology.atoms[i].position for i in piece])
        assert (np.linalg.det(shapes[:, 1:4]) * np.linalg.det(start[1:4] - start[0]) > 0).all()


def test_the_restrained_fit_recovers_point_charges():
    topology = uncharged("CO")
    elements, positions = [atom.element for atom in topology.atoms], np.array([a.position for a in topology.atoms])
    true = np.array([0.15, -0.65, 0.03, 0.03, 0.03, 0.41])
    inverse = 0.529177 / cdist(resp.shell_points(elements, positions * 1e-10) * 1e10, positions)
    free, held = (resp.restrained_fit(inverse, inverse @ true, list("COHHHh"), np.full(6, on)) for on in (False, True))
    assert free == pytest.approx(true, abs=1e-9)
    assert abs(held.sum()) < 1e-12 and np.abs(held).sum() < np.abs(true).sum()


@pytest.mark.skipif(not extras.find_spec("pyscf"), reason="the quantum extra is not installed")
def test_computed_charges_are_near_the_papers():
    ours, theirs = np.array([resp.resp_charges("CF"), published_charges("CF")])
    positions = np.array([atom.position for atom in uncharged("CF").atoms])
    assert ours == pytest.approx(theirs, abs=0.12)  # The buried carbon's is barely determined.
    assert np.linalg.norm(ours @ positions) == pytest.approx(np.linalg.norm(theirs @ positions), rel=0.06)
