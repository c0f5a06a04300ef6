"""The part of the Python API for calibrated force fields."""

from tieline.api.base import Base


class ForceFields(Base):
    pass
