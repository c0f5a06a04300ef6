"""The options of `tieline train charges`, and the defaults of `tieline charges grid`."""

from tieline.models.options import Option

LEVEL, MOST_COMPUTED = "PBE0/aug-cc-pVDZ", 6

OPTIONS = (
    Option("charges", 0, "At most so many charges. With 0, one and a half per atom, and one."),
    Option("scan_from", 0, "Also keep a version for each smaller number, from this one, that betters the one before."),
    Option("max_charge", 1.0, "The largest size of a charge, in e."),
)
