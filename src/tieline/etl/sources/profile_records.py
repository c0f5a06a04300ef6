"""Computed sigma profiles as JSON lines, one molecule each. The packaged ones and a user's own are loaded alike."""

import json
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy.constants import angstrom

from tieline.chem import sigma
from tieline.chem.claims import Claim
from tieline.chem.properties import CATALOGUE
from tieline.chem.quantum import LEVEL, PROFILE_METHOD
from tieline.etl.batch import Batch, BatchBuilder, Column, Geometry, Source, Subject
from tieline.etl.readers.base import InputFile, Options, Reader
from tieline.etl.readers.sigma_profile import add_profiles

if TYPE_CHECKING:
    from tieline.chem.quantum.surface import ComputedSurface

PACKAGED = InputFile(Path(__file__).with_name("sigma_profiles.jsonl"), "sigma_profiles.jsonl")
PACKAGED_SOURCE = Source("Packaged sigma profiles", f"Computed for tieline with {LEVEL}", "MIT")


def record(smiles: str, surface: "ComputedSurface") -> str:
    """One line. A profile lists the area in each bin that has any, by its charge density in 0.001 e/Å²."""
    densities = sigma.averaged_densities(surface.segments)
    grid = sigma.grid_for(densities)
    parts = sigma.hydrogen_bond_parts(grid, densities, surface.segments, surface.elements, surface.neighbours)
    bins = np.rint(grid / sigma.BIN_WIDTH).astype(int).tolist()
    fields = {
        "smiles": smiles,
        "programs": ", ".join(f"{name} {version(name)}" for name in ("pyscf", "tblite")),
        "values_si": {key: float(f"{value:.{10 if 'total' in key else 5}g}") for key, value in surface.values.items()},
        "elements": " ".join(surface.elements),
        "positions_angstrom": (surface.positions / angstrom).round(4).tolist(),
        "areas_angstrom2": {
            part: {at: area for at, area in zip(bins, (areas / angstrom**2).round(4).tolist(), strict=True) if area}
            for part, areas in parts.items()
        },
    }
    return json.dumps(fields, separators=(",", ":")) + "\n"


def _read(file: InputFile, options: Options) -> Iterator[Batch]:
    batch = BatchBuilder(source=PACKAGED_SOURCE if file is PACKAGED else None)
    for number, line in enumerate(file.path.read_text("utf-8").splitlines(), 1):
        fields = json.loads(line)
        positions = tuple((x * angstrom, y * angstrom, z * angstrom) for x, y, z in fields["positions_angstrom"])
        conformer = Geometry(tuple(fields["elements"].split()), positions)
        batch.row(number, Subject((Claim(smiles=fields["smiles"]),), geometry=conformer), fields["smiles"])
        for key, value in fields["values_si"].items():
            column = Column(key, f"{key} ({CATALOGUE[key].unit})", origin="simulated", method=LEVEL)
            batch.value(column, value, repr(value))
        listed = fields["areas_angstrom2"]
        grid = sigma.grid_for(np.array([int(at) for areas in listed.values() for at in areas]) * sigma.BIN_WIDTH)
        bins = np.rint(grid / sigma.BIN_WIDTH).astype(int)
        parts = {part: np.array([listed[part].get(str(at), 0) for at in bins]) * angstrom**2 for part in sigma.PARTS}
        add_profiles(batch, "areas_angstrom2", PROFILE_METHOD, grid, np.sum(list(parts.values()), axis=0), parts)
    yield batch.build()


READER = Reader("computed_profiles", 1, lambda file: False, _read)
