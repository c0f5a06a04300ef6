"""The file store, in a folder and on a real FTP server whose URL holds a password."""

import hashlib
import io
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.servers import FTPServer

from tieline.errors import PassingError, TielineError
from tieline.schema.files import FileStore

PASSWORD = "synthetic-pw-4711"


@pytest.fixture
def ftp_url(tmp_path):
    (tmp_path / "ftp").mkdir()
    users = DummyAuthorizer()
    users.add_user("team", PASSWORD, str(tmp_path / "ftp"), perm="elradfmw")
    handler = type("Handler", (FTPHandler,), {"authorizer": users, "auth_failed_timeout": 0.01})
    server, stop = FTPServer(("127.0.0.1", 0), handler), threading.Event()

    def serve():
        while not stop.is_set():
            server.serve_forever(timeout=0.05, blocking=False, handle_exit=False)
        server.close_all()

    thread = threading.Thread(target=serve)
    thread.start()
    yield f"ftp://team:{PASSWORD}@127.0.0.1:{server.address[1]}/files"
    stop.set()
    thread.join()


@pytest.fixture(params=["own folder", "shared folder", "ftp"])
def shared_url(request, tmp_path):
    if request.param == "ftp":
        return request.getfixturevalue("ftp_url")
    return str(tmp_path / "shared") if request.param == "shared folder" else None


def test_files_are_kept_listed_and_read_from_another_data_folder(tmp_path, shared_url):
    files = FileStore(tmp_path / "a", shared_url)
    assert list(files) == []
    hashes = [files.keep_bytes(content) for content in (b"one", b"two", b"one")]
    other = FileStore(tmp_path / ("b" if shared_url else "a"), shared_url)
    assert list(other) == sorted(set(hashes))
    with other.open(hashes[1]) as stream:
        assert stream.read() == b"two"
    assert other.read(hashes[0]) == b"one"
    absent = hashlib.sha256(b"three").hexdigest()
    with pytest.raises(TielineError, match="checksum"):
        files.keep(io.BytesIO(b"thre"), absent)
    assert absent not in files and not list(tmp_path.rglob("*.partial"))
    with pytest.raises(TielineError, match="missing or damaged") as caught:
        files.read(absent)
    assert PASSWORD not in str(caught.value)


def test_older_files_stay_readable_and_a_damaged_copy_is_fetched_again(tmp_path, ftp_url):
    older = FileStore(tmp_path / "a").keep_bytes(b"older")
    files = FileStore(tmp_path / "a", ftp_url)
    newer = files.keep_bytes(b"newer")
    files.fetch(newer).write_bytes(b"damaged")
    assert [files.read(older), files.read(newer)] == [b"older", b"newer"]
    assert set(files) == {older, newer}


def test_a_refused_login_names_no_password(tmp_path, ftp_url):
    with pytest.raises(PassingError, match="TIELINE_FILES") as caught:
        FileStore(tmp_path, ftp_url.replace("team:", "other:")).keep_bytes(b"one")
    assert PASSWORD not in str(caught.value) and caught.value.__suppress_context__
    with pytest.raises(TielineError, match="takes a folder or an fsspec URL"):
        FileStore(tmp_path, "nonsense://folder").keep_bytes(b"one")


def test_a_hash_cannot_name_a_path(tmp_path):
    with pytest.raises(TielineError, match="not a SHA-256"):
        FileStore(tmp_path).keep(io.BytesIO(b""), "../outside")


@given(content=st.binary())
def test_any_content_comes_back_under_its_hash(tmp_path_factory, content):
    files = FileStore(tmp_path_factory.getbasetemp() / "any-content")
    assert files.keep_bytes(content) == (sha256 := hashlib.sha256(content).hexdigest())
    assert files.read(sha256) == content
