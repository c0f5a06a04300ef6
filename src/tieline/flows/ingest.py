"""Loading files as a Prefect flow, with a task run per path."""

from pathlib import Path
from typing import Any

from prefect import flow

from tieline.errors import TielineError
from tieline.etl.ingest import load_paths
from tieline.etl.loading.loader import Outcome
from tieline.etl.loading.settings import load_settings
from tieline.etl.quality.check import check_load
from tieline.flows.build import step
from tieline.flows.runtime import current_store


@step
def load_path(path: str | Path, options: dict[str, Any]) -> list[Outcome]:
    return list(load_paths(current_store(), [path], load_settings(**options)))


@step
def check_and_recommend() -> None:
    check_load(current_store())


@flow(name="tieline-ingest", persist_result=False)
def ingest_flow(paths: list[str | Path], options: dict[str, Any] | None = None) -> list[Outcome]:
    """`options` are those of `Database.ingest`. If a file is unreadable, the others load and the run fails."""
    outcomes = [outcome for path in paths for outcome in load_path(path, options or {})]
    if any(outcome.load_id for outcome in outcomes):
        check_and_recommend()
    if failed := [f"{outcome.file}: {outcome.message}" for outcome in outcomes if outcome.status == "failed"]:
        raise TielineError("\n".join(failed))
    return outcomes
