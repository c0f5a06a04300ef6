"""The process that makes a deployment of each job, and starts their runs. `serving` gives it its environment."""

import os
import sys
from typing import Any

import httpx
from prefect import get_client, serve
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.client.schemas.objects import StateType
from prefect.schedules import Schedule as Timing
from prefect.states import Crashed
from prefect.types.entrypoint import EntrypointType

from tieline.errors import TielineError
from tieline.flows.jobs import job_flow
from tieline.flows.runtime import current_schedule_file
from tieline.flows.schedule import read_schedule


def _clear_up(tag: str, names: list[str]) -> None:
    """Only one `serve` runs on a data folder. So a run that seems to be at work died with the last one."""
    mine: Any = {"tags": {"all_": [tag]}}
    unfinished: Any = {"state": {"type": {"any_": [StateType.PENDING, StateType.RUNNING, StateType.CANCELLING]}}}
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=FlowRunFilter(**mine, **unfinished)):
            client.set_flow_run_state(run.id, Crashed(message="`tieline serve` ended during this run"), force=True)
        for deployment in client.read_deployments(deployment_filter=DeploymentFilter(**mine)):
            if deployment.name not in names:
                client.delete_deployment(deployment.id)


def main() -> None:
    # Several data folders may share a Prefect server.
    schedule, own_id = read_schedule(current_schedule_file()), os.environ["TIELINE_SERVING"]
    deployments: list[Any] = [
        job_flow.to_deployment(
            f"{name}-{own_id}",
            schedule=Timing(**job.timing(schedule.timezone)),
            parameters={"job": name},
            tags=[f"tieline-{own_id}"],
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        for name, job in schedule.jobs.items()
    ]
    _clear_up(f"tieline-{own_id}", [deployment.name for deployment in deployments])
    for name in schedule.jobs:
        print(f"{name}: next run at {schedule.next_runs(name, 1)[0]:%Y-%m-%d %H:%M:%S %Z}", file=sys.stderr, flush=True)
    # Each job has at most one run at work or waiting. The place that is left skips those that fall due meanwhile.
    serve(*deployments, limit=len(deployments) + 1, print_starting_message=False)


if __name__ == "__main__":
    try:
        main()
    except TielineError as error:
        sys.exit(f"Error: {error}")
    except Exception as error:
        if os.environ.get("TIELINE_DEBUG"):
            raise
        # The text may quote a URL with a password.
        status = f" {error.response.status_code}" if isinstance(error, httpx.HTTPStatusError) else ""
        sys.exit(f"Error: the Prefect server failed or is out of reach ({type(error).__name__}{status})")
