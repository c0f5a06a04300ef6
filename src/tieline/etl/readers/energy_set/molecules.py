"""Which molecule each geometry is. Bonds are found in the lowest geometries, since distorted ones mislead."""

import re
from collections.abc import Sequence

import numpy as np
from rdkit import Chem

from tieline.chem import geometry
from tieline.chem.claims import Claim
from tieline.chem.energy_sets import LENGTH_UNIT, keep_bonds, symbols_of
from tieline.chem.structure import parse_smiles
from tieline.errors import IdentityError
from tieline.etl.readers.base import Options
from tieline.etl.readers.energy_set.frames import Frame
from tieline.etl.readers.printout import one_molecule

_STEREO = re.compile(r"[@/\\]")
_MOST_FAILURES = 20
_NAME_IT = "name the molecule with --molecule ID"


def claims_for(frames: Sequence[Frame], options: Options) -> list[Claim | str]:
    """Or why there is none. The frames have the same atoms, charge and stated SMILES, and come lowest first."""
    lowest = frames[0]
    if not (options.molecules or lowest.smiles):
        return _perceived(frames)
    stated = Claim(smiles=lowest.smiles, formula=geometry.formula(symbols_of(lowest.numbers)))
    # The loader compares formulas without their charge, so that needs a structure.
    named = parse_smiles(lowest.smiles or options.molecules[0].removeprefix("smiles:"))
    if named is not None and lowest.charge is not None and Chem.GetFormalCharge(named) != round(lowest.charge):
        return [f"its total charge of {round(lowest.charge)} is not that of the molecule"] * len(frames)
    if not lowest.smiles and (found := _structure(lowest)):
        stated = stated._replace(smiles=_without_stereo(found.smiles))
    elif named is None and round(lowest.charge or 0):
        return ["it is an ion whose bonds cannot be found: give its SMILES with --molecule"] * len(frames)
    return [one_molecule(stated, options)] * len(frames)


def _perceived(frames: Sequence[Frame]) -> list[Claim | str]:
    """Each structure takes the geometries that keep its bonds. The lowest of the rest may be an isomer."""
    claims: dict[int, Claim | str] = {}
    positions, failures = np.array([frame.positions for frame in frames]), 0
    for index, frame in enumerate(frames):
        if index in claims or failures >= _MOST_FAILURES:
            continue
        if not (found := _structure(frame)):
            failures += 1
            continue
        bonds = np.array([(i, j) for i, others in enumerate(found.neighbours) for j in others], np.intp).reshape(-1, 2)
        for other in np.flatnonzero(keep_bonds(frame.numbers, bonds, positions)).tolist():
            if other not in claims:
                is_plain = not _STEREO.search(found.smiles)
                claims[other] = Claim(smiles=found.smiles) if is_plain else _stereoisomer(frames[other], found.smiles)
    return [claims.get(index, f"its bonds are those of no molecule; {_NAME_IT}") for index in range(len(frames))]


def _stereoisomer(frame: Frame, smiles: str) -> Claim | str:
    own = _structure(frame)
    if own is None or _without_stereo(own.smiles) != _without_stereo(smiles):
        return f"it is too distorted to tell its stereoisomer; {_NAME_IT}"
    return Claim(smiles=own.smiles)


def _structure(frame: Frame) -> geometry.Structure | None:
    try:
        found = geometry.perceive(symbols_of(frame.numbers), frame.positions * LENGTH_UNIT, round(frame.charge or 0))
    except IdentityError:
        return None
    return None if "." in found.smiles else found  # A stretched bond looks like a pair of ions.


def _without_stereo(smiles: str) -> str:
    return Chem.MolToSmiles(parse_smiles(smiles), isomericSmiles=False)
