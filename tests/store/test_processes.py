"""Real processes that share a store, or are killed while they write to it. All values are synthetic."""

import os
import random
import subprocess
import sys
import time

from synthetic import branched_molecules

ROWS = 20_000


def density_table(molecules, rows):
    lines = (f"{molecules[n % len(molecules)]},{200 + n / 100},{700 + n % 90}\n" for n in range(rows))
    return "smiles,T (K),density (kg/m3)\n" + "".join(lines)


def start_ingest(db, path):
    place = {"TIELINE_HOME": str(db.location.home), "TIELINE_DB": db.location.server_url or ""}
    command = [sys.executable, "-m", "tieline", "ingest", path]
    return subprocess.Popen(command, env=os.environ | place, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


def test_a_load_that_is_killed_while_it_writes_leaves_all_or_nothing(each_db, write):
    each_db.add_property("unused", "1")
    path, pauses = write(density_table(branched_molecules(50), ROWS)), random.Random(0)
    for _ in range(2):
        process = start_ingest(each_db, path)
        # This file appears once the first values have gone to the store.
        while process.poll() is None and not any(each_db.location.warehouse.glob("scratch/*/measurement")):
            time.sleep(0.005)
        time.sleep(pauses.uniform(0, 0.05))
        process.kill()
        process.communicate()
        counts = each_db.sql("SELECT (SELECT count(*) FROM measurements), (SELECT count(*) FROM molecules)")
        assert counts.values.tolist() in ([[0, 0]], [[ROWS, 50]])
    each_db.ingest(path)
    assert each_db.sql("SELECT count(*), count(DISTINCT load_id) FROM measurements").values.tolist() == [[ROWS, 1]]


def test_writers_share_molecules_while_a_reader_sees_whole_loads(each_db, write):
    molecules = branched_molecules(40)
    paths = [write(density_table(molecules[10 * n : 10 * n + 20], 6000), f"{n}.csv") for n in range(3)]
    each_db.add_property("unused", "1")
    writers = [start_ingest(each_db, path) for path in paths]
    while any(writer.poll() is None for writer in writers):
        assert each_db.sql("SELECT count(*) FROM measurements").iat[0, 0] % 6000 == 0
    assert [(writer.communicate()[1], writer.returncode) for writer in writers] == [(b"", 0)] * 3
    assert [len(each_db.sql(f"FROM {view}")) for view in ("measurements", "molecules")] == [18_000, 40]
