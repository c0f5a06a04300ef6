"""One recommended value per molecule and constant, stored with the measurements that it rests on."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median, stdev
from typing import Any, NamedTuple

from tieline import progress
from tieline.etl.quality.constants import measured_constants
from tieline.etl.quality.scope import Step
from tieline.schema import catalogue
from tieline.schema.store import Store
from tieline.schema.tables import subjects
from tieline.warehouse.publish import spooled_revision
from tieline.warehouse.snapshot import snapshot


class Recommendation(NamedTuple):
    value: float | None
    uncertainty: float | None
    origin: str | None
    reason: str
    inputs: tuple[int, ...]


_STEP = Step("recommend", "1", "is_constant")
_WITHDRAWN = Recommendation(None, None, None, "no accepted value is left", ())
_CURRENT = """
    SELECT inchikey, property, value, uncertainty, origin, reason, list(measurement_id ORDER BY measurement_id)
    FROM best_values JOIN recommendation_input USING (recommendation_id) WHERE {} GROUP BY ALL"""


def recommend_one(values: Sequence[Any]) -> Recommendation:
    """From accepted values with measurement_id, value, uncertainty (NaN if unknown), origin and source."""
    origin = "experimental" if any(v.origin == "experimental" for v in values) else "reference"
    values = [v for v in values if v.origin == origin]
    inputs = tuple(int(v.measurement_id) for v in values)
    distinct = sorted({v.value for v in values})
    if stated := [v for v in values if v.uncertainty > 0]:
        best = min(stated, key=lambda v: v.uncertainty)
        reason = (
            f"the only {origin} value" if len(values) == 1 else f"the least uncertain of {len(values)} {origin} values"
        )
        return Recommendation(best.value, best.uncertainty, origin, f"{reason}, from {best.source}", inputs)
    if len(distinct) == 1:
        sources = ", ".join(sorted({v.source for v in values}))
        return Recommendation(distinct[0], None, origin, f"the only {origin} value, from {sources}", inputs)
    reason = f"the median of {len(distinct)} distinct {origin} values, with their spread"
    return Recommendation(median(distinct), stdev(distinct), origin, reason, inputs)


def recommend(store: Store) -> None:
    """Bring `best_values` up to date, in one revision if any change."""
    with (
        progress.bar("Recommending values"),
        spooled_revision(store, "recommend") as revision,
        snapshot(store.location) as warehouse,
    ):
        if not (scope := _STEP.pending(warehouse)):
            return
        _STEP.done(revision)
        groups = defaultdict(list)
        for row in measured_constants(warehouse, scope).itertuples():
            groups[row.inchikey, row.property].append(row)
        rows = warehouse.execute(_CURRENT.format(scope.has_molecule), scope=scope.table).fetchall()
        current = {(row[0], row[1]): Recommendation._make([*row[2:-1], tuple(row[-1])]) for row in rows}
        wanted = dict.fromkeys(sorted(current), _WITHDRAWN) | {
            key: recommend_one(group) for key, group in groups.items()
        }
        changed = {key: new for key, new in wanted.items() if new != current.get(key)}

        molecule = subjects.molecule
        molecule_ids = dict(
            revision.select_where_in(
                molecule.select().with_only_columns(molecule.c.inchikey, molecule.c.molecule_id),
                molecule.c.inchikey,
                {inchikey for inchikey, _ in changed},
            )
        )
        property_ids = catalogue.property_ids(revision.connection)
        ids = revision.append_new(
            "recommendation",
            [
                {**new._asdict(), "molecule_id": molecule_ids[inchikey], "property_id": property_ids[key]}
                for (inchikey, key), new in changed.items()
            ],
        )
        revision.append(
            "recommendation_input",
            [
                {"recommendation_id": id_, "measurement_id": measurement_id}
                for id_, new in zip(ids, changed.values(), strict=True)
                for measurement_id in new.inputs
            ],
        )
