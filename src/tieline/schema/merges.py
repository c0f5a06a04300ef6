"""Merged molecules. Values stay filed under the structure that their source gave, and the views redirect them."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from tieline.errors import TielineError
from tieline.schema.revision import Revision
from tieline.schema.subjects import add_solvents, add_systems
from tieline.schema.tables import TABLES
from tieline.schema.views.fragments import latest, redirects


def redirected(connection: sa.Connection, subject: str) -> dict[int, int]:
    """The kept id for each molecule, system or solvent that stands merged."""
    return {id_: kept for id_, kept in connection.exec_driver_sql(f"SELECT * FROM {redirects(subject)} r")}  # noqa: C416


def update_redirects(revision: Revision) -> None:
    """Call after a merge, and after adding systems or solvents, which may hold a merged molecule."""
    standing = latest("molecule_merge", "merge_id", "molecule_id")
    query = f"SELECT molecule_id, kept_molecule_id FROM molecule_merge WHERE {standing}"
    merges: dict[int, int | None] = dict(map(tuple, revision.connection.exec_driver_sql(query)))
    if not merges:
        return

    def kept(molecule_id: int) -> int:
        while further := merges.get(molecule_id):
            molecule_id = further
        return molecule_id

    molecules = {id_: kept(id_) for id_, target in merges.items() if target}
    systems, solvents = (_holding(revision, subject, molecules) for subject in ("system", "solvent"))
    table = TABLES["molecule"].c
    wanted = {kept(part.molecule_id) for parts in systems.values() for part in parts}
    keys = dict(revision.select_where_in(sa.select(table.molecule_id, table.inchikey), table.molecule_id, wanted))
    ids = {key: id_ for id_, key in keys.items()}
    kept_systems = [[keys[kept(part.molecule_id)] for part in parts] for parts in systems.values()]
    for system_id, system in zip(systems, kept_systems, strict=True):
        if len(set(system)) < len(system):
            raise TielineError(f"two components of one mixture (system {system_id}) cannot be the same molecule")
    kept_solvents = [
        tuple(sorted((keys[kept(part.molecule_id)], part.mole_fraction) for part in parts))
        for parts in solvents.values()
    ]
    _redirect(revision, "molecule", molecules)
    _redirect(revision, "system", dict(zip(systems, add_systems(revision, kept_systems, ids), strict=True)))
    _redirect(revision, "solvent", dict(zip(solvents, add_solvents(revision, kept_solvents, ids), strict=True)))


def _holding(revision: Revision, subject: str, molecules: Mapping[int, int]) -> dict[int, list[Any]]:
    """The components of each system or solvent that holds one of the molecules."""
    parts = TABLES[f"{subject}_component"]
    owner = parts.c[f"{subject}_id"]
    owners = {id_ for (id_,) in revision.select_where_in(sa.select(owner), parts.c.molecule_id, molecules)}
    found = defaultdict(list)
    for part in revision.select_where_in(sa.select(parts).order_by(owner), owner, owners):
        found[part[0]].append(part)
    return found


def _redirect(revision: Revision, subject: str, wanted: Mapping[int, int]) -> None:
    stored = redirected(revision.connection, subject)
    changed = [id_ for id_ in sorted({*stored, *wanted}) if stored.get(id_) != wanted.get(id_)]
    rows = [{f"{subject}_id": id_, f"kept_{subject}_id": wanted.get(id_)} for id_ in changed]
    revision.append_new(f"{subject}_redirect", rows)
