"""The model's own options."""

from tieline.models.options import SPLIT

OPTIONS = (SPLIT,)
