"""The fixed words of the schema. The store enforces each list with a CHECK constraint."""

from typing import Literal

Origin = Literal["experimental", "reference", "simulated", "estimated"]
# "overall" is a whole mixture, whatever its phases.
Phase = Literal["solid", "liquid", "liquid_2", "gas", "ideal_gas", "supercritical", "overall"]
Qualifier = Literal["lower_bound", "upper_bound", "range", "approximate", "decomposes", "sublimes"]
# Only "suspect" changes a value's status.
Severity = Literal["warning", "suspect"]
