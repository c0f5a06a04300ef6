import multiprocessing
import multiprocessing.forkserver
import os
import shutil
import sys

import pytest
from postgres_server import database_of
from released_stores import unpack

import tieline


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def server(request):
    """None for the embedded store, and then the PostgreSQL server."""
    return request.getfixturevalue("postgres") if request.param == "postgresql" else None


@pytest.fixture(scope="session")
def clone():
    """Copy a database that nobody is using into a data folder, and into a new database of its server."""

    def clone(db, home, server, options=""):
        shutil.rmtree(home, ignore_errors=True)
        shutil.copytree(db.location.home, home)
        url = server and server.new_database(f"TEMPLATE {database_of(db.location.server_url)} {options}")
        return tieline.open(home, url)

    return clone


@pytest.fixture(scope="session")
def upgraded(server, tmp_path_factory):
    """A store with rows of nearly every kind, for cloning. The values are synthetic."""
    db = unpack(tmp_path_factory.mktemp("upgraded"), server).db
    shutil.rmtree(db.admin.upgrade().parent)
    db.sql("SELECT 1")
    return db


@pytest.fixture
def rich(upgraded, server, clone, tmp_path):
    return clone(upgraded, tmp_path / "home", server)


@pytest.fixture(scope="session")
def processes():
    """A multiprocessing context whose processes start at once, with all imports done."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pytest", "jobs_warmed_up"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", os.pathsep.join(filter(None, sys.path)))
        multiprocessing.forkserver.ensure_running()
    return context
