"""A force field for some molecules, as the files of Cassandra, GROMACS and OpenMM.

Bonds are rigid in all three, as they were in the calibration. Each molecule is one residue with a name of its own.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from xml.etree import ElementTree

from tieline.chem.atom_types import own_types, with_hydrogens
from tieline.models.gibbs.species import connectivity_file
from tieline.models.gibbs.topology import COULOMB_14, KJ_MOL_PER_K, LJ_14, Term, Topology

Molecules = Mapping[str, Topology]
"""By residue name, of three characters."""

_NM = 0.1


def _atom_names(topology: Topology) -> list[str]:
    return [f"{atom.element}{number}" for number, atom in enumerate(topology.atoms, 1)]


def _pdb(residue: str, topology: Topology) -> str:
    lines = [
        f"HETATM{number:5d} {name:<4} {residue} A   1    {''.join(f'{x:8.3f}' for x in atom.position)}"
        f"  1.00  0.00          {atom.element:>2}"
        for number, (name, atom) in enumerate(zip(_atom_names(topology), topology.atoms, strict=True), 1)
    ]
    for index in range(len(topology.atoms)):
        bonded = [sum(bond.atoms) - index for bond in topology.bonds if index in bond.atoms]
        lines.append("CONECT" + "".join(f"{other + 1:5d}" for other in (index, *bonded)))
    return "\n".join((*lines, "END\n"))


def _harmonic(angle: Term) -> tuple[float, float]:
    """The angle in degrees, and k in kJ/mol/rad2 for the form with a factor of one half."""
    return angle.values[1], 2 * angle.values[0] * KJ_MOL_PER_K


def ryckaert_bellemans(torsion: Term) -> tuple[float, ...]:
    """The coefficients of the powers of cos(phi - 180 degrees)."""
    c0, c1, c2, c3 = torsion.values
    return c0 + c1 + 2 * c2 + c3, 3 * c3 - c1, -2 * c2, -4 * c3, 0, 0


def _number(value: object) -> str:
    return f"{value + 0.0:.10g}" if isinstance(value, float) else str(value)


def cassandra_files(molecules: Molecules) -> dict[str, str]:
    types = list(dict.fromkeys(atom.type for topology in molecules.values() for atom in topology.atoms))
    return {f"{residue}.mcf": connectivity_file(topology, types) for residue, topology in molecules.items()}


def _directive(title: str, rows: Iterable[Iterable[object]]) -> str:
    return f"[ {title} ]\n" + "".join(" ".join(map(_number, row)) + "\n" for row in rows) + "\n"


def _molecule_type(residue: str, topology: Topology) -> str:
    def numbers(atoms: Iterable[int]) -> list[int]:
        return [index + 1 for index in atoms]

    atoms = enumerate(zip(_atom_names(topology), topology.atoms, strict=True), 1)
    directives: dict[str, list[tuple[object, ...]]] = {
        "moleculetype": [(residue, 3)],
        "atoms": [(n, f"{a.element}_{a.type}", 1, residue, name, n, a.charge, a.mass) for n, (name, a) in atoms],
        "constraints": [(*numbers(bond.atoms), 1, bond.values[0] * _NM) for bond in topology.bonds],
        "pairs": [(*numbers(torsion.atoms[::3]), 1) for torsion in topology.torsions],
        "angles": [(*numbers(angle.atoms), 1, *_harmonic(angle)) for angle in topology.angles],
        "dihedrals": [(*numbers(torsion.atoms), 3, *ryckaert_bellemans(torsion)) for torsion in topology.torsions],
    }
    return f"; {topology.smiles}\n" + "".join(_directive(title, rows) for title, rows in directives.items() if rows)


def gromacs_files(molecules: Molecules) -> dict[str, str]:
    types = {
        (f"{atom.element}_{atom.type}", atom.mass, 0.0, "A", atom.sigma * _NM, atom.epsilon * KJ_MOL_PER_K): None
        for topology in molecules.values()
        for atom in topology.atoms
    }
    shared = _directive("defaults", [(1, 2, "yes", LJ_14, COULOMB_14)]) + _directive("atomtypes", types)
    includes = "".join(f'#include "{name}.itp"\n' for name in ("forcefield", *molecules))
    system = _directive("system", [molecules]) + _directive("molecules", [(residue, 1) for residue in molecules])
    return {
        "forcefield.itp": shared,
        **{f"{residue}.itp": _molecule_type(residue, topology) for residue, topology in molecules.items()},
        "topol.top": f"{includes}\n{system}",
    }


def openmm_files(molecules: Molecules) -> dict[str, str]:
    def add(parent: ElementTree.Element, tag: str, **values: object) -> ElementTree.Element:
        return ElementTree.SubElement(parent, tag, {name: _number(value) for name, value in values.items()})

    root = ElementTree.Element("ForceField")
    parts = "AtomTypes", "Residues", "HarmonicAngleForce", "RBTorsionForce"
    types, residues, angles, torsions = (add(root, part) for part in parts)
    nonbonded = add(root, "NonbondedForce", coulomb14scale=COULOMB_14, lj14scale=LJ_14)
    for residue, topology in molecules.items():
        # OpenMM finds terms by type, and a scheme's types are too coarse for that.
        kinds = [f"{residue}-{kind}" for kind in own_types(with_hydrogens(topology.smiles))[0]]
        for kind, atom in dict(zip(kinds, topology.atoms, strict=True)).items():
            add(types, "Type", name=kind, element=atom.element, mass=atom.mass, **{"class": kind})
            sigma, epsilon = atom.sigma * _NM, atom.epsilon * KJ_MOL_PER_K
            add(nonbonded, "Atom", type=kind, charge=atom.charge, sigma=sigma, epsilon=epsilon)
        names, template = _atom_names(topology), add(residues, "Residue", name=residue)
        for name, kind in zip(names, kinds, strict=True):
            add(template, "Atom", name=name, type=kind)
        for (first, second), (length,) in topology.bonds:
            add(template, "Bond", atomName1=names[first], atomName2=names[second])
            add(template, "Constraint", atomName1=names[first], atomName2=names[second], distance=length * _NM)
        for path, term in {tuple(kinds[i] for i in t.atoms): t for t in topology.angles + topology.torsions}.items():
            where = {f"type{place}": kind for place, kind in enumerate(path, 1)}
            if len(path) == 3:
                rest, stiffness = _harmonic(term)
                add(angles, "Angle", **where, angle=math.radians(rest), k=stiffness)
            else:
                add(torsions, "Proper", **where, **{f"c{n}": c for n, c in enumerate(ryckaert_bellemans(term))})
    ElementTree.indent(root)
    return {"forcefield.xml": ElementTree.tostring(root, "unicode") + "\n"}


PROGRAMS: dict[str, Callable[[Molecules], dict[str, str]]] = {
    "cassandra": cassandra_files,
    "gromacs": gromacs_files,
    "openmm": openmm_files,
}


def program_files(program: str, molecules: Molecules) -> dict[str, str]:
    """With a PDB file of each molecule, from which to fill a box."""
    return PROGRAMS[program](molecules) | {f"{name}.pdb": _pdb(name, found) for name, found in molecules.items()}
