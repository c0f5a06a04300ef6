"""Charge models in other programs' files."""

import re
from pathlib import Path

import numpy as np
from rdkit import Chem, rdBase
from scipy.constants import angstrom

from tieline.errors import TielineError
from tieline.extras import require_extra
from tieline.models.charges.distributed import ChargeModel
from tieline.models.charges.frames import Stars

_STRUCTURE_READERS = {
    ".xyz": Chem.MolFromXYZBlock,
    ".pdb": lambda text: Chem.MolFromPDBBlock(text, sanitize=False, removeHs=False),
    ".mol2": lambda text: Chem.MolFromMol2Block(text, sanitize=False, removeHs=False, cleanupSubstructures=False),
    ".mol": lambda text: Chem.MolFromMolBlock(text, sanitize=False, removeHs=False),
    ".sdf": lambda text: Chem.MolFromMolBlock(text, sanitize=False, removeHs=False),
}


def onto_file(model: ChargeModel, path: Path) -> ChargeModel:
    """The model in the atom order and geometry of a file that holds the molecule alone, with its hydrogens."""
    if path.suffix.lower() not in _STRUCTURE_READERS:
        raise TielineError(f"the file of atoms must end in one of {', '.join(_STRUCTURE_READERS)}")
    with rdBase.BlockLogs():
        molecule = _STRUCTURE_READERS[path.suffix.lower()](path.read_text("utf-8-sig", "replace"))
    if molecule is None or not molecule.GetNumConformers():
        hint = ". A mol2 file needs Sybyl's atom types" * (path.suffix.lower() == ".mol2")
        raise TielineError(f"{path.name} cannot be read as atoms with elements and coordinates{hint}")
    elements = [atom.GetSymbol() for atom in molecule.GetAtoms()]
    return model.onto(elements, molecule.GetConformer().GetPositions() * angstrom)


def text_of(model: ChargeModel, suffix: str, residue: str) -> str:
    if suffix == ".dcm":
        return charmm_text(model, residue)
    if suffix == ".xyz":
        return xyz_text(model)
    if suffix != ".xml":
        raise TielineError("the file must end in .xml (an OpenMM System), .dcm (CHARMM) or .xyz")
    require_extra("simulation", "an OpenMM file")
    from openmm import XmlSerializer

    from tieline.models.charges.virtual_sites import bare_system

    return XmlSerializer.serialize(bare_system(model))


def charmm_text(model: ChargeModel, residue: str) -> str:
    """For CHARMM's DCM module. Each atom is the first of a frame of its own, so the charges follow any motion alike.

    In such a "BO" frame, z runs from the second atom to the first, y is z × (third - second), and x is z × y.
    """
    if not re.fullmatch(r"[A-Za-z0-9]{1,6}", residue):
        raise TielineError("a residue's name has 1 to 6 letters or digits")
    stars = Stars(model.elements, model.bonds, model.positions_m)
    lines = ["1 0   ! residue types, and those with moving charges", "", f"{residue.upper()}   ! residue"]
    lines.append(f"{len(model.elements)}   ! frames")
    for atom, element in enumerate(model.elements):
        sites = np.flatnonzero(model.frames[:, 0] == atom)
        a, b, c = model.frames[sites[0]] if len(sites) else stars.frame(atom)
        lines.append(f"{a + 1} {b + 1} {0 if c == b else c + 1} BO")
        lines.append(f"{len(sites)} 0   ! charges and polarizable sites of {element}{atom + 1}")
        for (x, y, z), charge in zip(model.offsets_m[sites] / angstrom, model.charges_e[sites], strict=True):
            lines.append("".join(f"{number + 0.0:17.10f}" for number in (-y, z, x, charge)))
        lines += ["0 0", "0 0"]
    return "\n".join(lines) + "\n\n"


def xyz_text(model: ChargeModel) -> str:
    """The atoms and then the charges, which is also the order of the particles of the OpenMM System."""
    labels = [*model.elements, *"X" * len(model.frames)]
    charges = np.pad(model.charges_e, (len(model.elements), 0))
    rows = np.column_stack([np.vstack([model.positions_m, model.sites_m()]) / angstrom, charges])
    lines = [f"{label:2}" + "".join(f"{x:17.10f}" for x in row) for label, row in zip(labels, rows, strict=True)]
    return "\n".join([str(len(lines)), "Properties=species:S:1:pos:R:3:initial_charges:R:1", *lines, ""])
