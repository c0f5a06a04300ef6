"""Setting Prefect up before it is imported, and giving flows their store."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from tieline.schema.location import Location
from tieline.schema.store import Store

# A database URL may hold a password, so it is never a flow's parameter.
_location: ContextVar[Location | None] = ContextVar("location", default=None)

_DEFAULTS = {
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "DO_NOT_TRACK": "1",
    # The stock 20 seconds are too few on a busy machine.
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "180",
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
    # The command line reports a failure itself, without a traceback.
    "PREFECT_LOGGING_LEVEL": "CRITICAL",
    "PREFECT_SERVER_LOGGING_LEVEL": "CRITICAL",
}


@contextmanager
def flows_on(location: Location) -> Iterator[None]:
    """Import and run flows inside this. They use the user's Prefect server if one is configured."""
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    if not Path("~/.prefect/profiles.toml").expanduser().exists():
        os.environ.setdefault("PREFECT_HOME", str(location.home / "prefect"))
    location.home.mkdir(parents=True, exist_ok=True)
    token = _location.set(location)
    try:
        yield
    finally:
        _location.reset(token)


def current_store() -> Store:
    """That of `flows_on`, or else of TIELINE_HOME and TIELINE_DB."""
    return Store(_location.get() or Location.find())
