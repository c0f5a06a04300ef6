"""Older stores are upgraded after a backup, and newer ones refused."""

import sys

import pytest
import sqlalchemy as sa
from alembic.script import ScriptDirectory
from released_stores import unpack
from stored_rows import differing, last_revision, tables_of, up_to

import tieline
from tieline import TielineError
from tieline.schema import upgrade
from tieline.schema.location import SCHEMA_VERSION

MIGRATIONS = sorted(
    script.revision for script in ScriptDirectory.from_config(upgrade.alembic_config()).walk_revisions()
)


def execute(db, statement):
    with db.store.transactions.writing() as connection:
        connection.exec_driver_sql(statement)
        connection.commit()


def raw_rows(db):
    """By the plainest route, so that it shares no code with backups."""
    with db.store.transactions.reading() as connection:
        names = set(sa.inspect(connection).get_table_names()) - {"alembic_version"}
        return {n: connection.exec_driver_sql(f"SELECT * FROM {n} ORDER BY 1, 2").mappings().all() for n in names}


def test_each_migration_keeps_every_row_of_a_filled_store(server, tmp_path):
    db = unpack(tmp_path, server).db
    assert db.store.state().version == MIGRATIONS[0]
    for version in MIGRATIONS[1:]:
        before = raw_rows(db)
        with db.store.transactions.alone() as connection:
            upgrade.migrate(connection, version)
            upgrade.check_references(connection)
            connection.commit()
        after = raw_rows(db)
        assert db.store.state().version == version and sum(map(bool, before.values())) > 45
        for name, rows in before.items():
            old_columns = ([row[column] for column in rows[0]] for row in after[name])
            assert sorted(map(repr, old_columns)) == sorted(repr(list(row.values())) for row in rows), name


def test_the_first_query_upgrades_after_a_backup_that_brings_the_old_store_back(server, tmp_path, cli):
    db = unpack(tmp_path, server).db
    before = tables_of(db)
    assert db.admin.status().needs_upgrade and db.admin.backup(tmp_path / "by-hand").schema_version == "0001"
    done = cli(db, "sql", "select count(*) from measurements", "--format", "csv")
    (backup,) = (db.location.home / "backups").iterdir()
    assert done.stdout.split() == ["count_star()", "106"] and str(backup) in done.stderr
    assert differing(up_to(tables_of(db), last_revision(before)), before) == []
    assert db.admin.status().schema_version == SCHEMA_VERSION and db.admin.upgrade() is None
    db.admin.restore(backup)
    assert db.admin.status().schema_version == "0001" and differing(tables_of(db), before) == []
    assert len(db.sql("FROM measurements")) == 106


def test_no_upgrade_without_a_backup(server, tmp_path):
    db = unpack(tmp_path, server).db
    (db.location.home / "backups").write_text("in the way")
    with pytest.raises(TielineError, match="backup could not be written"):
        db.sql("SELECT 1")
    assert db.admin.status().schema_version == "0001"


@pytest.fixture
def next_release(tmp_path, monkeypatch):
    """Add a migration, as a later release would."""

    def add(body):
        (tmp_path / "versions").mkdir()
        (tmp_path / "versions" / "next.py").write_text(
            "from alembic import op\nfrom tieline.schema.upgrade import drop_views\n"
            f"revision, down_revision = '9998', '{SCHEMA_VERSION}'\n"
            "def upgrade():\n    drop_views(op.get_bind())\n    " + "\n    ".join(body)
        )
        configure = upgrade.alembic_config

        def with_next(connection):
            config = configure(connection)
            config.set_main_option("path_separator", "newline")
            config.set_main_option(
                "version_locations", f"{config.get_main_option('script_location')}/versions\n{tmp_path}/versions"
            )
            return config

        monkeypatch.setattr(upgrade, "alembic_config", with_next)
        for name, module in list(sys.modules.items()):
            if name.startswith("tieline.schema") and hasattr(module, "SCHEMA_VERSION"):
                monkeypatch.setattr(module, "SCHEMA_VERSION", "9998")

    yield add
    upgrade.tables_at.cache_clear()


def test_a_migration_that_rebuilds_a_table_keeps_the_rows_that_refer_to_it(rich, next_release):
    before = tables_of(rich)
    next_release(
        ["with op.batch_alter_table('point') as point:", "    point.create_check_constraint('p', 'point_id > 0')"]
    )
    assert rich.admin.upgrade() and rich.admin.status().schema_version == "9998"
    assert differing(tables_of(rich), before) == []
    with rich.store.reading() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM measurements").scalar() == 106


def test_a_migration_that_goes_wrong_leaves_the_store_as_it_was(rich, next_release):
    before = raw_rows(rich)
    next_release(["op.execute('DELETE FROM rejection')", "op.execute('DELETE FROM source')"])
    with pytest.raises(TielineError, match=r"refer to no source|foreign key"):
        rich.admin.upgrade()
    assert raw_rows(rich) == before and rich.admin.status().schema_version == SCHEMA_VERSION
    execute(rich, "SELECT count(*) FROM measurements")


@pytest.mark.parametrize("version", ["9999", "3f2a1c"])
def test_a_newer_store_is_refused_by_name_on_every_path(rich, write, tmp_path, version):
    backup, path = rich.admin.backup().folder, write("smiles,Tb (K)\nCCO,351.4\n")
    rich.store.require()
    execute(rich, f"UPDATE alembic_version SET version_num = '{version}'")
    before = raw_rows(rich)
    # One was open already, as in a process that runs schedules.
    for db in (rich, tieline.open(rich.location.home, rich.location.server_url)):
        for method, arguments in [
            (db.sql, ["SELECT 1"]),
            (db.sql, ["SELECT 1", 3]),
            (db.ingest, [path]),
            (db.show, ["CCO"]),
            (db.check, []),
            (db.predict, ["CCO"]),
            (db.train, ["structure-gp"]),
            (db.models.promote, ["gcgp:3"]),
            (db.add_property, ["own", "K"]),
            (db.export, [tmp_path / "bundle"]),
        ]:
            with pytest.raises(TielineError, match=f"schema version {version}.*newer release"):
                method(*arguments)
    admin = rich.admin
    for command in (admin.init, admin.upgrade, admin.backup, lambda: admin.restore(backup, replace=True)):
        with pytest.raises(TielineError, match=f"schema version {version}"):
            command()
    assert raw_rows(rich) == before


def test_the_command_line_names_a_newer_store_though_the_warehouse_is_current(rich, cli):
    execute(rich, "UPDATE alembic_version SET version_num = '9999'")
    assert "schema version 9999" in cli(rich, "sql", "select 1", status=1).stderr
