"""The part of the Python API for electrostatic potentials and charge models."""

from tieline.api.base import Base


class Electrostatics(Base):
    pass
