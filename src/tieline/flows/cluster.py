"""Spreading work over an existing Dask cluster.

Workers get bytes and arrays, and return them. They need no database, password, shared folder or Prefect server.
"""

import logging
import pickle
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from importlib.metadata import version
from typing import Any

from tieline.errors import PassingError, TielineError
from tieline.extras import require_extra
from tieline.parallel import spread_over

# An adaptive cluster starts its workers only once there is work.
WORKER_WAIT_SECONDS = 600
_MOST_IN_FLIGHT = 128


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """For commands, which start no Prefect. Raises PassingError if the scheduler is out of reach."""
    require_extra("cluster", "a cluster")
    from distributed import Client

    with ExitStack() as stack, _using(lambda: stack.enter_context(Client(address, set_as_default=False))):
        yield


@contextmanager
def on_flow_cluster(address: str | None = None) -> Iterator[None]:
    """Inside a flow: the cluster at `address`, or else that of the flow's DaskTaskRunner, if it has one."""
    from prefect.context import FlowRunContext

    with ExitStack() as stack:
        runner: Any = getattr(FlowRunContext.get(), "task_runner", None)
        if address:
            require_extra("cluster", "a cluster")
            from prefect_dask.task_runners import DaskTaskRunner

            runner = stack.enter_context(DaskTaskRunner(address=address))
        if hasattr(type(runner), "client"):
            stack.enter_context(_using(lambda: runner.client))
        yield


@contextmanager
def _using(connect: Callable[[], Any]) -> Iterator[None]:
    import distributed  # noqa: F401  It sets its log levels when imported.

    # The caller reports a failure itself, without a traceback.
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = connect()
    except ValueError:
        raise TielineError("a cluster's address is that of its Dask scheduler, such as tcp://host:8786") from None
    except (OSError, RuntimeError, TypeError) as error:
        raise PassingError(f"cannot reach the Dask scheduler: {error}") from None
    with spread_over(partial(_map, client)):
        yield


def _map(client: Any, work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    import cloudpickle

    pending: deque[Any] = deque()
    try:
        for item in items:
            with _losses_reported(), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                # As bytes, which Dask neither searches for keys nor has the scheduler unpickle. Unlike scattered
                # data, they outlive any worker.
                pending.append(client.submit(_run, _release(), cloudpickle.dumps((work, item)), pure=False))
                is_full = len(pending) >= min(_MOST_IN_FLIGHT, 8 + 2 * sum(client.nthreads().values()))
            if is_full:
                yield _result(client, pending.popleft())
        while pending:
            yield _result(client, pending.popleft())
    finally:
        pending.clear()  # Dask drops the work that nobody waits for.


def _result(client: Any, future: Any) -> Any:
    last_seen = time.monotonic()
    with _losses_reported():
        while True:
            try:
                failure, result = future.result(timeout=5)
                break
            except TimeoutError:
                if client.nthreads():
                    last_seen = time.monotonic()
                elif time.monotonic() - last_seen >= WORKER_WAIT_SECONDS:
                    raise PassingError(f"the cluster has had no worker for {WORKER_WAIT_SECONDS} s") from None
    if failure:
        raise failure
    return result


@contextmanager
def _losses_reported() -> Iterator[None]:
    from distributed import KilledWorker
    from distributed.client import ClosedClientError

    try:
        yield
    except KilledWorker:
        raise TielineError("one piece of work killed several Dask workers in turn: give them more memory") from None
    except (CancelledError, ClosedClientError, OSError) as error:
        raise PassingError(f"the Dask scheduler was lost ({type(error).__name__})") from None


def _run(release: str, job: bytes) -> tuple[Exception | None, Any]:
    """The work's own failure is returned, to tell it from the cluster's."""
    try:
        if release != _release():
            raise TielineError(f"a Dask worker has tieline {_release()}, and this machine {release}: install the same")
        work, item = pickle.loads(job)
        with spread_over(map):  # The worker's other cores have work of their own.
            return None, work(item)
    except Exception as error:
        return error, None


@cache
def _release() -> str:
    return version("tieline")
