"""Serving a schedule file as Prefect deployments, on the user's Prefect server or on one of our own."""

import os
import secrets
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import httpx

from tieline import progress
from tieline.errors import TielineError
from tieline.flows.tether import tethered
from tieline.schema.location import Location
from tieline.schema.locks import locked

USUAL_PORT = 4200
_START_SECONDS = 600
_HOST = "127.0.0.1"


def serve(location: Location, schedule_file: Path, port: int | None, should_stop: Callable[[], bool]) -> None:
    """Returns once `should_stop` says so. Raises TielineError if the server or the runner ends by itself."""
    from prefect.settings import get_current_settings

    folder, configured = location.home / "schedules", get_current_settings().api.url
    own = dict(os.environ)
    with ExitStack() as running:
        if not running.enter_context(locked(folder / "serve.lock", wait=False)):
            raise TielineError(f"another `tieline serve` is running on {location.home}")
        watched = {}
        if configured and port is not None:
            raise TielineError("--port is for tieline's own Prefect server, and PREFECT_API_URL names another")
        if not configured:
            settings, watched["Prefect server"] = running.enter_context(_own_server(folder, port, should_stop))
            own |= settings
        own |= {
            "TIELINE_HOME": str(location.home),
            "TIELINE_DB": location.server_url or "",
            "TIELINE_FILES": location.files_url or "",
            "TIELINE_SCHEDULES": str(schedule_file),
            "TIELINE_SERVING": _kept_secret(folder / "id", lambda: secrets.token_hex(3)),
            # Prefect gets the whole log, and the terminal a line per run.
            "PREFECT_LOGGING_LEVEL": "INFO",
            "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
        }
        if not should_stop():
            watched["runner"] = running.enter_context(tethered(["tieline.flows.runner"], own))
        while not should_stop():
            for name, process in watched.items():
                if process.poll() is not None:
                    raise TielineError(
                        f"the {name} has stopped" + f": see {folder / 'server.log'}" * (name != "runner")
                    )
            time.sleep(0.2)


@contextmanager
def _own_server(
    folder: Path, port: int | None, should_stop: Callable[[], bool]
) -> Iterator[tuple[dict[str, str], "subprocess.Popen[bytes]"]]:
    """Whoever can reach a Prefect server can make its runner execute code, so even on loopback it has a password."""
    port = _free_port(port)
    login = _kept_secret(folder / "login", lambda: f"tieline:{secrets.token_urlsafe(18)}")
    client = {"PREFECT_API_URL": f"http://{_HOST}:{port}/api", "PREFECT_API_AUTH_STRING": login}
    (home := folder / "prefect").mkdir(mode=0o700, exist_ok=True)
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("TIELINE_", "PG"))}
    environment |= client | {
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_API_AUTH_STRING": login,
        "PREFECT_SERVER_LOGGING_LEVEL": "WARNING",
        "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
    }
    command = ["uvicorn", "--factory", "prefect.server.api.server:create_app", "--host", _HOST, "--port", str(port)]
    command += ["--log-level", "warning", "--timeout-graceful-shutdown", "5"]
    with (
        (folder / "server.log").open("wb") as log,
        tethered(command, environment, stdout=log, stderr=log) as server,
        locked(folder / "server.lock"),
    ):
        (folder / "server").write_text(client["PREFECT_API_URL"])
        deadline = time.monotonic() + _START_SECONDS
        while not should_stop() and not _answers(client["PREFECT_API_URL"]):
            if server.poll() is not None or time.monotonic() > deadline:
                raise TielineError(f"the Prefect server did not start: see {folder / 'server.log'}")
            time.sleep(0.3)
        progress.say(f"Prefect is at http://{_HOST}:{port}. Its password is the text of {folder / 'login'}")
        # A proxy would be sent the password, and could not reach the server anyway.
        yield client | {name: f"{_HOST},{os.environ.get(name, '')}" for name in ("NO_PROXY", "no_proxy")}, server


def on_served_server(location: Location) -> Any:
    """A context in which flows report to the server of a running `serve`, if it has one of its own."""
    from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings

    folder = location.home / "schedules"
    with locked(folder / "server.lock", shared=True, wait=False) as is_stopped:
        if is_stopped or not (folder / "server").exists() or not _answers(url := (folder / "server").read_text()):
            return nullcontext()
    return temporary_settings({PREFECT_API_URL: url, PREFECT_API_AUTH_STRING: (folder / "login").read_text()})


def _answers(api_url: str) -> bool:
    with suppress(httpx.HTTPError):
        return httpx.get(f"{api_url}/health", trust_env=False).is_success
    return False


def _free_port(wanted: int | None) -> int:
    for port in (USUAL_PORT, 0) if wanted is None else (wanted,):
        with suppress(OSError, OverflowError), socket.create_server((_HOST, port)) as probe:
            return int(probe.getsockname()[1])
    raise TielineError(f"the port {wanted} is not free: choose another, or 0 for any")


def _kept_secret(path: Path, make: Callable[[], str]) -> str:
    if not path.exists() or not path.read_text():
        path.touch(0o600)
        path.write_text(make())
    return path.read_text().strip()
