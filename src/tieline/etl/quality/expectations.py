"""Running Great Expectations on a DataFrame."""

import os
import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

import pandas as pd

# Great Expectations keeps one context per process, and the batch being validated in it.
_lock = threading.RLock()


@cache
def library() -> Any:
    """The `great_expectations` module, which takes seconds to import."""
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    import great_expectations

    return great_expectations


@cache
def _batch_definition() -> Any:
    context = library().get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    asset = context.data_sources.add_pandas("tieline").add_dataframe_asset("values")
    return asset.add_batch_definition_whole_dataframe("batch")


def failing_rows(frame: pd.DataFrame, expectations: Sequence[Any]) -> list[list[Any]]:
    """For each expectation, the index labels of the rows that fail it."""
    if frame.empty:
        return [[] for _ in expectations]
    with _lock:
        batch = _batch_definition().get_batch(batch_parameters={"dataframe": frame})
        numbered = [expectation.copy(update={"meta": {"n": n}}) for n, expectation in enumerate(expectations)]
        suite = library().ExpectationSuite("checks", numbered)
        results = batch.validate(suite, result_format="COMPLETE").results
    results = sorted(results, key=lambda result: result.expectation_config.meta["n"])
    for result in results:
        # A check that could not run must not pass for one that found nothing.
        if "unexpected_index_list" not in result.result:
            raise RuntimeError(f"{result.expectation_config.type} did not run: {result.exception_info}")
    return [result.result["unexpected_index_list"] for result in results]
