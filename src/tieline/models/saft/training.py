"""Fitting the store's fluids and pairs, and writing a version for each."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from tieline import progress
from tieline.chem.structure import connectivity
from tieline.errors import TielineError
from tieline.models import registry
from tieline.models.family import Arrays, Estimate
from tieline.models.metrics import scores
from tieline.models.parameters import write_sets
from tieline.models.registry import NewVersion, Version
from tieline.models.saft import fits
from tieline.models.saft.curves import PHASES, saturation_curves
from tieline.models.saft.data import equilibria, fluid_data, labels
from tieline.models.saft.fits import PAIR_PROPERTY, Choice, Fit
from tieline.models.saft.pure_fit import DENSITY_WEIGHT
from tieline.models.training import Trained, TrainSettings
from tieline.parallel import map_jobs
from tieline.schema import catalogue
from tieline.schema.revision import Revision
from tieline.schema.store import Store
from tieline.warehouse.publish import spooled_revision
from tieline.warehouse.snapshot import Snapshot, snapshot

NAME = "soft-saft"
_REVISION = 1
"""Raise it when a change to the fit should make stored versions stale."""
_WEIGHTS = pd.Series({"vapor_pressure": 1, "saturated_liquid_density": DENSITY_WEIGHT, PAIR_PROPERTY: 1})
_MOST_EXPLAINED = 3
_USED = ["measurement_id", "origin", "split"]
_TRAINED_ON = """
    SELECT model_version_id, measurement_id, origin, split FROM training_row JOIN measurement USING (measurement_id)
    JOIN data_column USING (data_column_id) WHERE split = 'train' AND list_contains(?::BIGINT[], model_version_id)"""


class _Job(NamedTuple):
    scope: str
    system_id: int
    choice: Choice
    fingerprint: str
    fit: Callable[[], Fit]
    also_used: pd.DataFrame
    """The measurements behind it that are not points of the fit."""


class _Done(NamedTuple):
    job: _Job
    fit: Fit
    is_promoted: bool

    def used(self) -> pd.DataFrame:
        own = self.fit.rows.explode("measurement_id").astype({"measurement_id": int})
        return pd.concat([own[_USED], self.job.also_used.assign(split="train")[_USED]])


def trained_rows(warehouse: Snapshot, versions: Iterable[Version]) -> pd.DataFrame:
    return warehouse.frame(_TRAINED_ON, [[version.model_version_id for version in versions]])


def is_among(rows: pd.DataFrame, measurement_ids: pd.Series) -> pd.Series:
    """Whether a row's measurement is one of these. A tie line has several."""
    return rows["measurement_id"].explode().isin(measurement_ids).groupby(level=0).any().reindex(rows.index)


