"""Loading and checking ten synthetic values, in a built store and in one that holds almost nothing.

Usage: small_load.py BUILT_DATA_FOLDER
"""

import shutil
import sys
import tempfile
from pathlib import Path

from harness import TIELINE, print_table, run
from synthetic import boiling_table, branched_molecules

molecules, rows = branched_molecules(20), []
with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    shutil.copytree(sys.argv[1], folder / "built")
    for store in ("empty", "built"):
        for number in range(2):  # The first round creates the one store, and warms the other.
            (path := folder / f"{number}.csv").write_text(boiling_table(molecules[number::2]))
            times = [run(TIELINE, "--home", folder / store, *command) for command in (["ingest", path], ["check"])]
        times.append(run(TIELINE, "--home", folder / store, "check", "--everything"))
        rows.append([store, *(f"{time.seconds:.1f} s" for time in times)])
print_table(["Store", "ingest", "check", "check --everything"], rows)
