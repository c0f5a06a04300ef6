"""Alembic's entry point. `tieline.schema.upgrade` supplies the connection and its transaction."""

from alembic import context

from tieline.schema.tables import METADATA

context.configure(connection=context.config.attributes["connection"], target_metadata=METADATA, render_as_batch=True)
context.run_migrations()
