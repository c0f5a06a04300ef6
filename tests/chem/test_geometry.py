import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem import AllChem
from scipy.spatial.transform import Rotation

from tieline.chem.geometry import element_symbol, perceive
from tieline.errors import IdentityError

ALANINE = "C[C@H](N)C(=O)O"


def embedded(smiles):
    molecule = Chem.AddHs(Chem.MolFromSmiles(smiles))
    AllChem.EmbedMolecule(molecule, randomSeed=1)
    AllChem.MMFFOptimizeMolecule(molecule)
    elements = [atom.GetSymbol() for atom in molecule.GetAtoms()]
    return elements, molecule.GetConformer().GetPositions() * 1e-10, Chem.GetFormalCharge(molecule)


@pytest.mark.parametrize(
    "smiles",
    [
        ALANINE, "C[C@@H](N)C(=O)O", "F/C=C/C(F)(F)F", "F/C=C\\C(F)(F)F", "c1ccncc1", "CS(C)=O", "C[N+](=O)[O-]",
        "ICI", "FF", "[C-]#[O+]", "[Ar]", "[Cl-]", "CC(=O)[O-]", "C[P+](C)(C)C", "[NH3+]CC(=O)[O-]",
        "O=S(=O)([N-]S(=O)(=O)C(F)(F)F)C(F)(F)F",
    ],
)  # fmt: skip
def test_a_molecule_comes_back_from_its_geometry(smiles):
    assert perceive(*embedded(smiles)).smiles == Chem.CanonSmiles(smiles)


def test_hexafluorophosphate():
    positions = np.vstack([np.zeros(3), np.eye(3), -np.eye(3)]) * 1.64e-10
    assert perceive(["P"] + ["F"] * 6, positions, -1).smiles == "F[P-](F)(F)(F)(F)F"


@given(st.integers(0, 1000), st.booleans())
def test_only_a_mirror_changes_the_molecule(seed, mirrored):
    elements, positions, _ = embedded(ALANINE)
    order = np.random.default_rng(seed).permutation(len(elements))
    moved = Rotation.random(random_state=seed).apply(positions[order]) * (-1 if mirrored else 1) + 5e-10
    expected = ALANINE.replace("@", "@@") if mirrored else ALANINE
    assert perceive([elements[i] for i in order], moved).smiles == Chem.CanonSmiles(expected)


def test_doubtful_geometries_are_refused():
    elements, positions, _ = embedded("CCC")
    with pytest.raises(IdentityError, match="unpaired electron"):
        perceive(elements[:-1], positions[:-1])
    with pytest.raises(IdentityError, match="atoms 10 and 11 overlap"):
        perceive(elements, np.vstack([positions[:-1], positions[-2] + 1e-11]))
    with pytest.raises(IdentityError, match="not one ordinary molecule"):
        perceive(elements * 2, np.vstack([positions, positions + 1e-9]))
    # A hydrogen is missing from each end.
    keep = [0, 1, 2, 4, 5, 6, 7, 8, 9]
    with pytest.raises(IdentityError):
        perceive([elements[i] for i in keep], positions[keep])


def test_element_labels():
    assert {element_symbol(label) for label in ("cl", "CL1", "Cl", "17", "17.0")} == {"Cl"}
    with pytest.raises(IdentityError, match="not an element"):
        element_symbol("xx")
