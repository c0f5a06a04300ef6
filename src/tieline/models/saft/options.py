"""The model's own options."""

from tieline.models.options import Option

OPTIONS: tuple[Option, ...] = ()
