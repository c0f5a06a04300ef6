"""A child process that cannot outlive its parent, even if that is killed with SIGKILL.

A small process stands between the two. When its input closes, it stops the child and all that the child started.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

_GRACE_SECONDS = 30


@contextmanager
def tethered(
    module: Sequence[str], environment: Mapping[str, str], **streams: Any
) -> Iterator["subprocess.Popen[bytes]"]:
    """Runs `python -m` with these arguments. The process that is yielded ends when that does."""
    command = [sys.executable, "-P", "-m", __name__, sys.executable, "-P", "-m", *module]
    path = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    # In a session of its own, so that Ctrl-C reaches only the parent, which stops its children in order.
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, env={**environment, **path}, start_new_session=True, **streams
    ) as tether:
        try:
            yield tether
        finally:
            tether.communicate()


def _hold(command: Sequence[str]) -> int:
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0)
    is_over = threading.Event()

    def when_done(wait: Any) -> None:
        wait()
        is_over.set()

    for wait in (child.wait, lambda: os.read(0, 1)):
        threading.Thread(target=when_done, args=[wait], daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: is_over.set())
    is_over.wait()
    child.terminate()
    with suppress(subprocess.TimeoutExpired):
        child.wait(_GRACE_SECONDS)
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)
    return child.wait()


if __name__ == "__main__":
    sys.exit(abs(_hold(sys.argv[1:])))
