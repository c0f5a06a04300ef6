"""All that the store knows about one molecule or reaction."""

from typing import NamedTuple

import pandas as pd

from tieline.chem.energy_sets import ENERGY
from tieline.chem.reactions import parse_reaction
from tieline.chem.structure import Structure
from tieline.errors import TielineError
from tieline.schema.store import Store
from tieline.warehouse.lookup import kept_structures, structure_as_given
from tieline.warehouse.snapshot import snapshot

SOLVENT_NAMES = """(SELECT solvent_id, string_agg(concat(if(mole_fraction < 1, printf('%g ', mole_fraction), ''),
    coalesce(name, smiles)), ' + ' ORDER BY mole_fraction DESC, inchikey) AS solvent FROM solvents GROUP BY 1)"""


class Profile(NamedTuple):
    molecule: pd.DataFrame
    """One row."""
    identifiers: pd.DataFrame
    best_values: pd.DataFrame
    measurements: pd.DataFrame
    predictions: pd.DataFrame
    flags: pd.DataFrame
    curves: pd.DataFrame
    mixtures: pd.DataFrame
    """The mixtures that it is part of, with their numbers of values."""
    isomers: pd.DataFrame
    """Stored molecules of the same connectivity."""
    reactions: pd.DataFrame
    """The values of the reactions that it is a reactant or product of, counted by property."""
    as_solvent: pd.DataFrame
    """The values in solvents that hold it, counted by property."""


class ReactionProfile(NamedTuple):
    reaction: pd.DataFrame
    """One row."""
    species: pd.DataFrame
    measurements: pd.DataFrame
    predictions: pd.DataFrame
    flags: pd.DataFrame


_THE_REACTION = "reaction_id IN (SELECT reaction_id FROM reaction WHERE content_key = $1)"
_REACTION_QUERIES = {
    "reaction": "FROM reactions WHERE reaction_key = $1",
    "species": f"FROM species WHERE {_THE_REACTION} ORDER BY role DESC, smiles",
    "measurements": f"""SELECT m.*, own.solvent, other.solvent AS reference_solvent FROM measurements m
        LEFT JOIN {SOLVENT_NAMES} own USING (solvent_id) LEFT JOIN solvent r ON r.content_key = reference_state
        LEFT JOIN {SOLVENT_NAMES} other ON other.solvent_id = r.solvent_id
        WHERE {_THE_REACTION} ORDER BY property, source, measurement_id""",
    "predictions": f"""FROM current_predictions LEFT JOIN {SOLVENT_NAMES} USING (solvent_id) WHERE {_THE_REACTION}
        ORDER BY property, model, value""",
    "flags": f"FROM quality_flags WHERE {_THE_REACTION} ORDER BY measurement_id, rule",
}
_QUERIES = {
    "molecule": "FROM molecules WHERE inchikey = $1",
    "identifiers": "FROM identifiers WHERE inchikey = $1 ORDER BY kind, identifier, source",
    "best_values": "FROM best_values WHERE inchikey = $1 ORDER BY property",
    "measurements": f"""FROM measurements LEFT JOIN {SOLVENT_NAMES} USING (solvent_id) WHERE inchikey = $1
        ORDER BY property, source, measurement_id""",
    "predictions": f"FROM current_predictions WHERE inchikey = $1 AND property <> '{ENERGY}' ORDER BY property, model",
    "flags": "FROM quality_flags WHERE inchikey = $1 ORDER BY measurement_id, rule",
    "curves": """SELECT min(curve_id) AS curve_id, property, method, source, count(DISTINCT curve_id) AS curves,
        count(*) AS samples FROM curves WHERE inchikey = $1 GROUP BY ALL ORDER BY 1""",
    "mixtures": """WITH named AS (
            SELECT system_id, string_agg(coalesce(name, inchikey), ' + ' ORDER BY inchikey) AS mixture FROM systems
            WHERE n_components > 1 GROUP BY 1 HAVING bool_or(inchikey = $1))
        SELECT system_id, mixture, property, count(*) AS "values" FROM named JOIN measurements USING (system_id)
        GROUP BY ALL ORDER BY ALL""",
    "isomers": "FROM molecules WHERE inchikey <> $1 AND inchikey[:14] = $1[:14] ORDER BY molecule_id",
    "reactions": """SELECT role, property, count(DISTINCT reaction_id) AS reactions, count(*) AS "values"
        FROM species JOIN measurements USING (reaction_id) WHERE species.inchikey = $1 GROUP BY ALL ORDER BY ALL""",
    "as_solvent": """SELECT property, count(DISTINCT solvent_id) AS solvents, count(*) AS "values" FROM measurements
        WHERE solvent_id IN (SELECT solvent_id FROM solvents WHERE inchikey = $1) GROUP BY ALL ORDER BY ALL""",
}


def find_structure(store: Store, identifier: str) -> Structure:
    """The kept one, for a molecule that was merged."""
    structure = structure_as_given(store, identifier)
    return kept_structures(store).get(structure.inchikey, structure)


def profile(store: Store, identifier: str) -> Profile | ReactionProfile:
    if ">>" in identifier:
        return _of_reaction(store, identifier)
    with snapshot(store.location) as warehouse:
        structure = find_structure(store, identifier)
        found = Profile(**{name: warehouse.frame(query, [structure.inchikey]) for name, query in _QUERIES.items()})
    if found.molecule.empty:
        isomers = ", ".join(found.isomers["smiles"])
        hint = f"It has the isomers {isomers}" if isomers else "`tieline predict` can still estimate its constants"
        raise TielineError(f"the store has nothing on {structure.smiles} ({structure.inchikey}). {hint}")
    return found


def _of_reaction(store: Store, text: str) -> ReactionProfile:
    reaction = parse_reaction(text)
    with snapshot(store.location) as warehouse:
        found = ReactionProfile(**{name: warehouse.frame(q, [reaction.key]) for name, q in _REACTION_QUERIES.items()})
        if found.reaction.empty:
            near = "SELECT reaction_smiles FROM reactions WHERE pair_key = ? ORDER BY reaction_id LIMIT 3"
            related = ", ".join(smiles for (smiles,) in warehouse.execute(near, [reaction.pair_key]).fetchall())
            hint = f". It has its reverse or a stereoisomer: {related}" if related else ""
            raise TielineError(f"the store has nothing on {reaction.smiles}{hint}")
    return found
