"""Synthetic energy sets from a formula, and small potentials. Units are eV, Å and e."""

import numpy as np
from scipy.spatial.transform import Rotation

from tieline.models.potential.ensemble import fit_ensemble
from tieline.models.potential.fitting import Recipe, Task
from tieline.models.potential.loss import Example
from tieline.models.potential.network import initial_weights

UNITS = {"R": "positions:angstrom", "E": "energy:eV", "F": "forces:eV/angstrom", "D": "dipole:e*angstrom"}
QUICK = {"epochs": 2, "modules": 1, "device": "cpu"}
# Atomic numbers, positions at rest and charges.
WATER = [8, 1, 1], [[0, 0, 0], [0.757, 0.586, 0], [-0.757, 0.586, 0]], [-0.66, 0.33, 0.33]
FLUORIDE = [9, 1], [[0, 0, 0], [0.917, 0, 0]], [-0.4, 0.4]
STIFFNESS = 40.0


def spring_set(molecule=WATER, count=60, seed=0, spread=0.04, zero=-10.0):
    """Arrays by PhysNet's names, for atoms of fixed charge with a spring between each pair."""
    numbers, rest, charges = map(np.array, molecule)
    random = np.random.default_rng(seed)
    turns = Rotation.random(count, random_state=seed).as_matrix()
    positions = (rest + random.normal(0, spread, (count, *rest.shape))) @ turns
    vectors, eye = positions[:, :, None] - positions[:, None], np.eye(len(rest))
    lengths = np.linalg.norm(vectors, axis=-1)
    stretches = lengths - np.linalg.norm(rest[:, None] - rest, axis=-1)
    return {
        "Z": np.tile(numbers, (count, 1)),
        "R": positions,
        "E": zero + STIFFNESS / 4 * (stretches**2).sum((1, 2)),
        "F": -STIFFNESS * (vectors * (stretches / (lengths + eye))[..., None]).sum(2),
        "D": charges @ positions,
    }


def examples_of(arrays):
    return [Example(z, r, 0.0, *rest) for z, r, *rest in zip(*(arrays[name] for name in "ZREFD"), strict=True)]


def load_set(db, arrays, name="synthetic.npz", **options):
    path = db.location.home.parent / name
    np.savez(path, **arrays)
    return db.ingest(path, **{"map": UNITS} | options)


def tiny_potential(db, **options):
    """Version 1, for water. Two epochs leave it far from accurate."""
    load_set(db, spring_set())
    return db.train("potential", **QUICK | options)


def untrained_arrays(numbers, modules=2):
    """A model file with random weights, for these atoms."""
    numbers, random = np.array(numbers), np.random.default_rng(0)
    examples = [Example(numbers, random.normal(0, 2, (len(numbers), 3)), 0.0, 0.0, None, None) for _ in range(4)]
    task = Task(np.unique(numbers), examples[:3], np.zeros(3, int), Recipe(0, modules, 1, 0))
    return fit_ensemble(initial_weights(len(task.elements), modules, 0), task, examples[3:], [0])
