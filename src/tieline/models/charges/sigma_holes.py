"""The potential around a halogen, by the angle from the extension of its bond."""

import numpy as np
import pandas as pd
from scipy.linalg import null_space

from tieline.chem.cube import Cube
from tieline.chem.electrostatics import KCAL_MOL_E, OUTSIDE, distance_ratios, radii_m
from tieline.models.charges.distributed import ChargeModel
from tieline.models.charges.grids import interpolated

_HALOGENS = ("I", "Br", "Cl", "F")
SERIES = ["reference", "distributed", "atom_centred"]
_ANGLES, _AZIMUTHS = np.arange(0, 101, 5), np.arange(0, 360, 10)


def profiles(cube: Cube, model: ChargeModel, baseline: ChargeModel) -> pd.DataFrame:
    """A row per halogen, heaviest first, and angle in degrees, with each of SERIES in kcal/mol/e.

    Each is a mean around the bond, over the exposed part of the atom's sphere of 1.2 van der Waals radii.
    The cube is in volts, and the models are in its geometry.
    """
    angles, azimuths = (np.radians(each).ravel() for each in np.meshgrid(_ANGLES, _AZIMUTHS))
    local = np.column_stack([np.cos(angles), np.sin(angles) * np.cos(azimuths), np.sin(angles) * np.sin(azimuths)])
    spheres = {}
    for element, atom in ((e, atom) for e in _HALOGENS for atom, own in enumerate(model.elements) if own == e):
        if len(bonds := model.bonds[(model.bonds == atom).any(axis=1)]) == 1:
            axis = model.positions_m[atom] - model.positions_m[bonds.sum() - atom]
            axes = np.vstack([axis / np.linalg.norm(axis), null_space(axis[None]).T])
            spheres[f"{element}{atom + 1}"] = model.positions_m[atom] + OUTSIDE * radii_m([element]) * local @ axes
    if not spheres:
        return pd.DataFrame(columns=["atom", "angle", *SERIES])
    points = np.concatenate(list(spheres.values()))
    volts = interpolated(cube, model, points), model.potential_v(points), baseline.potential_v(points)
    table = pd.DataFrame(np.column_stack(volts) / KCAL_MOL_E, columns=SERIES)
    table = table.assign(atom=np.repeat(list(spheres), len(local)), angle=np.resize(_ANGLES, len(points)))
    is_exposed = distance_ratios(points, model.elements, model.positions_m) > OUTSIDE - 1e-6
    return table[is_exposed].dropna().groupby(["atom", "angle"], as_index=False, sort=False).mean()


def summary(found: pd.DataFrame) -> pd.DataFrame:
    """The potential at each tip, and in its belt at 80 degrees. A sigma hole is a tip well above the belt."""
    places = found.assign(angle=found["angle"].map({0: "tip", 80: "belt"})).dropna()
    return places.rename(columns={"angle": "place"}).assign(unit="kcal/mol/e").reset_index(drop=True)
