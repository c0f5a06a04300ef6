"""Synthetic cube files: known point charges, around nuclei that Gaussian clouds screen."""

from typing import NamedTuple

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdDistGeom, rdForceFieldHelpers
from scipy.spatial.distance import cdist
from scipy.special import erfc

from tieline.chem.geometry import find_bonds
from tieline.models.charges.distributed import ChargeModel
from tieline.models.charges.frames import Stars
from tieline.models.charges.symmetry import orbits_by_kind

BOHR, HARTREE = 0.529177211, 27.2113862  # Å and eV


class Planted(NamedTuple):
    """Lengths are in Å."""

    elements: list
    positions: np.ndarray
    sites: np.ndarray
    charges: np.ndarray

    def volts(self, points):
        return HARTREE * BOHR / cdist(points, self.sites) @ self.charges

    def potential(self, points):
        distances = cdist(points, self.positions) / BOHR
        return self.volts(points) / HARTREE + (erfc(distances / 0.9) / distances) @ numbers(self.elements)

    def density(self, points):
        return 0.3 * np.exp(-4 * cdist(points, self.positions)).sum(axis=1)


def numbers(elements):
    return [Chem.GetPeriodicTable().GetAtomicNumber(element) for element in elements]


_H2O = np.array([[0, 0, 0], [0.76, 0, 0.59], [-0.76, 0, 0.59]])
WATER = Planted(list("OHH"), _H2O, np.array([[0, 0, 0.2], *_H2O[1:] * 0.9]), np.array([-0.9, 0.45, 0.45]))
_HCL = np.array([[0, 0, 0], [0, 0, 1.28]])
HCL = Planted(["Cl", "H"], _HCL, np.array([[0, 0, -0.5], [0, 0, 0], [0, 0, 1.2]]), np.array([0.5, -0.85, 0.35]))
HYDROXIDE = Planted(list("OH"), _HCL * 0.75, _HCL * 0.75, np.array([-1.2, 0.2]))


def embedded(smiles, seed=1):
    """The RDKit molecule, its elements, and positions in Å."""
    molecule = Chem.AddHs(Chem.MolFromSmiles(smiles))
    rdDistGeom.EmbedMolecule(molecule, randomSeed=seed)
    rdForceFieldHelpers.MMFFOptimizeMolecule(molecule, maxIters=2000)
    return molecule, [atom.GetSymbol() for atom in molecule.GetAtoms()], molecule.GetConformer().GetPositions()


def cube(planted, field=None, title="values", steps=None, shape=(19, 18, 20), in_angstrom=False):
    steps = 0.45 * np.eye(3) if steps is None else np.array(steps)
    origin = planted.positions.mean(axis=0) - (np.array(shape) - 1.3) / 2 @ steps
    points = np.array([origin + np.array(index) @ steps for index in np.ndindex(shape)])
    values, unit = (field or planted.potential)(points), 1 if in_angstrom else BOHR

    def line(whole, vector):
        return f"{whole:5d} " + " ".join(f"{x:11.6f}" for x in vector)

    lines = ["synthetic", title, line(len(planted.elements), origin / unit)]
    lines += [line(-size if in_angstrom else size, step / unit) for size, step in zip(shape, steps, strict=True)]
    lines += [line(z, [z, *at / unit]) for z, at in zip(numbers(planted.elements), planted.positions, strict=True)]
    lines += [" ".join(f"{value:12.5E}" for value in values[at : at + 6]) for at in range(0, len(values), 6)]
    return "\n".join(lines) + "\n"


def random_model(elements, positions):
    """With every shape of orbit, at random."""
    bonds, random = find_bonds(elements, positions), np.random.default_rng(0)
    orbits = [orbit for kind in orbits_by_kind([Stars(elements, bonds, positions)]) for orbit in kind]
    offsets = [orbit.local @ random.uniform(-3e-11, 3e-11, orbit.freedom) for orbit in orbits]
    charges = random.uniform(-1, 1, len(orbits)).repeat([orbit.size for orbit in orbits])
    frames = np.concatenate([orbit.frames for orbit in orbits])
    return ChargeModel(tuple(elements), bonds, positions, frames, np.concatenate(offsets), charges)
