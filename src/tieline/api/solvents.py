"""The part of the Python API for solvents for reactions."""

from tieline.api.base import Base


class Solvents(Base):
    pass
