"""Calibrating on what the store holds, and writing a version for a scheme."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from tieline import progress
from tieline.chem.atom_types import content_name
from tieline.errors import TielineError
from tieline.models import registry
from tieline.models.family import Array, Estimate
from tieline.models.force_field import stored
from tieline.models.force_field.calibration import Calibration, calibrate, check_starts, in_angstrom
from tieline.models.force_field.data import Fluid, Selection, fingerprint, fitted, read_fluids
from tieline.models.force_field.options import NAME
from tieline.models.force_field.predicting import estimates_for
from tieline.models.force_field.scheme import Scheme, load_scheme, packaged_schemes
from tieline.models.force_field.surrogates import Runs
from tieline.models.metrics import scores
from tieline.models.parameters import ParameterSet, write_sets
from tieline.models.predictions import write_predictions
from tieline.models.registry import NewVersion, Version
from tieline.models.training import Trained, TrainSettings
from tieline.models.training_data import is_held_out
from tieline.schema.atom_types import add_atom_types
from tieline.schema.revision import Revision
from tieline.schema.store import Store
from tieline.schema.views.calibrations import FINDINGS
from tieline.warehouse.snapshot import Snapshot, snapshot

EQUATION = "lennard_jones"
# Another fifth is held out whenever the runs change, which moves the score by this much.
_SCORE_TOLERANCE = 1.5
_ORIGINS = "SELECT DISTINCT origin FROM measurements SEMI JOIN used USING (measurement_id) ORDER BY 1"
_SYSTEMS = "SELECT content_key, system_id FROM system WHERE list_contains(?::TEXT[], content_key)"
_TEST_MAPE = """SELECT avg(value) FROM model_metrics
    WHERE model = ? AND version = ? AND split = 'test' AND metric = 'mape'"""


class _Done(NamedTuple):
    calibration: Calibration
    new: NewVersion
    predictions: pd.DataFrame
    is_promoted: bool


def train(store: Store, settings: TrainSettings) -> list[Trained]:
    current, results, done = stored.current_versions(store), [], []
    versions = stored.own_versions(store)
    if settings.only_if_stale and current and "scheme" in settings.defaulted:
        schemes = [stored.read_calibration(store, version).scheme for version in current.values()]
    else:
        schemes = [stored.find_scheme(store, settings.options["scheme"])]
    for scheme in schemes:
        before, asked = current.get(scheme.name), settings
        if settings.only_if_stale and before:
            asked = _as_before(settings, before)
        # A later version that lost to the current one is not made again either.
        known = [v.fingerprint for v in versions if before and v.scope == before.scope and v.version >= before.version]
        if new := _calibrated(store, scheme, asked, before, known if settings.only_if_stale else []):
            done.append(new)
        else:
            own = [v for v in versions if v.is_current and v.scope == scheme.name]
            results += [Trained(NAME, v.version, v.property, False, 0) for v in own]
    if done:
        with store.revision(f"train {NAME}") as revision:
            results += [trained for each in done for trained in _write(store, revision, each)]
    for each in done:
        _describe(each)
    return results


def _as_before(settings: TrainSettings, version: Version) -> TrainSettings:
    old = json.loads(version.settings)
    kept = settings.as_before(version.seed, old["sources"], old["molecules"], old["test"], old)
    return replace(kept, properties=settings.properties or old["properties"])


def _calibrated(
    store: Store, scheme: Scheme, settings: TrainSettings, before: Version | None, up_to_date: Sequence[str]
) -> _Done | None:
    form, starts, top = (settings.options[name] for name in ("objective", "starts", "top"))
    check_starts(starts)
    if not 0 <= top <= len(scheme.parameter_names):
        raise TielineError(f"--top must be from 1 to the {len(scheme.parameter_names)} parameters of {scheme.name}")
    chosen = {name: sorted(getattr(settings, name)) for name in ("molecules", "properties", "sources")}
    selection = Selection(form, settings.molecules, settings.properties, settings.sources).within(store, scheme)
    choices: dict[str, Any] = {**settings.options, **chosen, "scheme": scheme.name, "test": settings.test}
    with snapshot(store.location) as warehouse:
        fluids = read_fluids(store, warehouse, selection, [scheme])
    mark = fingerprint(fluids, json.dumps([choices, settings.seed, scheme.model_dump()], sort_keys=True))
    if mark in up_to_date:
        return None
    is_test = is_held_out([fluid.inchikey for fluid in fluids], settings.seed, settings.test or ())
    if is_test.all():
        raise TielineError("--test keeps out every molecule that could be calibrated on")
    fluids = fitted(fluids)
    calibrated, kept_out = ([f for f, test in zip(fluids, is_test, strict=True) if test == side] for side in (0, 1))
    calibration = calibrate(scheme, calibrated, starts, settings.seed, top, kept_out)
    metrics = _metrics(calibration, settings.seed)
    rows = pa.table(
        {
            "measurement_id": np.concatenate([fluid.measurement_ids for fluid in fluids]),
            "split": np.repeat(np.where(is_test, "test", "train"), [len(fluid.measurement_ids) for fluid in fluids]),
        }
    )
    with snapshot(store.location) as warehouse:
        origins = [origin for (origin,) in warehouse.execute(_ORIGINS, used=rows).fetchall()]
        systems = dict(warehouse.execute(_SYSTEMS, [[fluid.inchikey for fluid in fluids]]).fetchall())
        arrays = stored.as_arrays(calibration)
        new = NewVersion(NAME, [*metrics], settings.seed, choices, origins, mark, arrays, rows, metrics, scheme.name)
        is_worse = before and settings.only_if_no_worse and _is_worse(store, warehouse, calibration, new, before)
    predictions = pd.concat(
        estimates_for(calibration, fluid.inchikey, fluid.surrogate.properties, fluid.temperatures).assign(
            inchikey=fluid.inchikey, system_id=systems[fluid.inchikey]
        )
        for fluid in fluids
    )
    return _Done(calibration, new, predictions[predictions["property"].isin([*metrics])], not is_worse)


def _compared(fluid: Fluid, runs: Runs, estimates: Array, split: str) -> pd.DataFrame:
    columns = dict(zip(Estimate._fields, estimates.reshape(3, -1), strict=False))
    keys = np.tile(fluid.surrogate.properties, len(runs.values))
    return pd.DataFrame(columns | {"run": runs.values.ravel(), "property": keys, "split": split, "in_domain": True})


def _metrics(calibration: Calibration, seed: int) -> dict[str, dict[str, dict[str, float]]]:
    """The usual scores are the surrogates', on runs. reference_mape is the force field's, on reference values."""
    tables = []
    with progress.bar("Scoring surrogates") as report:
        for number, fluid in enumerate(calibration.fluids, 1):
            runs = fluid.surrogate.runs
            tables.append(_compared(fluid, runs, fluid.surrogate.estimate(*runs[:2], of_a_run=True), "train"))
            tables.append(_compared(fluid, *fluid.surrogate.held_out_estimates(seed), "test"))
            report(number / len(calibration.fluids))
    metrics: dict[str, dict[str, dict[str, float]]] = {}
    for (key, split), rows in pd.concat(tables).dropna().groupby(["property", "split"], sort=False):
        metrics.setdefault(key, {})[split] = scores(rows["run"].to_numpy(), rows)
    for (key, split), errors in calibration.deviations.groupby(["property", "split"])["deviation_percent"]:
        if key in metrics:
            own = {"reference_mape": errors.abs().mean(), "reference_n": len(errors)}
            metrics[key][split] = metrics[key].get(split, {}) | own
    return metrics


def _is_worse(store: Store, warehouse: Snapshot, calibration: Calibration, new: NewVersion, before: Version) -> bool:
    """If the new surrogates are clearly worse on held-out runs, or rate the old parameters above the new."""
    (old_error,) = warehouse.execute(_TEST_MAPE, [NAME, before.version]).fetchall()[0]
    errors = [splits["test"]["mape"] for splits in new.metrics.values() if "mape" in splits.get("test", ())]
    if old_error and errors and np.mean(errors) > _SCORE_TOLERANCE * old_error:
        return True
    old, objective = stored.read_calibration(store, before), calibration.objective
    if list(old.scheme.patterns.items()) != list(calibration.scheme.patterns.items()):
        return False
    return objective(objective.point(old.parameters))[0] < 0.999 * calibration.minima[0].value


def _write_parameters(revision: Revision, version_id: int, calibration: Calibration) -> None:
    scheme, estimates, modes = calibration.scheme, calibration.estimates(), calibration.eigenvalues()
    is_packaged = scheme.name in packaged_schemes() and load_scheme(scheme.name).patterns == scheme.patterns
    name = scheme.name if is_packaged else content_name(scheme.name, scheme.patterns)
    type_ids = add_atom_types(revision, ((name, *entry) for entry in scheme.patterns.items()))
    sets = []
    for (atom_type, status), rows in estimates.groupby(["atom_type", "parameter_status"], sort=False):
        entries = {}
        for row in rows.to_dict("records"):
            entries[row["parameter"]] = row["value"], row["unit"]
            for finding in FINDINGS:
                unit = row["unit"] if finding in ("lower_bound", "upper_bound") else "1"
                entries[f"{finding}_of_{row['parameter']}"] = row[finding], unit
        for mode in modes[modes["mostly"].isin(rows["parameter"])].itertuples():
            entries[f"eigenvalue_{mode.eigenvalue_rank}"] = mode.eigenvalue, "1"
        values = np.array([value for value, _ in entries.values()], float)
        # No uncertainties: the misfit is the model's own, so the inverse Hessian is no covariance.
        units, covariance = {key: unit for key, (_, unit) in entries.items()}, np.zeros((len(values), len(values)))
        sets.append((type_ids[name, atom_type], ParameterSet(EQUATION, status, units, values, covariance)))
    write_sets(revision, version_id, sets, "atom_type_id")


def _write(store: Store, revision: Revision, done: _Done) -> list[Trained]:
    version_id, number = registry.write_version(store, revision, done.new)
    _write_parameters(revision, version_id, done.calibration)
    write_predictions(revision, version_id, done.predictions, [fluid.inchikey for fluid in done.calibration.fluids])
    if done.is_promoted:
        registry.promote(revision, version_id)
    counts = done.predictions.loc[done.predictions["error"].isna(), "property"].value_counts()
    return [Trained(NAME, number, key, True, int(counts.get(key, 0)), done.is_promoted) for key in done.new.properties]


def _describe(done: _Done) -> None:
    calibration = done.calibration
    best, starts = calibration.minima[0], sum(minimum.starts for minimum in calibration.minima)
    progress.say(
        f"{calibration.scheme.name} on {', '.join(fluid.label for fluid in calibration.fluids)}: objective "
        f"{best.value:,.1f} from {best.starts} of {starts} starts, distinct minima {len(calibration.minima)}"
    )
    for row in in_angstrom(calibration.estimates()).itertuples():
        progress.say(f"  {row.parameter:<14}{row.value:8.4f} {row.unit:<9} rank {row.estimability_rank}")
    for split, errors in calibration.deviations.groupby("split", sort=False)["deviation_percent"]:
        which = "reference values" if split == "train" else "test molecules"
        progress.say(f"Mean deviation from the {which}, by the surrogates: {errors.abs().mean():.1f}%")
    for warning in calibration.warnings():
        progress.say(f"Warning: {warning}")
    progress.say("The test scores are the surrogates', on held-out parameter sets. More: `tieline force-field show`")
