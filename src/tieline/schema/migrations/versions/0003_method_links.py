"""A method may be tied to parameters by a later load, so the link needs an id of its own. No release wrote one."""

import sqlalchemy as sa
from alembic import op

from tieline.schema.upgrade import drop_views

revision = "0003"
down_revision = "0002"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TABLE = "method_parameter_set"


def upgrade() -> None:
    drop_views(op.get_bind())
    op.drop_table(TABLE)
    links = {"method_id": "method", "parameter_set_id": "parameter_set", "revision": "revision"}
    op.create_table(
        TABLE,
        sa.Column("method_parameter_set_id", ID, nullable=False, autoincrement=False),
        *(sa.Column(name, ID, nullable=False) for name in links),
        *(
            sa.ForeignKeyConstraint([name], [f"{to}.{name}"], name=op.f(f"fk_{TABLE}_{name}"))
            for name, to in links.items()
        ),
        sa.PrimaryKeyConstraint("method_parameter_set_id", name=op.f(f"pk_{TABLE}")),
    )
    op.create_index(op.f(f"ix_{TABLE}_method_id"), TABLE, ["method_id"])
