"""One recommended value per molecule and constant, stored with the measurements that it rests on."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from math import hypot
from typing import Any, NamedTuple

import numpy as np

from tieline import progress
from tieline.etl.quality.constants import measured_constants
from tieline.etl.quality.scope import Step
from tieline.etl.quality.witnesses import Witness, witnesses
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


def recommend_one(rows: Sequence[Any]) -> Recommendation:
    """From accepted values with measurement_id, property, value, uncertainty (NaN if unknown), origin and source."""
    origin = "experimental" if any(row.origin == "experimental" for row in rows) else "reference"
    found = witnesses([row for row in rows if row.origin == origin])
    used = _concordant(found)
    inputs = tuple(sorted(int(row.measurement_id) for witness in used for row in witness.rows))
    notes = [f"{len(inputs) - len(used)} copied"] * (len(inputs) > len(used))
    notes += [f"{len(found) - len(used)} discordant left out"] * (len(found) > len(used))
    remark = f" ({', '.join(notes)})" if notes else ""
    if len(used) == 1:
        reason = (
            f"the {'only' if len(found) == 1 else 'least uncertain'} {origin} value, from {used[0].sources[0]}{remark}"
        )
        return Recommendation(used[0].value, used[0].uncertainty if used[0].is_stated else None, origin, reason, inputs)
    reason = f"the weighted mean of {len(used)} independent {origin} values{remark}"
    return Recommendation(*_consensus(used), origin, reason, inputs)


def _concordant(found: Sequence[Witness]) -> Sequence[Witness]:
    """Those that agree with the weighted median, if they hold a clear majority of the weight."""
    ordered = sorted(found, key=lambda witness: witness.value)
    weights = list(accumulate(witness.uncertainty**-2 for witness in ordered))
    centre = ordered[bisect_left(weights, weights[-1] / 2)]
    near = [w for w in found if abs(w.value - centre.value) <= 3 * hypot(w.uncertainty, centre.uncertainty)]
    return near if sum(witness.uncertainty**-2 for witness in near) > 0.65 * weights[-1] else found


def _consensus(used: Sequence[Witness]) -> tuple[float, float]:
    """DerSimonian and Laird's mean: scatter beyond the uncertainties widens the result and evens the weights."""
    values, variances = np.array([(witness.value, witness.uncertainty**2) for witness in used]).T
    shares = (1 / variances) / (1 / variances).sum()
    chi_squared = ((values - shares @ values) ** 2 / variances).sum()
    excess = max(0, chi_squared - len(values) + 1) / ((1 / variances).sum() * max(1 - shares @ shares, 1e-12))
    weights = 1 / (variances + excess)
    return float(f"{weights @ values / weights.sum():.7g}"), float(f"{weights.sum() ** -0.5:.2g}")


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
