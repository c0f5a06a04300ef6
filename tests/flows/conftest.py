import os

# Some tests import Prefect before `flows_on` has quietened it. It would log to a closed stream when pytest exits.
for name in ("PREFECT_LOGGING_LEVEL", "PREFECT_SERVER_LOGGING_LEVEL"):
    os.environ.setdefault(name, "CRITICAL")