class _Training:
    def __init__(self, store: Store, warehouse: Snapshot, settings: TrainSettings) -> None:
        self.store, self.warehouse, self.settings = store, warehouse, settings
        versions = [version for version in registry.versions(warehouse) if version.model == NAME]
        self.current = {v.scope: v for v in versions if v.is_current}
        # A later version that lost to the current one is not made again either.
        self.up_to_date = {
            (v.scope, v.fingerprint) for v in versions if v.version >= self.current.get(v.scope, v).version
        }
        self.trained = trained_rows(warehouse, self.current.values())
        self.asked = Choice(sorted(settings.sources), seed=settings.seed, **settings.options)
        self.kept_out = set(map(connectivity, settings.test or ()))
        self.done: dict[str, _Done] = {}
        self.unchanged: list[str] = []
        self.failed: dict[str, str] = {}

    def choice_for(self, scope: str, keeps_its_own: bool) -> Choice:
        if keeps_its_own and (version := self.current.get(scope)):
            options = json.loads(version.settings)
            # A pair that only follows its fluids keeps all its choices.
            asked = self.settings if self.settings.only_if_stale else TrainSettings(NAME, defaulted=frozenset(options))
            kept = asked.as_before(version.seed, options.pop("sources"), options=options)
            return Choice(sorted(kept.sources), seed=kept.seed, **kept.options)
        return self.asked

    def trained_on(self, scope: str) -> pd.DataFrame:
        return self.trained[self.trained["model_version_id"] == self.current[scope].model_version_id]

    def pure_jobs(self) -> list[_Job]:
        jobs = []
        fluids = fluid_data(self.warehouse, (), self.settings.molecules)
        self.failed = dict.fromkeys(set(self.settings.molecules) - fluids.keys(), "it has no vapour pressures")
        for scope, fluid in fluids.items():
            # A version that was fitted by hand keeps its sources and range when it is brought up to date.
            choice = self.choice_for(scope, self.settings.only_if_stale)
            fluid = fluid._replace(rows=choice.of(fluid.rows), constants=choice.of(fluid.constants))
            if connectivity(scope) not in self.kept_out and (len(fluid.rows) or self.settings.molecules):
                fingerprint = _fingerprint(pd.concat([fluid.rows, fluid.constants]))
                fit = partial(fits.fit_fluid, fluid, choice)
                jobs.append(_Job(scope, fluid.system_id, choice, fingerprint, fit, fluid.constants))
        return jobs

    def pair_jobs(self, only_follow: bool) -> list[_Job]:
        """Those asked for, and those whose pure parameters have just changed."""
        jobs = []
        for scope, rows in equilibria(self.warehouse, (), self.settings.molecules).groupby("pair"):
            keys, system_id = scope.split("+"), int(rows["system_id"].iat[0])
            is_named = set(keys) <= set(self.settings.molecules or keys)
            is_asked = is_named and not only_follow and len(self.asked.of(rows)) > 0
            follows = scope in self.current and any(key in self.done for key in keys)
            if not (is_asked or follows) or self.kept_out & set(map(connectivity, keys)):
                continue
            if None in (components := [self.component(key) for key in keys]):
                self.failed[scope] = "a component has no fitted parameters"
                continue
            arrays, used = zip(*filter(None, components), strict=True)
            parameters = np.array([each["parameters"] for each in arrays])
            choice = self.choice_for(scope, self.settings.only_if_stale or not is_asked)
            rows, also_used = choice.of(rows), pd.concat(used)
            fingerprint = _fingerprint(pd.concat([rows.explode("measurement_id"), also_used]), parameters.tobytes())
            fit = partial(fits.fit_binary, parameters, rows, choice)
            jobs.append(_Job(scope, system_id, choice, fingerprint, fit, also_used))
        return jobs

    def component(self, scope: str) -> tuple[Arrays, pd.DataFrame] | None:
        """What will be current for a fluid, and the measurements that it was trained on."""
        if (done := self.done.get(scope)) and done.is_promoted:
            return done.fit.arrays, done.used().query("split == 'train'")
        return (self.current[scope].arrays(self.store), self.trained_on(scope)) if scope in self.current else None

    def run(self, jobs: list[_Job], description: str) -> None:
        if self.settings.only_if_stale:
            self.unchanged += [job.scope for job in jobs if (job.scope, job.fingerprint) in self.up_to_date]
            jobs = [job for job in jobs if (job.scope, job.fingerprint) not in self.up_to_date]
        with progress.bar(description) as report:
            for number, (job, fit) in enumerate(zip(jobs, map_jobs(_attempt, [job.fit for job in jobs]), strict=True)):
                report(number / len(jobs))
                if isinstance(fit, str):
                    self.failed[job.scope] = fit
                else:
                    self.done[job.scope] = _Done(
                        job, fit, not self.settings.only_if_no_worse or self.is_no_worse(job, fit)
                    )

    def is_no_worse(self, job: _Job, fit: Fit) -> bool:
        """On the points that neither was fitted to, or on all of today's if there are none."""
        if job.scope not in self.current:
            return True
        old = dict(self.current[job.scope].arrays(self.store))
        if fits.is_pair(old) and not np.array_equal(old["parameters"], fit.arrays["parameters"]):
            return True  # The old one belongs to pure parameters that are no longer in use.
        unseen = fit.rows[
            (fit.rows["split"] == "test") & ~is_among(fit.rows, self.trained_on(job.scope)["measurement_id"])
        ]
        rows = unseen if len(unseen) else fit.rows
        new_error, old_error = ((fits.mean_errors(arrays, rows) * _WEIGHTS).sum() for arrays in (fit.arrays, old))
        return new_error <= old_error * (1 + 1e-6)


def _attempt(fit: Callable[[], Fit]) -> Fit | str:
    try:
        return fit()
    except TielineError as error:
        return str(error)


def _fingerprint(rows: pd.DataFrame, more: bytes = b"") -> str:
    ids = np.sort(rows["measurement_id"].to_numpy(np.int64))
    return hashlib.sha256(f"{_REVISION}:".encode() + ids.tobytes() + more).hexdigest()


