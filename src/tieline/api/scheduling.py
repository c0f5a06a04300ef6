"""The part of the Python API that runs schedules."""

from tieline.api.base import Base


class Scheduling(Base):
    pass
