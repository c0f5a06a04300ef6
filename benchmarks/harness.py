"""Timing whole processes, and printing the results."""

import os
import platform
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
TIELINE = str(Path(sys.executable).with_name("tieline"))

# The benchmarks share the tests' throwaway server and data readers.
sys.path.append(str(ROOT / "tests"))


class Run(NamedTuple):
    seconds: float
    peak_mb: float


def run(*command):
    start = time.perf_counter()
    process = subprocess.Popen([str(part) for part in command], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return Run(time.perf_counter() - start, usage.ru_maxrss / 1024)


def alternate(commands, repeats):
    """The median run of each. They take turns, so that a busy spell hits all alike."""
    rounds = [[run(*command) for command in commands] for _ in range(repeats)]
    return [statistics.median_low(runs) for runs in zip(*rounds, strict=True)]


def print_table(headings, rows):
    print(f"\n{os.cpu_count()} cores, Python {platform.python_version()}, {platform.system()}\n")
    for row in (headings, ["---"] * len(headings), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
