"""`tieline sql` on a built store, against importing DuckDB. Usage: sql_startup.py [DATA_FOLDER]"""

import sys

from harness import TIELINE, alternate, print_table, run

home = sys.argv[1] if len(sys.argv) > 1 else "tieline-data"
query = [TIELINE, "--home", home, "sql", "select count(*) from measurements"]
run(*query)
ours, floor = alternate([query, [sys.executable, "-c", "import duckdb"]], repeats=21)
print_table(
    ["tieline sql", "import duckdb", "Ratio"],
    [[f"{ours.seconds:.3f} s", f"{floor.seconds:.3f} s", f"{ours.seconds / floor.seconds:.1f}"]],
)
