"""Storing corrected values, and carrying reviews over to values that a source gives anew."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import sqlalchemy as sa

from tieline.schema.revision import Revision
from tieline.schema.tables import curation, data


class Reading(NamedTuple):
    """In SI units."""

    value: float
    value_max: float | None
    uncertainty: float | None
    qualifier: str | None
    raw_text: str


def add_corrections(revision: Revision, readings: Mapping[int, Reading]) -> dict[int, int]:
    """Store each reading as a measurement beside the one that it corrects. Both maps are by the original's id.

    A correction shares its original's point, source and load. So it is no second witness, and whatever rejects,
    restricts or retires the source's values does the same to it.
    """
    originals = _by_id(revision, data.measurement, readings)
    columns = _by_id(revision, data.data_column, {row["data_column_id"] for row in originals.values()})
    new_columns = [row | {"place": "correction of measurement"} for row in columns.values()]
    column_ids = dict(zip(columns, revision.append_new("data_column", new_columns), strict=True))
    rows = [
        row | readings[id_]._asdict() | {"data_column_id": column_ids[row["data_column_id"]], "row_number": id_}
        for id_, row in originals.items()
    ]
    return dict(zip(originals, revision.append_new("measurement", rows), strict=True))


def latest_reviews(revision: Revision, measurement_ids: Collection[int]) -> dict[int, dict[str, Any]]:
    review = curation.review
    rows = revision.select_where_in(
        sa.select(review).order_by(review.c.review_id), review.c.measurement_id, measurement_ids
    )
    return {row.measurement_id: row._asdict() for row in rows}


def stored_readings(revision: Revision, measurement_ids: Collection[int]) -> dict[int, Reading]:
    rows = _by_id(revision, data.measurement, measurement_ids)
    return {id_: Reading(*(row[name] for name in Reading._fields)) for id_, row in rows.items()}


def carry_reviews(revision: Revision, earlier_ids: Mapping[int, int]) -> None:
    """Give each new measurement the decision, and any correction, of the retired one that it repeats."""
    reviews = latest_reviews(revision, set(earlier_ids.values()))
    corrected = {new: id_ for new, old in earlier_ids.items() if (id_ := reviews[old]["correction_id"])}
    readings = stored_readings(revision, set(corrected.values()))
    corrections = add_corrections(revision, {new: readings[id_] for new, id_ in corrected.items()})
    reviews |= latest_reviews(revision, readings)
    carried = {**earlier_ids, **{corrections[new]: id_ for new, id_ in corrected.items()}}
    revision.append_new(
        "review",
        [
            reviews[old]
            | {
                "measurement_id": new,
                "correction_id": corrections.get(new),
                "first_revision": reviews[old]["first_revision"] or reviews[old]["revision"],
            }
            for new, old in carried.items()
        ],
    )


def _by_id(revision: Revision, table: sa.Table, ids: Collection[int]) -> dict[int, dict[str, Any]]:
    (key,) = table.primary_key
    return {row[0]: row._asdict() for row in revision.select_where_in(sa.select(table).order_by(key), key, ids)}
