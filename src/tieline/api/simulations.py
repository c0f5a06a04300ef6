"""The part of the Python API for molecular simulations of phase equilibria."""

from tieline.api.base import Base


class Simulations(Base):
    pass
