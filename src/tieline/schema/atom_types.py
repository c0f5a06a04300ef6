"""Registering the atom types of typing schemes."""

from collections.abc import Iterable

import sqlalchemy as sa

from tieline.errors import ReadError
from tieline.schema.revision import Revision
from tieline.schema.tables import models


def add_atom_types(revision: Revision, types: Iterable[tuple[str, str, str]]) -> dict[tuple[str, str], int]:
    """Each is a scheme, a name and a SMARTS pattern. Returns the ids by scheme and name."""
    types, table = list(dict.fromkeys(types)), models.atom_type
    stored = revision.connection.execute(sa.select(table).where(table.c.scheme.in_({t[0] for t in types}))).all()
    patterns = {(row.scheme, row.atom_type): row.smarts for row in stored}
    ids = {(row.scheme, row.atom_type): row.atom_type_id for row in stored}
    for scheme, name, smarts in types:
        # Stored parameters would silently move to other atoms.
        if (earlier := patterns.setdefault((scheme, name), smarts)) != smarts:
            raise ReadError(f"type {name} of {scheme} is already {earlier}, not {smarts}: give the scheme a new name")
    new = [key for key in patterns if key not in ids]
    rows = [{"scheme": scheme, "atom_type": name, "smarts": patterns[scheme, name]} for scheme, name in new]
    return ids | dict(zip(new, revision.append_new("atom_type", rows), strict=True))
