"""The energy that OpenMM is given, against sums written out here."""

import numpy as np
import pytest
from observable_samples import WATER_GRO, WATER_TOP, water_topology

from tieline.errors import TielineError

openmm = pytest.importorskip("openmm")

from tieline.models.observables.alchemy import STATES, measure  # noqa: E402
from tieline.models.observables.solute import read_solute  # noqa: E402
from tieline.models.observables.system import (  # noqa: E402
    EnergyFunction,
    Network,
    Site,
    build_system,
    starting_positions,
)

WATERS = 222


def placed(energy):
    positions, edge = starting_positions(energy, WATERS, np.random.default_rng(0))
    return context_of(build_system(energy, WATERS, False), positions, edge), positions, edge


def context_of(system, positions, edge=2.0):
    context = openmm.Context(system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatformByName("Reference"))
    context.setPeriodicBoxVectors(*np.eye(3) * edge)
    context.setPositions(positions)
    context.computeVirtualSites()
    return context


def energy_at(context, **parameters):
    for name, value in parameters.items():
        context.setParameter(name, value)
    return context.getState(energy=True).getPotentialEnergy()._value


@pytest.fixture(scope="module")
def solute(tmp_path_factory):
    return read_solute(water_topology(tmp_path_factory.mktemp("solute")))


@pytest.mark.parametrize("scale", [1, 1.2])
def test_the_van_der_waals_leg_spans_lennard_jones_with_its_tail(solute, scale):
    context, positions, edge = placed(EnergyFunction(solute))
    apart = positions[:3, None] - positions[3::3]
    r = np.linalg.norm(apart - edge * np.rint(apart / edge), axis=2)
    sigma, epsilon = (scale * np.c_[[0.1, 0.3, 0.1]] + 0.315075) / 2, np.sqrt(np.c_[[0.05, 0.6, 0.05]] * 0.635968)
    far = np.geomspace(0.9, 200, 20_000)

    def pair(r):
        return 4 * epsilon * ((sigma / r) ** 12 - (sigma / r) ** 6)

    expected = (pair(r) * (r < 0.9)).sum() + WATERS / edge**3 * np.trapz(4 * np.pi * far**2 * pair(far), far).sum()
    assert energy_at(context, vdw=1, scale=scale) - energy_at(context, vdw=0) == pytest.approx(expected, abs=1e-4)


def test_a_sample_holds_the_energy_in_every_state(solute):
    context, *_ = placed(EnergyFunction(solute))
    for name, own in (("charge", 0.3), ("vdw", 0.47), ("scale", 1.05)):
        there = energy_at(context, **{name: own})
        slope, first, *_ = measure(context, name, STATES[name])
        assert slope == pytest.approx((energy_at(context, **{name: own + 1e-5}) - there) / 1e-5, abs=0.01)
        assert first == pytest.approx(energy_at(context, **{name: STATES[name][0]}) - there, abs=1e-5)


def test_sites_on_the_atoms_give_the_energy_of_point_charges(solute):
    frames = ([0, 1, 1], [1, 0, 2], [2, 1, 1])
    sites = tuple(Site(charge, frame, [0, 0, 0]) for charge, frame in zip((0.2, -0.4, 0.2), frames, strict=True))
    plain, distributed = (placed(EnergyFunction(solute, given))[0] for given in ((), sites))
    for charge in (0, 1):
        assert energy_at(distributed, charge=charge) == pytest.approx(energy_at(plain, charge=charge), abs=0.02)
    assert abs(energy_at(plain, charge=1) - energy_at(plain, charge=0)) > 1


@pytest.mark.parametrize("ending", ["prmtop", "top"])
def test_the_uncoupled_solute_has_its_energy_in_the_gas_so_the_cycle_closes(shared, ending):
    solute = read_solute(shared / f"simulation/halobenzenes/freesolv/4-chlorophenol.{ending}")
    context, positions, _ = placed(EnergyFunction(solute))
    moved = positions.copy()
    moved[:13] += np.random.default_rng(1).normal(0.3, 0.004, (13, 3))
    before = energy_at(context, charge=0, vdw=0)
    context.setPositions(moved)
    gas = [energy_at(context_of(solute.flexible, atoms[:13])) for atoms in (positions, moved)]
    assert energy_at(context) - before == pytest.approx(gas[1] - gas[0], abs=1e-4)
    with pytest.raises(TielineError, match=r"not those of Oc1ccccc1Cl"):
        solute.as_molecule("Oc1ccccc1Cl")


def test_forces_with_the_networks_charges_are_the_slope_of_the_energy(solute):
    from potential_samples import untrained_arrays

    from tieline.models.potential.evaluation import Potential

    network = Network("untrained", Potential(untrained_arrays([8, 1, 1])).of(solute.numbers, charge=0))
    context, positions, _ = placed(EnergyFunction(solute, network=network))
    assert abs(energy_at(context, charge=0) - energy_at(context, charge=0.7)) > 0.01
    forces = context.getState(forces=True).getForces(asNumpy=True)._value
    nearest = 3 + np.linalg.norm(positions[3:] - positions[0], axis=1).argmin()
    for atom in (0, 1, nearest):
        step, energies = np.zeros_like(positions), []
        step[atom] = [1e-4, 0.5e-4, -0.7e-4]
        for sign in (-1, 1):
            context.setPositions(positions + sign * step)
            energies.append(energy_at(context))
        assert (forces * step).sum() == pytest.approx((energies[0] - energies[1]) / 2, rel=2e-3, abs=2e-4)


@pytest.mark.parametrize(
    ("top", "gro", "message"),
    [
        (WATER_TOP.replace("-0.4", "0.6"), WATER_GRO, r"charge of \+1.00 e"),
        (WATER_TOP.replace("1 2 yes", "1 3 yes"), WATER_GRO, "only Amber's functional form"),
        (WATER_TOP.replace("synthetic\n[ molecules ]\nMOL 1", "box\n[ molecules ]\nMOL 99"), WATER_GRO, "solute alone"),
        (WATER_TOP, WATER_GRO.replace("-0.076", "-0.976"), "does not hold the atoms"),
        ("nonsense", WATER_GRO, "cannot be read"),
    ],
    ids=["ion", "geometric", "box", "coordinates", "nonsense"],
)
def test_topologies_that_would_give_a_wrong_answer_are_refused(write, top, gro, message):
    with pytest.raises(TielineError, match=message):
        read_solute(write(top, "a.top"), write(gro, "b.gro"))
