"""The input files of one Gibbs-ensemble run.

A run is a chain of short stages. Stage 0 relaxes each box on its own. In the others the boxes exchange molecules and
volume. Each goes on from the checkpoint of the one before, so a run can be resumed or lengthened.
"""

import hashlib
import math
from dataclasses import dataclass
from typing import NamedTuple

from scipy.constants import Avogadro

from tieline.errors import TielineError
from tieline.models.gibbs.species import connectivity_file, fragment_library, fragments, sections
from tieline.models.gibbs.topology import Topology

SWEEPS_PER_STAGE = 250
SPECIES_FILE = "molecule.mcf"
_RELAXING_SWEEPS = 100
_EWALD_ACCURACY = 1e-3
# Cassandra stops if a box shrinks below twice its cut-off, so each starts with room to lose 40% of its volume.
_CUTOFF_PER_EDGE = 0.42
_MOST_MOLECULES = 5000


class Box(NamedTuple):
    molecules: int
    volume: float
    """In cubic angstrom."""


@dataclass(frozen=True)
class Job:
    topology: Topology
    temperature_k: float
    densities: tuple[float, float]
    """Of the liquid and the vapour at the start, in kg/m3."""
    least_molecules: tuple[int, int]
    """A box gets more if the cut-off needs the room."""
    cutoff: float
    """In the liquid, in angstrom. Tail corrections and an Ewald sum supply the rest."""
    seed: int

    def __post_init__(self) -> None:
        if not math.inf > self.densities[0] > self.densities[1] > 0 or not 0 < self.temperature_k < math.inf:
            raise TielineError("a run starts above 0 K, with a liquid that is denser than its vapour")
        if self.molecules > _MOST_MOLECULES:
            raise TielineError(f"a run can have {_MOST_MOLECULES} molecules, and this would need {self.molecules}")

    @property
    def boxes(self) -> tuple[Box, Box]:
        """The liquid and the vapour at the start."""
        liquid, vapor = map(self._box, self.least_molecules, self.densities)
        return liquid, vapor

    def _box(self, least: int, density: float) -> Box:
        each = self.topology.molar_mass * 1e27 / Avogadro / density
        count = max(least, math.ceil((self.cutoff / _CUTOFF_PER_EDGE) ** 3 / each))
        return Box(count, count * each)

    @property
    def molecules(self) -> int:
        """A sweep is this many moves."""
        return sum(box.molecules for box in self.boxes)

    @property
    def fingerprint(self) -> str:
        """Jobs that share it are the same run."""
        text = connectivity_file(self.topology) + stage_input(self, 0) + stage_input(self, 1)
        return hashlib.sha256(text.encode()).hexdigest()[:10]


def stage_name(stage: int) -> str:
    return f"stage{stage:04d}"


def species_files(job: Job) -> dict[str, str]:
    pieces = zip(_library_names(job), fragments(job.topology), strict=True)
    libraries = {name: fragment_library(job.topology, piece, job.temperature_k) for name, piece in pieces}
    return {SPECIES_FILE: connectivity_file(job.topology), **libraries}


def _library_names(job: Job) -> list[str]:
    return [f"fragment{number}.dat" for number in range(1, len(fragments(job.topology)) + 1)]


def stage_input(job: Job, stage: int) -> str:
    edges = [box.volume ** (1 / 3) for box in job.boxes]
    # A long cut-off in the vapour costs little, and spares the Ewald sum most of its wave vectors.
    cutoffs = job.cutoff, max(job.cutoff, 0.4 * edges[1])
    # Cassandra counts steps on from the checkpoint, and writes the next at each multiple of coord_freq.
    last_step = (_RELAXING_SWEEPS + stage * SWEEPS_PER_STAGE) * job.molecules
    fresh = [f"make_config {box.molecules}" for box in job.boxes]
    is_charged = any(atom.charge for atom in job.topology.atoms)
    averaged = ["energy_total", "nmols", "volume", "mass_density"]
    return sections(
        {
            "Run_Name": [stage_name(stage)],
            "Sim_Type": ["gemc"],
            "Nbr_Species": [1],
            "VDW_Style": [f"lj cut_tail {cutoff:.3f}" for cutoff in cutoffs],
            "Charge_Style": [f"coul ewald {c:.3f} {_EWALD_ACCURACY}" if is_charged else "none" for c in cutoffs],
            "Mixing_Rule": ["lb"],
            "Seed_Info": [f"{1_000_003 + job.seed} {2_000_003 + job.seed}"],
            "Rcutoff_Low": [1.0],
            "Pair_Energy": ["true"],
            "Molecule_Files": [f"{SPECIES_FILE} {job.molecules}"],
            "Box_Info": [2, "\n\n".join(f"cubic\n{edge:.4f}" for edge in edges)],
            "Temperature_Info": [job.temperature_k] * 2,
            **_moves(job, exchanging=stage > 0),
            "Start_Type": [f"checkpoint {stage_name(stage - 1)}.chk"] if stage else fresh,
            "Run_Type": ["production 1000000 1000000"],
            "Simulation_Length_Info": [
                "units steps",
                f"prop_freq {job.molecules}",
                f"coord_freq {last_step}",
                f"run {last_step}",
            ],
            "Property_Info 1": averaged,
            "Property_Info 2": [*averaged, "pressure"],
            "Fragment_Files": [f"{name} {number}" for number, name in enumerate(_library_names(job), 1)],
            "CBMC_Info": ["kappa_ins 12", "kappa_dih 4", "rcut_cbmc 6.0 6.0"],
        }
    )


def _moves(job: Job, exchanging: bool) -> dict[str, list[object]]:
    """Step sizes are fixed, so that every stage keeps detailed balance and can be averaged."""
    liquid = job.boxes[0]
    volume_step = 0.5 * liquid.volume / math.sqrt(liquid.molecules)
    share = 1 if exchanging else 1e-9  # Cassandra refuses zero.
    return {
        "Move_Probability_Info": [],
        "Prob_Translation": [0.44, 0.6, 6.0],
        "Prob_Rotation": [0.25, 60.0, 180.0],
        "Prob_Regrowth": [0.03, 1.0],
        "Prob_Volume": [f"{0.5 / job.molecules * share:.4g}", f"{volume_step:.1f}"],
        "Prob_Swap": [f"{0.28 * share:.4g}", "cbmc", "prob_swap_from_box 0.5 0.5"],
        "Done_Probability_Info": [],
    }
