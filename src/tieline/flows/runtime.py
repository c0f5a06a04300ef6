"""Running flows on a store."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from tieline.schema.location import Location
from tieline.schema.store import Store

# A database URL may hold a password, so it is never a flow's parameter.
_location: ContextVar[Location | None] = ContextVar("location", default=None)


@contextmanager
def flows_on(location: Location) -> Iterator[None]:
    """Import and run flows inside this. They use the user's Prefect server if one is configured."""
    # The caller reports a failure itself, without a traceback.
    for name in ("PREFECT_LOGGING_LEVEL", "PREFECT_SERVER_LOGGING_LEVEL"):
        os.environ.setdefault(name, "CRITICAL")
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
