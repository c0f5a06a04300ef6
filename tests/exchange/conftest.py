import pytest
from released_stores import unpack

import tieline


@pytest.fixture(scope="session")
def rich(tmp_path_factory):
    """A store with something of every kind, which tests must not change, and its bundles "whole" and "open"."""
    folder = tmp_path_factory.mktemp("rich")
    released = unpack(folder)
    released.db.export(folder / "whole", include_restricted=True, include_originals=True)
    released.db.export(folder / "open")
    return released, folder


@pytest.fixture
def load(write):
    """Load a table of synthetic values into a store."""
    return lambda db, name, text, **options: db.ingest(write(text, name), **options)


@pytest.fixture
def other(tmp_path):
    return tieline.open(tmp_path / "other")


@pytest.fixture
def send(tmp_path):
    """Export one store, and import the bundle into another."""
    return lambda sender, receiver, **options: receiver.import_(sender.export(tmp_path / "sent", **options).folder)


@pytest.fixture
def unchecked(monkeypatch):
    """Skip the checks that follow a load or an import, which take most of the time of a small one."""
    monkeypatch.setattr("tieline.etl.ingest.check_load", lambda store: None)
    monkeypatch.setattr("tieline.api.review.check_load", lambda store: None)
    monkeypatch.setattr("tieline.etl.quality.check.check_store", lambda store: None)
