"""The reactions and solvents that a user names, or lists in a file."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

from tieline.api.base import Base, PathLike
from tieline.errors import IdentityError, TielineError

if TYPE_CHECKING:
    from tieline.models.solvent_effects.predicting import Asked

Found = TypeVar("Found")


def all_known(results: Sequence[Found | IdentityError], where: str) -> list[Found]:
    for result in results:
        if isinstance(result, IdentityError):
            raise TielineError(f"{where}: {result}")
    return list(results)  # type: ignore[arg-type]


def are_given(named: Sequence[Any], file: PathLike | None) -> bool:
    if file is None:
        return bool(named) and all(">>" in str(text) for text in named)
    from tieline.etl.molecule_lists import lists_reactions

    return lists_reactions(Path(file))


def asked(
    named: Sequence[str], file: PathLike | None, solvents: Sequence[str], temperatures: Sequence[float]
) -> "Asked":
    """Each named reaction and then each row of the file. Given solvents and temperatures replace the file's."""
    from tieline.etl.molecule_lists import read_reaction_list
    from tieline.models.solvent_effects.calibration import STANDARD_K
    from tieline.models.solvent_effects.predicting import Asked

    rows: list[Any] = [] if file is None else read_reaction_list(Path(file))
    rows[:0] = [(str(text), "", None) for text in named]
    if not (solvents or any(row[1] for row in rows)) or not any(row[0] for row in rows):
        raise TielineError(
            "name a reaction SMILES and a --solvent, or give a file with reaction_smiles and solvent_smiles"
        )
    reactions, own = (
        pd.Categorical.from_codes(*pd.factorize(np.array([row[n] for row in rows], object))) for n in (0, 1)
    )
    kelvins = np.fromiter((STANDARD_K if row[2] is None else row[2] for row in rows), float, len(rows))
    del rows
    if solvents:
        own = pd.Categorical(solvents)[np.tile(np.arange(len(solvents)), len(kelvins))]
        reactions, kelvins = reactions.repeat(len(solvents)), kelvins.repeat(len(solvents))
    if count := len(temperatures):
        reactions, own, kelvins = reactions.repeat(count), own.repeat(count), np.tile(temperatures, len(kelvins))
    return Asked(reactions, own, kelvins)


def test_keys(db: Base, path: Path, split: str) -> list[str]:
    """The pair keys of a file's reactions, or else its solvents' InChIKeys. None is skipped."""
    from tieline.etl.molecule_lists import lists_reactions, read_reaction_list
    from tieline.models.solvent_effects.predicting import reactions_in, solvents_in

    if not lists_reactions(path):
        return db._inchikeys_in(path)
    rows = read_reaction_list(path)
    if split == "reaction" and (texts := sorted({row.reaction for row in rows} - {""})):
        return sorted({reaction.pair_key for reaction in all_known(reactions_in(texts), path.name)})
    solvents = all_known(solvents_in(db.store, sorted({row.solvent for row in rows} - {""})), path.name)
    return sorted({structure.inchikey for solvent in solvents for structure in solvent.structures})
