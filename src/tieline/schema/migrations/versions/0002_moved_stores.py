"""A store that was moved says where it went, so that nobody goes on writing to the copy that stayed behind."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("store_state", sa.Column("moved_to", sa.Text()))
