"""Who decided, and why."""

from typing import NamedTuple

from tieline.errors import TielineError
from tieline.schema.revision import user


class Signature(NamedTuple):
    reviewer: str
    reason: str


def signature(reason: str | None, by: str | None) -> Signature:
    if not reason or not reason.strip():
        raise TielineError("a decision needs a reason, for whoever asks later why the data changed")
    return Signature((by or "").strip() or user(), reason.strip())
