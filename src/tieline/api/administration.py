"""The part of the Python API that looks after the store."""

from tieline.api.base import Base


class Administration(Base):
    pass