def _check(settings: TrainSettings) -> None:
    if unknown := set(settings.properties) - {*PHASES, PAIR_PROPERTY}:
        raise TielineError(f"{NAME} does not predict {unknown.pop()}, but {', '.join(PHASES)} and {PAIR_PROPERTY}")
    low, high = settings.options["min_temperature"], settings.options["max_temperature"]
    if not 0 <= low < (high or np.inf) <= np.inf:
        raise TielineError("the temperatures are in kelvin, and the lowest must be under the highest")
    if set(map(connectivity, settings.molecules)) & set(map(connectivity, settings.test or ())):
        raise TielineError(f"a molecule to fit is also in the test file, and {NAME} needs a fluid's own data")


def train(store: Store, settings: TrainSettings) -> list[Trained]:
    """One version per fluid and per pair. A fluid that is named must be fitted, unless only a pair of it could be."""
    _check(settings)
    keys = set(settings.properties or [*PHASES, PAIR_PROPERTY])
    with snapshot(store.location) as warehouse:
        training = _Training(store, warehouse, settings)
        if keys & PHASES.keys():
            training.run(training.pure_jobs(), "Fitting fluids")
        training.run(training.pair_jobs(PAIR_PROPERTY not in keys), "Fitting pairs")
        reached = {key for scope in (*training.done, *training.unchanged) for key in scope.split("+")}
        names = labels(warehouse, training.failed)
    problems = {scope: f"{names[scope]} cannot be fitted: {reason}" for scope, reason in training.failed.items()}
    if missed := [problems[key] for key in settings.molecules if key in problems and key not in reached]:
        raise TielineError(missed[0])
    if not reached:
        raise TielineError(
            next(iter(problems.values()), None)
            or "there are no vapour pressures, densities or binary equilibria to fit: load some, or run `tieline build`"
        )
    if len(problems) > _MOST_EXPLAINED:
        skipped = "; ".join(names[scope] for scope in problems)
        progress.say(f"Skipped, as {NAME} cannot fit them (--molecule says why): {skipped}")
    else:
        for problem in problems.values():
            progress.say(f"Skipped: {problem}")
    kept = (training.current[scope] for scope in training.unchanged if scope in training.current)
    trained = [Trained(NAME, version.version, version.property, False, 0) for version in kept]
    with spooled_revision(store, f"train {NAME}") as revision:
        property_ids = catalogue.property_ids(revision.connection)
        return trained + [_write(store, revision, done, property_ids) for done in training.done.values()]


def _write(store: Store, revision: Revision, done: _Done, property_ids: Mapping[str, int]) -> Trained:
    job, fit, used = done.job, done.fit, done.used()
    found, sets = fits.estimates(fit.arrays, fit.rows).dropna(subset="value"), fits.parameter_sets(fit.arrays)
    if fits.is_pair(fit.arrays):
        keys = [PAIR_PROPERTY]
        predicted = found.assign(temperature_k=found["temperature"], in_training=found["split"] == "train")
    else:
        keys = list(PHASES)
        predicted = saturation_curves(sets[0], float(fit.arrays["molar_mass"]), fit.arrays["scatter"])
        predicted = predicted.dropna(subset="value").assign(in_training=True)
    metrics: dict[str, dict[str, dict[str, float]]] = {}
    for (key, split), rows in found.groupby(["property", "split"]):
        metrics.setdefault(key, {})[split] = scores(rows["measured"].to_numpy(), rows)
    settings = job.choice._asdict()
    new = NewVersion(
        model=NAME,
        properties=keys,
        seed=settings.pop("seed"),
        settings=settings,
        origins=sorted(set(used["origin"])),
        fingerprint=job.fingerprint,
        arrays=fit.arrays,
        training_rows=pa.table(
            {"measurement_id": used["measurement_id"].to_numpy(), "split": used["split"].to_numpy(str)}
        ),
        metrics=metrics,
        scope=job.scope,
    )
    id_, number = registry.write_version(store, revision, new)
    if done.is_promoted:
        registry.promote(revision, id_)
    write_sets(revision, id_, [(job.system_id, each) for each in sets])
    rows = predicted.filter(["point_id", "phase", "temperature_k", *Estimate._fields, "in_training"]).assign(
        model_version_id=id_, system_id=job.system_id, property_id=predicted["property"].map(property_ids)
    )
    revision.append_new("prediction", pa.Table.from_pandas(rows, preserve_index=False))
    return Trained(NAME, number, keys[0], True, len(rows), done.is_promoted)
