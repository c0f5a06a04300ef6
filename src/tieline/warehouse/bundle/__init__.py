"""A bundle on disk: Parquet files that open without tieline, and a datapackage.json that lists them.

Format 1 has only the views. Format 2 adds what an import needs: the store's own tables, and the files of models.
"""

import re

FORMAT = 2

DESCRIPTOR = "datapackage.json"
README = "README.md"
TABLES_FOLDER = "tables"
FILES_FOLDER = "files"
PATH = re.compile(rf"(({TABLES_FOLDER}|{FILES_FOLDER})/)?\w+(\.\w+)?", re.ASCII)
"""What a bundle may call a file. No such path leads out of its folder."""
