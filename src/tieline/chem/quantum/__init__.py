"""From a structure to its COSMO surface or its electrostatic potential, by quantum chemistry.

This module says what can be computed, and imports without the `quantum` extra. The others need it.
"""

from rdkit import Chem

from tieline.chem.sigma import AVERAGING
from tieline.chem.structure import parse_smiles
from tieline.errors import TielineError

LEVEL = "PySCF BP86/def2-SVPD//GFN2-xTB"
"""Any change to the calculation that moves its results needs a new name here, and new packaged profiles."""
PROFILE_METHOD = f"{LEVEL}, {AVERAGING}"
ELEMENTS = ("H", "He", "B", "C", "N", "O", "F", "Ne", "Si", "P", "S", "Cl", "Ar", "Br", "Kr", "I", "Xe")
MAX_HEAVY_ATOMS, MAX_ATOMS = 20, 40
LAST_WITHOUT_CORE_POTENTIAL = 36


def computable(smiles: str) -> Chem.Mol:
    """The molecule with its hydrogens. Raises TielineError with the reason if it is outside the limits."""
    molecule = Chem.AddHs(parse_smiles(smiles))
    atoms = list(molecule.GetAtoms())
    if len(atoms) > MAX_ATOMS or molecule.GetNumHeavyAtoms() > MAX_HEAVY_ATOMS:
        raise TielineError(f"the limit is {MAX_ATOMS} atoms, of which {MAX_HEAVY_ATOMS} may be other than hydrogen")
    if others := sorted({atom.GetSymbol() for atom in atoms} - set(ELEMENTS)):
        raise TielineError(f"it has {others[0]}, and the elements are limited to {', '.join(ELEMENTS)}")
    if Chem.GetFormalCharge(molecule) or len(Chem.GetMolFrags(molecule)) > 1:
        raise TielineError("only single neutral molecules are computed; load a file for an ion or a salt")
    # These are written with paired electrons, but their ground states are triplets.
    if any(atom.GetNumRadicalElectrons() for atom in atoms) or Chem.MolToSmiles(molecule) in ("O=O", "O=S", "S=S"):
        raise TielineError("it has unpaired electrons, and only closed shells are computed")
    stereo = Chem.FindPotentialStereo(molecule)
    centres = sum(item.type == Chem.StereoType.Atom_Tetrahedral for item in stereo)
    for item in stereo:
        # Mirror images give the same results, so a lone centre may stay open.
        matters = centres > 1 if item.type == Chem.StereoType.Atom_Tetrahedral else item.type.name == "Bond_Double"
        if matters and item.specified != Chem.StereoSpecified.Specified:
            raise TielineError("it has stereoisomers with different properties: give the SMILES of one")
    return molecule
