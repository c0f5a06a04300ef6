"""Bundles that are zipped, damaged, or not what they seem."""

import hashlib
import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from bundles import descriptor_of, rows

from tieline import TielineError

VALUES = "tables/measurement.parquet"


@pytest.fixture
def bundle(rich, tmp_path):
    return shutil.copytree(rich[1] / "open", tmp_path / "bundle")


def redescribe(bundle, change):
    descriptor = descriptor_of(bundle)
    change(descriptor)
    (bundle / "datapackage.json").write_text(json.dumps(descriptor))


def list_file(bundle, path):
    content = (bundle / path).read_bytes()
    entry = {"path": path, "bytes": len(content), "hash": f"sha256:{hashlib.sha256(content).hexdigest()}"}
    redescribe(bundle, lambda d: d.update(resources=[r for r in d["resources"] if r["path"] != path] + [entry]))


def rewrite(bundle, path, change):
    pq.write_table(change(pq.read_table(bundle / path)), bundle / path)
    list_file(bundle, path)


def cut(path):
    path.write_bytes(path.read_bytes()[:-20])


def link_outside(bundle):
    (bundle / VALUES).symlink_to((bundle / VALUES).rename(bundle.parent / "outside"))


def name_outside(bundle):
    (bundle.parent / "outside").write_text("mine")
    list_file(bundle, "../outside")


def no_parquet(bundle):
    cut(bundle / VALUES)
    list_file(bundle, VALUES)


def replaced(name, value):
    return lambda table: table.drop_columns(name).append_column(name, pa.repeat(value, len(table)))


DAMAGES = {
    "measurement.parquet does not match": lambda b: cut(b / VALUES),
    "measurements.parquet does not match": lambda b: cut(b / "measurements.parquet"),
    r"files/\w+ does not match": lambda b: cut(next((b / "files").iterdir())),
    "is missing": lambda b: (b / VALUES).unlink(),
    "cannot be read": lambda b: cut(b / "datapackage.json"),
    "no bundle": lambda b: (b / "datapackage.json").unlink(),
    "not written by": lambda b: redescribe(b, lambda d: d.pop("tieline")),
    "format 3.*newer release": lambda b: redescribe(b, lambda d: d["tieline"].update(bundle_format=3)),
    "measurement.colour.*newer release": lambda b: rewrite(b, VALUES, lambda t: t.append_column("colour", t["value"])),
    "'../outside', which is not a file of its own": name_outside,
    "measurement.parquet', which is not a file of its own": link_outside,
    "is damaged: Invalid": no_parquet,
    "is damaged: Conversion": lambda b: rewrite(b, VALUES, replaced("value", "warm")),
    "refers to a point that it does not hold": lambda b: rewrite(b, VALUES, replaced("point_id", 10**6)),
    "refers to a revision": lambda b: rewrite(b, VALUES, replaced("revision", 10**6)),
    "ck_measurement_uncertainty": lambda b: rewrite(b, VALUES, replaced("uncertainty", -1.0)),
    "cannot be a property key": lambda b: rewrite(b, "tables/property.parquet", replaced("property", "a'; --")),
}


@pytest.mark.parametrize("message", DAMAGES)
def test_a_bad_bundle_is_refused_and_nothing_is_stored(db, bundle, message):
    DAMAGES[message](bundle)
    with pytest.raises(TielineError, match=message):
        db.import_(bundle)
    assert not db.store.exists() or rows(db, "SELECT count(*) FROM revisions") == [(1,)]


def test_a_zip_file_imports_as_its_folder_does(db, bundle, cli, tmp_path):
    flat = shutil.make_archive(tmp_path / "flat", "zip", bundle)
    nested = shutil.make_archive(tmp_path / "nested", "zip", tmp_path, "bundle")
    assert db.import_(nested).versions["can_predict"].all() and len(list(db.store.files)) == 5
    assert db.import_(flat).revision is None
    cut(tmp_path / "flat.zip")
    assert "nor a whole zip file" in cli(db, "import", flat, status=1).stderr
