"""Synthetic inputs for observables, whose right answers are known exactly."""

import numpy as np
from scipy.constants import gas_constant
from scipy.signal import lfilter

KT = gas_constant * 300 / 1e3
CHARGES_FIRST = [(0, 0), (0.3, 0), (0.6, 0), (1, 0), (1, 0.25), (1, 0.5), (1, 0.75), (1, 1)]

# Not a published model: weak charges keep the windows of a very short run overlapping.
WATER_TOP = """
[ defaults ]
1 2 yes 0.5 0.833333
[ atomtypes ]
ow ow 8 16.0 0.0 A 0.30 0.6
hw hw 1 1.008 0.0 A 0.10 0.05
[ moleculetype ]
MOL 3
[ atoms ]
1 hw 1 MOL H1 1 0.2 1.008
2 ow 1 MOL O1 2 -0.4 16.0
3 hw 1 MOL H2 3 0.2 1.008
[ bonds ]
1 2 1 0.096 460000
3 2 1 0.096 460000
[ angles ]
1 2 3 1 104.5 380
[ system ]
synthetic
[ molecules ]
MOL 1
"""
WATER_GRO = """synthetic
3
    1MOL     H1    1   0.076   0.059   0.000
    1MOL     O1    2   0.000   0.000   0.000
    1MOL     H2    3  -0.076   0.059   0.000
   3.0 3.0 3.0
"""


def water_topology(folder):
    (folder / "water.gro").write_text(WATER_GRO)
    (folder / "water.top").write_text(WATER_TOP)
    return folder / "water.top"


def noise(random, count, memory=0.0):
    """Unit Gaussians, each correlated with the one before by `memory`."""
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], random.normal(size=count + 200))[200:]


def spring_energy(x, state):
    """In kT. The first lambda pulls the spring and lifts it, and the second stiffens it."""
    coul, vdw = state
    return (1 + 3 * vdw) * x**2 / 2 + coul * (6 - 2 * x)


def spring_free_energy(state):
    coul, vdw = state
    return 6 * coul - 2 * coul**2 / (1 + 3 * vdw) + np.log(1 + 3 * vdw) / 2


def spring_samples(state, normal):
    coul, vdw = state
    return 2 * coul / (1 + 3 * vdw) + normal / np.sqrt(1 + 3 * vdw)


def write_dhdl(
    folder, states=CHARGES_FIRST, *, mirrored=False, neighbours=None, names=("coul", "vdw"), samples=300, own_energy=0
):
    """The spring at 300 K as GROMACS writes it. `mirrored` is the same path with each lambda as 1 - lambda."""
    folder.mkdir(parents=True, exist_ok=True)
    random, sign = np.random.default_rng(0), -1 if mirrored else 1

    def text(state):
        return ", ".join(f"{1 - value if mirrored else value:.4f}" for value in state)

    for k, state in enumerate(states):
        x = spring_samples(state, noise(random, samples))
        others = states if neighbours is None else states[max(k - neighbours, 0) : k + neighbours + 1]
        lambdas = zip(names, text(state).split(", "), strict=True)
        legends = [rf"dH/d\xl\f{{}} {name}-lambda = {value}" for name, value in lambdas]
        legends += [rf"\xD\f{{}}H \xl\f{{}} to ({text(other)})" for other in others] + ["pV (kJ/mol)"]
        columns = [sign * (own_energy + 6 - 2 * x), sign * 1.5 * x**2]
        columns += [spring_energy(x, s) - spring_energy(x, state) + own_energy * (s[0] - state[0]) for s in others]
        columns.append(0 * x + 0.3)
        header = [
            "# synthetic",
            '@    xaxis  label "Time (ps)"',
            r'@    yaxis  label "dH/d\xl\f{} and \xD\f{}H (kJ/mol [\xl\f{}]\S-1\N)"',
            rf'@ subtitle "T = 300 (K) \xl\f{{}} state {k}: ({names[0]}-lambda, {names[1]}-lambda) = ({text(state)})"',
            *(f'@ s{i} legend "{legend}"' for i, legend in enumerate(legends)),
        ]
        table = np.column_stack([np.arange(samples), np.column_stack(columns) * KT])
        np.savetxt(folder / f"dhdl.{k}.xvg", table, "%.5f", header="\n".join(header), comments="")
    return folder


def two_bands(step_fs=2.0, count=3000):
    """A dipole that swings equally far at 1000 and 3000 1/cm, about a constant."""
    phase = 2 * np.pi * 2.99792458e-5 * step_fs * np.arange(count)
    return np.column_stack([np.cos(1000 * phase), np.sin(3000 * phase), 0 * phase + 5])
