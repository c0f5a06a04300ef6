"""One job of the schedule file as a Prefect flow: load, check, train, export and summarise."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from prefect import flow, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed

from tieline.errors import PassingError, TielineError, is_passing
from tieline.etl.inbox import Inbox, find_ready
from tieline.etl.quality.check import check_store
from tieline.flows.cluster import on_flow_cluster
from tieline.flows.runtime import current_schedule_file, current_store
from tieline.flows.schedule import ExportEntry, Schedule, TrainEntry, read_schedule
from tieline.flows.summary import JobError, JobRun, describe_run, describe_store
from tieline.flows.webhook import report
from tieline.models.training import TrainSettings, train
from tieline.schema.locks import locked
from tieline.schema.store import Store
from tieline.warehouse.export import export
from tieline.warehouse.profile import find_structure

_RUN_LOCK = int.from_bytes(b"tierun")


class _Steps:
    """Each finds out from the store whether it has work to do, so any can be run again."""

    def __init__(self, store: Store, schedule: Schedule, name: str) -> None:
        self.store, self.schedule, self.job, self.run = store, schedule, schedule.job(name), JobRun(name)

    def attempt(self, name: str, step: Callable[[], Any]) -> bool:
        """Run it as a task with no parameters, retrying a passing fault. A failure is noted, and the run goes on."""
        delays = self.schedule.retry_seconds

        @task(
            name=name,
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=len(delays),
            retry_delay_seconds=delays or None,
            retry_condition_fn=lambda task, run, state: is_passing(state.data),
        )
        def run_step() -> None:
            step()

        try:
            run_step()
        except Exception as error:
            kind = "" if isinstance(error, TielineError | OSError) else f"{type(error).__name__}: "
            self.run.failures.append(f"{name}: {kind}{error}")
            return False
        return True

    def load(self) -> None:
        run = self.run
        inboxes = [Inbox(self.store, e.folder, e.settings(), e.replace_changed) for e in self.job.inbox]
        run.files = [outcome for outcome in run.files if not outcome.can_retry]  # Those of an earlier attempt.
        unreadable = find_ready(inboxes, self.schedule.settle_seconds)
        for inbox in inboxes:
            if inbox.ready:
                with on_flow_cluster(self.schedule.cluster):
                    for outcome in inbox.load():
                        run.files.append(outcome)
        run.waiting = [f"{inbox.folder.name}/{name}" for inbox in inboxes for name in inbox.waiting]
        run.bad_files = {f"{i.folder.name}/{name}": cause for i in inboxes for name, cause in i.bad_files.items()}
        for error in unreadable:
            # A folder that is missing may be a share that is not mounted yet.
            kind = TielineError if isinstance(error, PermissionError) else PassingError
            raise kind(f"{error.filename} cannot be read: {error.strerror}")

    def check(self) -> None:
        with on_flow_cluster(self.schedule.cluster):
            check_store(self.store)

    def train(self, entry: TrainEntry) -> None:
        if unknown := set(entry.property) - self.store.properties().keys():
            raise TielineError(f"there is no property {min(unknown)!r}: see `tieline properties`")
        settings = TrainSettings(
            entry.model,
            entry.property,
            entry.source,
            entry.seed,
            only_if_stale=True,
            only_if_no_worse=True,
            molecules=[find_structure(self.store, text).inchikey for text in entry.molecule],
            options=entry.options,
        )
        with on_flow_cluster(self.schedule.cluster):
            self.run.versions += [trained for trained in train(self.store, settings) if trained.is_new]

    def export(self, entry: ExportEntry) -> None:
        self.run.exports.append(export(self.store.location, **entry.model_dump()))

    def summarise(self) -> None:
        self.run.markdown = describe_store(self.store)

    def run_all(self, folder: Path) -> None:
        if self.job.inbox:
            self.attempt("load", self.load)
            bad = [f"{o.file}: {o.message}" for o in self.run.files if o.status == "failed"]
            self.run.failures += bad
        tokens: list[str | None] = []
        if not self.attempt("open the store", partial(self._note_token, tokens)) or not tokens:
            return
        # Telling that a model is up to date takes as long as describing every molecule, so an idle run does not ask.
        state = hashlib.sha256(repr((tokens, self.job.train, version("tieline"))).encode()).hexdigest()
        settled = folder / f"{self.run.job}.settled"
        if not settled.exists() or settled.read_text() != state:
            # Unchecked values must reach neither a model nor a collaborator.
            if not self.attempt("check", self.check):
                return
            if all([self.attempt(f"train {entry.model}", partial(self.train, entry)) for entry in self.job.train]):  # noqa: C419
                settled.write_text(state)
        for entry in self.job.export:
            self.attempt(f"export to {entry.folder.name}", partial(self.export, entry))
        self.attempt("summarise", self.summarise)

    def _note_token(self, tokens: list[str | None]) -> None:
        if self.store.exists():
            self.store.require()
            tokens.append(self.store.location.latest_token())


@contextmanager
def _server_turn(store: Store) -> Iterator[None]:
    """Runs on other machines wait too. The server lets go when the connection ends, so also after a crash."""
    with closing(store.location.connect()) as connection:
        with store.transactions.reported():
            connection.autocommit = True
            connection.execute("SELECT pg_advisory_lock(%s)", [_RUN_LOCK])
        yield


def _run_job(store: Store, schedule: Schedule, name: str) -> JobRun:
    steps, folder = _Steps(store, schedule, name), store.location.home / "schedules"
    with ExitStack() as held:
        if not held.enter_context(locked(folder / f"{name}.job.lock", wait=False)):
            return JobRun(name, is_skipped=True)
        held.enter_context(locked(folder / "run.lock"))
        if not store.location.server_url or steps.attempt("connect", lambda: held.enter_context(_server_turn(store))):
            steps.run_all(folder)
    steps.run.markdown = describe_run(steps.run) + steps.run.markdown
    return steps.run


def _report_crash(flow: Any, flow_run: Any, state: State[Any]) -> None:
    """Prefect calls this, from another process if the run's own was killed."""
    _finish(JobRun(flow_run.parameters["job"], failures=[f"the run crashed: {state.message}"]))


def _finish(run: JobRun) -> None:
    undelivered = report(current_store().location, current_schedule_file(), run)
    lines = [f"Error: {run.job}: {line}" for line in run.failures[:10] + undelivered]
    if os.environ.get("TIELINE_SERVING"):
        lines = [f"{run.job}: {run}", *lines] if run.files or run.versions else lines
        for line in lines:
            text = "".join(char if char.isprintable() else " " for char in line)
            print(f"{datetime.now():%Y-%m-%d %H:%M:%S} {text}", file=sys.stderr, flush=True)
    run.failures += undelivered


@flow(name="tieline-job", flow_run_name="{job}", persist_result=False, on_crashed=[_report_crash])
def job_flow(job: str) -> State[JobRun]:
    """Run a job of the schedule file. The store and the file are the process's own, and never parameters."""
    try:
        run = _run_job(current_store(), read_schedule(current_schedule_file()), job)
    except (TielineError, OSError) as error:
        run = JobRun(job, failures=[str(error)])
    if run.is_skipped:
        return Completed(name="Skipped", message=str(run), data=run)
    _finish(run)
    run.markdown = run.markdown or describe_run(run)
    key = job.lower().replace("_", "-")
    create_markdown_artifact(run.markdown, key=f"tieline-{key}", description=f"Summary of {key}")
    if run.failures:
        return Failed(message="\n".join(run.failures[:10]), data=JobError(run))
    return Completed(message=str(run), data=run)
