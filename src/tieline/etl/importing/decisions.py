"""Decisions, of which the latest on a subject counts: reviews, merges, identifications and promotions.

A bundle's decisions on a subject are taken only if its author knew all of the store's on that subject.
"""

from typing import NamedTuple

from tieline.etl.importing.matching import DATE, Matching, content_of, key_of, same
from tieline.etl.importing.values import CORRECTIONS


class _Kind(NamedTuple):
    subjects: str
    """What they are about, in words."""
    subject: str
    joined: str = ""
    """What `subject` needs. In braces is the prefix of tables in the store's ids."""


KINDS = {
    "review": _Kind(
        "reviewed values",
        "coalesce(original_id, measurement_id)",
        "LEFT JOIN {corrections} c ON c.correction_id = measurement_id",
    ),
    "source_review": _Kind("reviewed sources", "source_id"),
    "molecule_merge": _Kind("merged molecules", "molecule_id"),
    "identification": _Kind("identified names", "match_key"),
    "promotion": _Kind(
        "current versions", "row(model, scope, property_id)::TEXT", "JOIN {versions} USING (model_version_id)"
    ),
}
_UNSAID = ("reviewer", "reason")

CONTESTED_VALUES = f"""
    SELECT coalesce(original_id, measurement_id) FROM review JOIN revision USING (revision)
    LEFT JOIN {CORRECTIONS("")} c ON c.correction_id = measurement_id
    ANTI JOIN (
        SELECT id, created_at FROM given_review JOIN given_revision USING (revision)
        LEFT JOIN {CORRECTIONS("given_")} c ON c.correction_id = measurement_id
        JOIN found_measurement ON given_id = coalesce(original_id, measurement_id)
    ) known ON id = coalesce(original_id, measurement_id) AND known.created_at = revision.created_at"""
"""A query of the values on which the store has a decision that the bundle does not know."""
_CORRECTED_IN_VAIN = f"""SELECT id FROM {CORRECTIONS("given_")} JOIN map_measurement ON given_id = original_id
    WHERE id IN (FROM contested) AND correction_id NOT IN (SELECT given_id FROM map_measurement)"""


def match_decisions(matching: Matching, name: str) -> int:
    """Returns on how many subjects the store's own decision stays, against another in the bundle."""
    kind, key, content = KINDS[name], key_of(name), content_of(name, _UNSAID)
    matching.link(name)
    for side, rows, corrections, versions in zip(
        "gs", matching.sides(name), ("linked_", ""), ("moved_model_version", "model_version"), strict=True
    ):
        joined = kind.joined.format(corrections=CORRECTIONS(corrections), versions=versions)
        matching.run(
            f"""CREATE OR REPLACE TABLE decided_{side} AS
            SELECT d.*, {kind.subject} AS subject, {key} = max({key}) OVER (PARTITION BY {kind.subject}) AS is_latest
            FROM {rows} d {joined}"""
        )
    matching.run(
        f"""CREATE OR REPLACE TABLE contested AS
        SELECT DISTINCT subject FROM decided_s ANTI JOIN decided_g USING (subject, {DATE})"""
    )
    if name == "molecule_merge":
        _contest_circles(matching)
    matching.run(
        f"""CREATE OR REPLACE TABLE unheard AS
        SELECT * FROM decided_g LEFT JOIN (
            SELECT subject, max({key}) AS last_heard FROM decided_g g
            SEMI JOIN decided_s s ON {same([*content, DATE])} GROUP BY 1) USING (subject)
        WHERE {key} > coalesce(last_heard, 0);
        DELETE FROM linked_{name} WHERE {key} NOT IN (SELECT {key} FROM unheard ANTI JOIN contested USING (subject))"""
    )
    return matching.count(
        f"""(SELECT DISTINCT subject FROM unheard g SEMI JOIN contested USING (subject)
        ANTI JOIN (FROM decided_s WHERE is_latest) s ON {same(content)} WHERE is_latest
        {f"UNION {_CORRECTED_IN_VAIN}" if name == "review" else ""})"""
    )


def _contest_circles(matching: Matching) -> None:
    """One store may have merged a into b, and the other b into a."""
    latest = "SELECT molecule_id, kept_molecule_id FROM decided_{} {} WHERE is_latest".format
    stored = dict(matching.run(latest("s", "")))
    given = dict(matching.run(latest("g", "ANTI JOIN contested USING (subject)")))
    while circling := next((start for start in given if _comes_back(start, stored | given)), None):
        del given[circling]
        matching.run(f"INSERT INTO contested VALUES ({circling})")


def _comes_back(start: int, kept: dict[int, int | None]) -> bool:
    seen, molecule = set[int](), kept[start]
    while molecule and molecule not in seen:
        seen.add(molecule)
        molecule = kept.get(molecule)
    return start in seen
