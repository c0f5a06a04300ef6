"""A charge model in OpenMM, as massless particles that follow their frames."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import openmm
from rdkit import Chem
from scipy.constants import nano

from tieline.errors import TielineError
from tieline.models.charges.distributed import ChargeModel

_PER_PARTICLE = ("CustomNonbondedForce", "CustomGBForce", "GBSAOBCForce", "AmoebaMultipoleForce", "DrudeForce")


def virtual_site(frame: Sequence[int], offset_m: Sequence[float]) -> Any:
    """`frame` holds particle indices."""
    a, b, c = map(int, frame)
    offset = openmm.Vec3(*(float(length) / nano for length in offset_m))
    if c == b:
        return openmm.LocalCoordinatesSite([a, b], [1, 0], [1, -1], [0, 0], offset)
    return openmm.LocalCoordinatesSite([a, b, c], [1, 0, 0], [1, -1, 0], [0, -1, 1], offset)


def add_to_system(system: Any, model: ChargeModel, atoms: Sequence[int] | None = None) -> list[int]:
    """Append the charges to a System in place of the molecule's own, and return their particle indices.

    `atoms` are the molecule's particles in the model's order, by default the first ones. The charges act only on
    other molecules. Every pair within the molecule becomes an exception that keeps the energy it had, since torsions
    are fitted together with the force field's own charges.
    """
    particles = np.arange(len(model.elements)) if atoms is None else np.array(atoms)
    if not len(set(particles)) == len(model.elements) or particles.max() >= system.getNumParticles():
        raise TielineError(f"the charge model needs {len(model.elements)} distinct particles of the system")
    forces = [force for force in system.getForces() if isinstance(force, openmm.NonbondedForce)]
    if len(forces) != 1 or any(type(force).__name__ in _PER_PARTICLE for force in system.getForces()):
        raise TielineError("distributed charges need a system whose only nonbonded force is one NonbondedForce")
    (force,) = forces
    own = {int(i): [q.value_in_unit_system(openmm.unit.md_unit_system) for q in force.getParticleParameters(i)]
           for i in particles}  # fmt: skip
    excepted = {frozenset(force.getExceptionParameters(index)[:2]) for index in range(force.getNumExceptions())}
    for (i, (q_i, sigma_i, epsilon_i)), (j, (q_j, sigma_j, epsilon_j)) in combinations(own.items(), 2):
        if {i, j} not in excepted:
            force.addException(i, j, q_i * q_j, (sigma_i + sigma_j) / 2, (epsilon_i * epsilon_j) ** 0.5)
    for atom, (_, sigma, epsilon) in own.items():
        force.setParticleParameters(atom, 0, sigma, epsilon)
    sites: list[int] = []
    for frame, offset, charge in zip(particles[model.frames], model.offsets_m, model.charges_e, strict=True):
        site = system.addParticle(0)
        system.setVirtualSite(site, virtual_site(frame, offset))
        force.addParticle(charge, 1, 0)
        for other in (*own, *sites):
            force.addException(other, site, 0, 1, 0)
        sites.append(site)
    return sites


def bare_system(model: ChargeModel) -> Any:
    """The atoms with their masses, then the charges. It has no bonded or Lennard-Jones terms."""
    system, force = openmm.System(), openmm.NonbondedForce()
    for element in model.elements:
        system.addParticle(Chem.GetPeriodicTable().GetAtomicWeight(element))
        force.addParticle(0, 1, 0)
    system.addForce(force)
    add_to_system(system, model)
    return system
