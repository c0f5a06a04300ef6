"""The options of `tieline train potential`."""

from tieline.models.options import Option

OPTIONS: tuple[Option, ...] = ()
