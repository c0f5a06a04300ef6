"""The part of the Python API that runs schedules, and spreads work over a cluster."""

from contextlib import AbstractContextManager
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

import pandas as pd

from tieline.api.base import Base, PathLike

if TYPE_CHECKING:
    from tieline.flows.summary import JobRun


class Scheduling(Base):
    """`file` is the schedule file: by default TIELINE_SCHEDULES, or else schedules.toml in the data folder."""

    def init_schedule(self, file: PathLike | None = None) -> Path:
        """Write a starter file, and make its inbox. A file that exists is never overwritten."""
        from tieline.flows.runtime import schedule_file
        from tieline.flows.schedule import write_starter

        write_starter(path := schedule_file(self.location, file))
        return path

    def schedule(self, file: PathLike | None = None, *, runs: int = 1) -> pd.DataFrame:
        """Check the file, and return the next `runs` runs of each job in order of time."""
        from tieline.flows.runtime import flows_on, schedule_file
        from tieline.flows.schedule import read_schedule

        schedule = read_schedule(schedule_file(self.location, file))
        with flows_on(self.location):
            schedule.check(self.location.home)
            rows = [
                (
                    name,
                    time,
                    job.when,
                    ", ".join(str(entry.folder) for entry in job.inbox),
                    ", ".join(entry.model for entry in job.train),
                    ", ".join(str(entry.folder) for entry in job.export),
                )
                for name, job in schedule.jobs.items()
                for time in schedule.next_runs(name, max(1, runs))
            ]
        table = pd.DataFrame(rows, columns=["job", "next_run", "when", "inbox", "train", "export"])
        return table.sort_values("next_run", kind="stable", ignore_index=True)

    def run_job(self, job: str, file: PathLike | None = None) -> "JobRun":
        """Run a job once now, as a Prefect flow. If a part fails, the rest runs, and then JobError is raised."""
        from tieline.flows.runtime import flows_on, schedule_file
        from tieline.flows.schedule import read_schedule
        from tieline.flows.serving import on_served_server

        read_schedule(path := schedule_file(self.location, file)).job(job)  # Before Prefect's slow start.
        with flows_on(self.location, path), on_served_server(self.location):
            from tieline.flows.jobs import job_flow

            return job_flow(job, return_state=True).result()  # type: ignore[return-value]

    def serve(self, file: PathLike | None = None, *, port: int | None = None, stop: Event | None = None) -> None:
        """Run the jobs as Prefect deployments, until `stop` is set or the process is interrupted.

        With no Prefect server configured, one is started on loopback at `port`, and stopped at the end.
        """
        from tieline.flows.runtime import flows_on, schedule_file
        from tieline.flows.serving import serve

        self.schedule(file)
        with flows_on(self.location):
            serve(self.location, schedule_file(self.location, file), port, (stop or Event()).is_set)

    def cluster(self, address: str) -> AbstractContextManager[None]:
        """Inside this context, parsing, identity, training and prediction use the Dask scheduler at `address`."""
        from tieline.flows.cluster import on_cluster

        return on_cluster(address)
