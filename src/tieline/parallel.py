"""Spreading per-molecule work over the cores."""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_chunks(work: Callable[[Sequence[Item]], Result], items: Sequence[Item], worthwhile_from: int) -> list[Result]:
    """`work` on consecutive chunks. Below `worthwhile_from` items, starting workers costs more than it saves."""
    if len(items) < worthwhile_from or os.cpu_count() == 1:
        return [work(items)]
    from joblib import Parallel, delayed

    size = max(1, worthwhile_from // 6)
    return list(Parallel(n_jobs=-1)(delayed(work)(items[start : start + size]) for start in range(0, len(items), size)))
