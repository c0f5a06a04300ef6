"""All that the store knows about one molecule."""

from typing import NamedTuple

import pandas as pd

from tieline.chem.structure import Structure
from tieline.errors import TielineError
from tieline.schema.store import Store
from tieline.warehouse.lookup import kept_structures, structure_as_given
from tieline.warehouse.snapshot import snapshot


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


_QUERIES = {
    "molecule": "FROM molecules WHERE inchikey = $1",
    "identifiers": "FROM identifiers WHERE inchikey = $1 ORDER BY kind, identifier, source",
    "best_values": "FROM best_values WHERE inchikey = $1 ORDER BY property",
    "measurements": "FROM measurements WHERE inchikey = $1 ORDER BY property, source, measurement_id",
    "predictions": "FROM current_predictions WHERE inchikey = $1 ORDER BY property, model",
    "flags": "FROM quality_flags WHERE inchikey = $1 ORDER BY measurement_id, rule",
    "curves": """SELECT curve_id, property, method, source, count(*) AS samples FROM curves WHERE inchikey = $1
        GROUP BY ALL ORDER BY 1""",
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


def profile(store: Store, identifier: str) -> Profile:
    with snapshot(store.location) as warehouse:
        structure = find_structure(store, identifier)
        found = Profile(**{name: warehouse.frame(query, [structure.inchikey]) for name, query in _QUERIES.items()})
    if found.molecule.empty:
        isomers = ", ".join(found.isomers["smiles"])
        hint = f"It has the isomers {isomers}" if isomers else "`tieline predict` can still estimate its constants"
        raise TielineError(f"the store has nothing on {structure.smiles} ({structure.inchikey}). {hint}")
    return found
