"""Where everything came from: revisions, sources, loads and methods."""

import sqlalchemy as sa

from tieline.schema.glossary import describe_column
from tieline.schema.tables.building import ID, METADATA, boolean, check, integer, key, link, table, text

# The one table that is updated in place.
store_state = sa.Table(
    "store_state",
    METADATA,
    sa.Column("last_revision", ID, nullable=False, comment=describe_column("store_state", "last_revision")),
    sa.Column("views_digest", sa.Text, nullable=False, comment=describe_column("store_state", "views_digest")),
    sa.Column("moved_to", sa.Text, comment=describe_column("store_state", "moved_to")),
    comment="The single row that numbers revisions",
)

revision = table(
    "revision",
    "One committed transaction",
    key("revision"),
    text("token", unique=True),
    text("action"),
    text("author"),
    sa.Column("created_at", sa.DateTime, nullable=False),
)

source = table(
    "source",
    "One publisher of data: a handbook table, a paper, a program or a file",
    key("source_id"),
    text("source", unique=True),
    text("citation", nullable=True),
    text("licence", nullable=True),
)

load = table(
    "load",
    "One file, read once with one set of options",
    key("load_id"),
    link("source_id"),
    text("file_name"),
    text("sha256", index=True),
    text("reader"),
    integer("reader_version"),
    text("options"),
    boolean("is_restricted"),
    integer("rows_read"),
    integer("rows_loaded"),
    integer("rows_duplicate"),
    integer("rows_rejected"),
    check("rows_add_up", "rows_read = rows_loaded + rows_duplicate + rows_rejected"),
)

supersession = table(
    "supersession",
    "One load replaced by a later one",
    link("superseded_by", "load", primary_key=True),
    link("load_id", primary_key=True, unique=True),
)

rejection = table(
    "rejection",
    "One row or cell that could not be loaded",
    key("rejection_id"),
    link("load_id", index=True),
    text("locator"),
    text("raw_text"),
    text("reason"),
    is_bulk=True,
)

method = table(
    "method",
    "One technique, level of theory, equation of state or force field",
    key("method_id"),
    text("method", unique=True),
)

method_parameter_set = table(
    "method_parameter_set",
    "One parameter set that a simulation method ran with",
    key("method_parameter_set_id"),
    link("method_id", index=True),
    link("parameter_set_id"),
)
