"""The part of the Python API for neural potentials."""

from tieline.api.base import Base


class Potentials(Base):
    pass
