"""Duplicates of a small load, found in Python and in the store itself.

The rule is that of `duplicates`, and a test holds the two together. DuckDB's start and the publishing that it needs
would cost a small file twenty times as much as all the rest of its load.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from tieline.etl.loading.grouping import RevisionGroup
from tieline.etl.loading.staging import Staging
from tieline.etl.loading.subjects import StoredSubjects
from tieline.schema.revision import Revision

MAX_VALUES = 10_000
MAX_SUBJECTS = 1000
MEANING = ("property_id", "phase", "origin", "method_id", "reference_state", "standard_state")
READING = ("temperature_k", "pressure_pa", "value", "value_max", "qualifier")

_CANDIDATES = f"""
    SELECT m.measurement_id, p.point_id, s.system_id, s.solvent_id, s.geometry_id, m.component_id,
        EXISTS (SELECT 1 FROM retirement r WHERE r.measurement_id = m.measurement_id), {", ".join(MEANING + READING)}
    FROM (VALUES {{systems}}) w {{joins}} WHERE m.value IN ({{values}})
        AND m.measurement_id NOT IN (SELECT correction_id FROM review WHERE correction_id IS NOT NULL)"""
_PATH = (
    ("series", "s", "s.system_id = w.column1"),
    ("load", "l", "l.load_id = s.load_id AND l.source_id = {source}"),
    ("point", "p", "p.series_id = s.series_id"),
    ("measurement", "m", "m.point_id = p.point_id"),
    ("data_column", "d", "d.data_column_id = m.data_column_id"),
)
_COMPOSITIONS = (
    "SELECT point_id, phase, molecule_id, mole_fraction, concentration_mol_m3 FROM composition WHERE point_id IN ({})"
)


def is_small(staging: Staging) -> bool:
    return staging.value_count <= MAX_VALUES and len(staging.subjects.series) <= MAX_SUBJECTS


def repeated_in_file(staging: Staging, meanings: Sequence[int]) -> list[int]:
    first: dict[Any, int] = {}
    keys = _staged_keys(staging, lambda subject, solvent: (subject, solvent), meanings.__getitem__, int)
    return [staged for staged, key in keys if first.setdefault(key, staged) != staged]


def already_stored(
    revision: Revision,
    merged: Mapping[str, Mapping[int, int]],
    staging: Staging,
    columns: Sequence[Mapping[str, Any]],
    stored_subjects: StoredSubjects,
    source_id: int,
    is_new_source: bool,
) -> dict[int, int] | None:
    """For each staged value that the source has given, that measurement.

    None if a review may have to carry over, or if the values are of reactions, to which no index leads.
    """
    if staging.subjects.has_reactions:
        return {} if is_new_source else None
    subjects, molecule_ids = stored_subjects.keys, stored_subjects.molecule_ids.tolist()

    def kept(subject: str, id_: Any) -> Any:
        return merged[subject].get(id_, id_)

    def subject_of(system_id: Any, solvent_id: Any, geometry_id: Any) -> Any:
        return kept("system", system_id), kept("solvent", solvent_id), geometry_id

    system_ids = [kept("system", subject["system_id"]) for subject in subjects]
    wanted: set[Any] = {
        (source_id, system_ids[subject], value)
        for (table,) in staging.read("values")
        for subject, value in zip(table["subject"].to_numpy().tolist(), table["value"].to_numpy().tolist(), strict=True)
    }
    systems = set(system_ids)
    systems |= {gone for gone, target in merged["system"].items() if target in systems}
    connection = revision.to_search(wanted, systems) if isinstance(revision, RevisionGroup) else revision.connection
    if connection is None or is_new_source or not wanted:
        return {}
    candidates = _candidates(connection, source_id, systems, {value for *_, value in wanted})
    if not candidates:
        return {}
    shares = connection.exec_driver_sql(_COMPOSITIONS.format(_listed({row[1] for row in candidates})))
    mixes = _mixes(shares, lambda molecule_id: kept("molecule", molecule_id))
    stored: dict[Any, int] = {}
    for id_, point_id, system_id, solvent_id, geometry_id, component_id, is_retired, *rest in sorted(candidates):
        if is_retired:
            return None
        subject, meaning = subject_of(system_id, solvent_id, geometry_id), tuple(rest[: len(MEANING)])
        key = (subject, meaning, kept("molecule", component_id), mixes.get(point_id), *rest[len(MEANING) :])
        stored.setdefault(key, id_)
    keys = _staged_keys(
        staging,
        lambda subject, solvent: subject_of(
            subjects[subject]["system_id"], stored_subjects.solvent_ids[solvent], subjects[subject]["geometry_id"]
        ),
        lambda column: tuple(columns[column][name] for name in MEANING),
        lambda molecule: kept("molecule", molecule_ids[molecule]),
    )
    return {staged: stored[key] for staged, key in keys if key in stored}


def _candidates(connection: sa.Connection, source_id: int, systems: set[int], values: set[float]) -> Sequence[Any]:
    """Each database is held to the path from the few systems outwards, by index.

    While a folder loads, PostgreSQL's statistics lag behind, and it would scan every measurement for each file.
    """
    slot, join = "?", "CROSS JOIN {0} {1} ON {2}"
    if connection.dialect.name == "postgresql":
        slot, join = "%s", "CROSS JOIN LATERAL (SELECT * FROM {0} {1} WHERE {2} OFFSET 0) {1}"
    query = _CANDIDATES.format(
        systems=",".join(f"({system_id})" for system_id in systems),
        joins=" ".join(join.format(*step) for step in _PATH).format(source=source_id),
        values=",".join([slot] * len(values)),
    )
    return connection.exec_driver_sql(query, tuple(values)).all()


def _staged_keys(
    staging: Staging,
    subject_of: Callable[[int, int], Any],
    meaning_of: Callable[[int], Any],
    id_of: Callable[[int], int],
) -> Iterator[tuple[int, Any]]:
    for values, compositions in staging.read("values", "compositions"):
        mixes = _mixes(zip(*compositions.to_pydict().values(), strict=True), id_of)
        fields = values.select(["staged", "row", "subject", "solvent", "column", "molecule", *READING]).to_pydict()
        for staged, row, subject, solvent, column, molecule, *reading in zip(*fields.values(), strict=True):
            component = None if molecule is None else id_of(molecule)
            yield staged, (subject_of(subject, solvent), meaning_of(column), component, mixes.get(row), *reading)


def _mixes(shares: Iterable[Any], id_of: Callable[[int], int]) -> dict[int, frozenset[Any]]:
    found = defaultdict(list)
    for owner, phase, molecule, *amounts in shares:
        found[owner].append((phase, id_of(molecule), *amounts))
    return {owner: frozenset(parts) for owner, parts in found.items()}


def _listed(ids: Iterable[int]) -> str:
    return ",".join(map(str, ids))
