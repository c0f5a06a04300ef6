"""Writing a version's scores and predictions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import sqlalchemy as sa

from tieline.models.solvent_effects.data import Evidence
from tieline.models.solvent_effects.design import Floats
from tieline.models.solvent_effects.ensemble import Ensemble, Inputs
from tieline.schema import catalogue
from tieline.schema.revision import Revision
from tieline.schema.tables import models

_ROWS_AT_ONCE = 1_000_000
_IDENTIFYING = ["reaction_id", "solvent_id", "temperature_k"]


def metrics(
    ensemble: Ensemble, inputs: Inputs, outputs: Floats, values: Floats, splits: Mapping[str, Any]
) -> dict[str, dict[str, dict[str, float]]]:
    """By property, split and name. `splits` has the rows of each."""
    found: dict[str, dict[str, dict[str, float]]] = {}
    for column, key in enumerate(ensemble.description.properties):
        estimates = ensemble.estimates(inputs, outputs, key)
        found[key] = {
            split: ensemble.scores(inputs.cases, np.where(rows, values[:, column], np.nan), estimates)
            for split, rows in splits.items()
        }
    return found


def write_cases(
    revision: Revision, id_: int, ensemble: Ensemble, found: Evidence, inputs: Inputs, outputs: Floats
) -> int:
    """A new version's predictions for every case that the store has a value for."""
    count = 0
    for start in range(0, outputs.shape[1], _ROWS_AT_ONCE):
        some = inputs.take(rows := slice(start, start + _ROWS_AT_ONCE))
        for key in found.properties:
            estimates = ensemble.estimates(some, outputs[:, rows], key).assign(
                reaction_id=found.reaction_ids[some.cases.reaction],
                solvent_id=found.solvent_ids[some.cases.solvent],
                temperature_k=some.cases.temperature.astype(float).round(2),
            )
            count += _append(revision, id_, key, estimates)
    return count


def write_missing(revision: Revision, id_: int, key: str, estimates: pd.DataFrame) -> None:
    """Of estimates with reaction_id, solvent_id and temperature_k, those that the version lacks."""
    columns, property_id = models.prediction.c, catalogue.property_ids(revision.connection)[key]
    query = sa.select(*(columns[name] for name in _IDENTIFYING))
    query = query.where(columns.model_version_id == id_, columns.property_id == property_id)
    stored = revision.select_where_in(query, columns.reaction_id, estimates["reaction_id"].unique().tolist())
    both = pd.concat([pd.DataFrame(stored, columns=_IDENTIFYING, dtype=float), estimates[_IDENTIFYING].astype(float)])
    _append(revision, id_, key, estimates[~both.duplicated().to_numpy()[len(stored) :]])


def _append(revision: Revision, id_: int, key: str, estimates: pd.DataFrame) -> int:
    rows = estimates.loc[estimates["error"].isna()].drop(columns=["doubt", "error"])
    rows = rows.assign(model_version_id=id_, property_id=catalogue.property_ids(revision.connection)[key])
    return len(revision.append_new("prediction", pa.Table.from_pandas(rows, preserve_index=False)))
