"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _column(name: str, kind: Any, nullable: bool) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=nullable, autoincrement=False)


def upgrade() -> None:
    op.create_table(
        "revision",
        _column("revision", ID, nullable=False),
        _column("token", sa.Text(), nullable=False),
        _column("action", sa.Text(), nullable=False),
        _column("author", sa.Text(), nullable=False),
        _column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("revision", name=op.f("pk_revision")),
        sa.UniqueConstraint("token", name=op.f("ux_revision_token")),
    )
    op.create_table(
        "store_state", _column("last_revision", ID, nullable=False), _column("views_digest", sa.Text(), nullable=False)
    )
    op.create_table(
        "atom_type",
        _column("atom_type_id", ID, nullable=False),
        _column("scheme", sa.Text(), nullable=False),
        _column("atom_type", sa.Text(), nullable=False),
        _column("smarts", sa.Text(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_atom_type_revision")),
        sa.PrimaryKeyConstraint("atom_type_id", name=op.f("pk_atom_type")),
        sa.UniqueConstraint("scheme", "atom_type", name=op.f("ux_atom_type_scheme")),
    )
    op.create_table(
        "bundle",
        _column("export_id", ID, nullable=False),
        _column("exported_revision", ID, nullable=False),
        _column("folder", sa.Text(), nullable=False),
        _column("includes_restricted", sa.Boolean(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(["exported_revision"], ["revision.revision"], name=op.f("fk_bundle_exported_revision")),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_bundle_revision")),
        sa.PrimaryKeyConstraint("export_id", name=op.f("pk_bundle")),
    )
    op.create_table(
        "check_model",
        _column("check_model_id", ID, nullable=False),
        _column("target", sa.Text(), nullable=False),
        _column("sha256", sa.Text(), nullable=True),
        _column("n_molecules", sa.BigInteger(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_check_model_revision")),
        sa.PrimaryKeyConstraint("check_model_id", name=op.f("pk_check_model")),
    )
    op.create_table(
        "identification",
        _column("identification_id", ID, nullable=False),
        _column("kind", sa.Text(), nullable=False),
        _column("identifier", sa.Text(), nullable=False),
        _column("match_key", sa.Text(), nullable=False),
        _column("smiles", sa.Text(), nullable=False),
        _column("inchikey", sa.Text(), nullable=False),
        _column("reviewer", sa.Text(), nullable=False),
        _column("reason", sa.Text(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.CheckConstraint("kind = 'name' OR kind = 'cas'", name=op.f("ck_identification_kind")),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_identification_revision")),
        sa.PrimaryKeyConstraint("identification_id", name=op.f("pk_identification")),
    )
    op.create_table(
        "method",
        _column("method_id", ID, nullable=False),
        _column("method", sa.Text(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_method_revision")),
        sa.PrimaryKeyConstraint("method_id", name=op.f("pk_method")),
        sa.UniqueConstraint("method", name=op.f("ux_method_method")),
    )
    op.create_table(
        "model_version",
        _column("model_version_id", ID, nullable=False),
        _column("model", sa.Text(), nullable=False),
        _column("version", sa.BigInteger(), nullable=False),
        _column("scope", sa.Text(), nullable=True),
        _column("settings", sa.Text(), nullable=False),
        _column("seed", sa.BigInteger(), nullable=False),
        _column("code_version", sa.Text(), nullable=False),
        _column("origins", sa.Text(), nullable=False),
        _column("fingerprint", sa.Text(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.CheckConstraint("version >= 1", name=op.f("ck_model_version_version")),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_model_version_revision")),
        sa.PrimaryKeyConstraint("model_version_id", name=op.f("pk_model_version")),
        sa.UniqueConstraint("model", "version", name=op.f("ux_model_version_model")),
    )
    op.create_table(
        "molecule",
        _column("molecule_id", ID, nullable=False),
        _column("inchikey", sa.Text(), nullable=False),
        _column("smiles", sa.Text(), nullable=False),
        _column("formula", sa.Text(), nullable=False),
        _column("molar_mass_g_mol", sa.Double(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.CheckConstraint("molar_mass_g_mol > 0", name=op.f("ck_molecule_molar_mass")),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_molecule_revision")),
        sa.PrimaryKeyConstraint("molecule_id", name=op.f("pk_molecule")),
        sa.UniqueConstraint("inchikey", name=op.f("ux_molecule_inchikey")),
    )
    op.create_table(
        "property",
        _column("property_id", ID, nullable=False),
        _column("property", sa.Text(), nullable=False),
        _column("unit", sa.Text(), nullable=False),
        _column("description", sa.Text(), nullable=False),
        _column("minimum", sa.Double(), nullable=True),
        _column("maximum", sa.Double(), nullable=True),
        _column("conditions", sa.Text(), nullable=False),
        _column("is_constant", sa.Boolean(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_property_revision")),
        sa.PrimaryKeyConstraint("property_id", name=op.f("pk_property")),
        sa.UniqueConstraint("property", name=op.f("ux_property_property")),
    )
    op.create_table(
        "reaction",
        _column("reaction_id", ID, nullable=False),
        _column("content_key", sa.Text(), nullable=False),
        _column("reverse_key", sa.Text(), nullable=False),
        _column("reaction_smiles", sa.Text(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_reaction_revision")),
        sa.PrimaryKeyConstraint("reaction_id", name=op.f("pk_reaction")),
        sa.UniqueConstraint("content_key", name=op.f("ux_reaction_content_key")),
    )
    op.create_table(
        "source",
        _column("source_id", ID, nullable=False),
        _column("source", sa.Text(), nullable=False),
        _column("citation", sa.Text(), nullable=True),
        _column("licence", sa.Text(), nullable=True),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_source_revision")),
        sa.PrimaryKeyConstraint("source_id", name=op.f("pk_source")),
        sa.UniqueConstraint("source", name=op.f("ux_source_source")),
    )
    op.create_table(
        "step_run",
        _column("step_run_id", ID, nullable=False),
        _column("step", sa.Text(), nullable=False),
        _column("step_version", sa.Text(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_step_run_revision")),
        sa.PrimaryKeyConstraint("step_run_id", name=op.f("pk_step_run")),
    )
    op.create_table(
        "correlation",
        _column("correlation_id", ID, nullable=False),
        _column("molecule_id", ID, nullable=False),
        _column("property_id", ID, nullable=False),
        _column("form", sa.Text(), nullable=False),
        _column("a", sa.Double(), nullable=False),
        _column("b", sa.Double(), nullable=False),
        _column("c", sa.Double(), nullable=False),
        _column("d", sa.Double(), nullable=False),
        _column("e", sa.Double(), nullable=False),
        _column("critical_temperature_k", sa.Double(), nullable=True),
        _column("min_temperature_k", sa.Double(), nullable=False),
        _column("max_temperature_k", sa.Double(), nullable=False),
        _column("n_points", sa.BigInteger(), nullable=False),
        _column("rms_deviation", sa.Double(), nullable=False),
        _column("origin", sa.Text(), nullable=False),
        _column("reason", sa.Text(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.CheckConstraint(
            "form = 'wagner' OR form = 'antoine' OR form = 'august' OR form = 'critical_series' OR form = 'watson' OR form = 'polynomial'",
            name=op.f("ck_correlation_form"),
        ),
        sa.CheckConstraint("origin = 'experimental' OR origin = 'reference'", name=op.f("ck_correlation_origin")),
        sa.CheckConstraint(
            "0 < min_temperature_k AND min_temperature_k < max_temperature_k", name=op.f("ck_correlation_range")
        ),
        sa.ForeignKeyConstraint(["molecule_id"], ["molecule.molecule_id"], name=op.f("fk_correlation_molecule_id")),
        sa.ForeignKeyConstraint(["property_id"], ["property.property_id"], name=op.f("fk_correlation_property_id")),
        sa.PrimaryKeyConstraint("correlation_id", name=op.f("pk_correlation")),
    )
    op.create_index("ix_correlation_molecule_id", "correlation", ["molecule_id"])

    op.create_table(
        "geometry",
        _column("geometry_id", ID, nullable=False),
        _column("content_key", sa.Text(), nullable=False),
        _column("molecule_id", ID, nullable=True),
        _column("reaction_id", ID, nullable=True),
        _column("revision", ID, nullable=False),
        sa.CheckConstraint("(molecule_id IS NULL) <> (reaction_id IS NULL)", name=op.f("ck_geometry_one_owner")),
        sa.ForeignKeyConstraint(["molecule_id"], ["molecule.molecule_id"], name=op.f("fk_geometry_molecule_id")),
        sa.ForeignKeyConstraint(["reaction_id"], ["reaction.reaction_id"], name=op.f("fk_geometry_reaction_id")),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_geometry_revision")),
        sa.PrimaryKeyConstraint("geometry_id", name=op.f("pk_geometry")),
        sa.UniqueConstraint("content_key", name=op.f("ux_geometry_content_key")),
    )
    op.create_index("ix_geometry_molecule_id", "geometry", ["molecule_id"])

    op.create_table(
        "load",
        _column("load_id", ID, nullable=False),
        _column("source_id", ID, nullable=False),
        _column("file_name", sa.Text(), nullable=False),
        _column("sha256", sa.Text(), nullable=False),
        _column("reader", sa.Text(), nullable=False),
        _column("reader_version", sa.BigInteger(), nullable=False),
        _column("options", sa.Text(), nullable=False),
        _column("is_restricted", sa.Boolean(), nullable=False),
        _column("rows_read", sa.BigInteger(), nullable=False),
        _column("rows_loaded", sa.BigInteger(), nullable=False),
        _column("rows_duplicate", sa.BigInteger(), nullable=False),
        _column("rows_rejected", sa.BigInteger(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.CheckConstraint(
            "rows_read = rows_loaded + rows_duplicate + rows_rejected", name=op.f("ck_load_rows_add_up")
        ),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_load_revision")),
        sa.ForeignKeyConstraint(["source_id"], ["source.source_id"], name=op.f("fk_load_source_id")),
        sa.PrimaryKeyConstraint("load_id", name=op.f("pk_load")),
    )
    op.create_index("ix_load_sha256", "load", ["sha256"])

    op.create_table(
        "model_file",
        _column("model_version_id", ID, nullable=False),
        _column("file_name", sa.Text(), nullable=False),
        _column("sha256", sa.Text(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["model_version_id"], ["model_version.model_version_id"], name=op.f("fk_model_file_model_version_id")
        ),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_model_file_revision")),
        sa.PrimaryKeyConstraint("model_version_id", "file_name", name=op.f("pk_model_file")),
    )
    op.create_table(
        "model_metric",
        _column("model_version_id", ID, nullable=False),
        _column("property_id", ID, nullable=False),
        _column("split", sa.Text(), nullable=False),
        _column("metric", sa.Text(), nullable=False),
        _column("value", sa.Double(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.CheckConstraint("split = 'train' OR split = 'test'", name=op.f("ck_model_metric_split")),
        sa.ForeignKeyConstraint(
            ["model_version_id"], ["model_version.model_version_id"], name=op.f("fk_model_metric_model_version_id")
        ),
        sa.ForeignKeyConstraint(["property_id"], ["property.property_id"], name=op.f("fk_model_metric_property_id")),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_model_metric_revision")),
        sa.PrimaryKeyConstraint("model_version_id", "property_id", "split", "metric", name=op.f("pk_model_metric")),
    )
    op.create_table(
        "model_target",
        _column("model_version_id", ID, nullable=False),
        _column("property_id", ID, nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["model_version_id"], ["model_version.model_version_id"], name=op.f("fk_model_target_model_version_id")
        ),
        sa.ForeignKeyConstraint(["property_id"], ["property.property_id"], name=op.f("fk_model_target_property_id")),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_model_target_revision")),
        sa.PrimaryKeyConstraint("model_version_id", "property_id", name=op.f("pk_model_target")),
    )
    op.create_table(
        "molecule_merge",
        _column("merge_id", ID, nullable=False),
        _column("molecule_id", ID, nullable=False),
        _column("kept_molecule_id", ID, nullable=True),
        _column("reviewer", sa.Text(), nullable=False),
        _column("reason", sa.Text(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.CheckConstraint("molecule_id <> kept_molecule_id", name=op.f("ck_molecule_merge_two_molecules")),
        sa.ForeignKeyConstraint(
            ["kept_molecule_id"], ["molecule.molecule_id"], name=op.f("fk_molecule_merge_kept_molecule_id")
        ),
        sa.ForeignKeyConstraint(["molecule_id"], ["molecule.molecule_id"], name=op.f("fk_molecule_merge_molecule_id")),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_molecule_merge_revision")),
        sa.PrimaryKeyConstraint("merge_id", name=op.f("pk_molecule_merge")),
    )
    op.create_table(
        "molecule_redirect",
        _column("redirect_id", ID, nullable=False),
        _column("molecule_id", ID, nullable=False),
        _column("kept_molecule_id", ID, nullable=True),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["kept_molecule_id"], ["molecule.molecule_id"], name=op.f("fk_molecule_redirect_kept_molecule_id")
        ),
        sa.ForeignKeyConstraint(
            ["molecule_id"], ["molecule.molecule_id"], name=op.f("fk_molecule_redirect_molecule_id")
        ),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_molecule_redirect_revision")),
        sa.PrimaryKeyConstraint("redirect_id", name=op.f("pk_molecule_redirect")),
    )
    op.create_table(
        "promotion",
        _column("promotion_id", ID, nullable=False),
        _column("model_version_id", ID, nullable=False),
        _column("property_id", ID, nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["model_version_id"], ["model_version.model_version_id"], name=op.f("fk_promotion_model_version_id")
        ),
        sa.ForeignKeyConstraint(["property_id"], ["property.property_id"], name=op.f("fk_promotion_property_id")),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_promotion_revision")),
        sa.PrimaryKeyConstraint("promotion_id", name=op.f("pk_promotion")),
    )
    op.create_table(
        "reaction_species",
        _column("reaction_id", ID, nullable=False),
        _column("molecule_id", ID, nullable=False),
        _column("role", sa.Text(), nullable=False),
        _column("coefficient", sa.BigInteger(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.CheckConstraint("role = 'reactant' OR role = 'product'", name=op.f("ck_reaction_species_role")),
        sa.CheckConstraint("coefficient > 0", name=op.f("ck_reaction_species_coefficient")),
        sa.ForeignKeyConstraint(
            ["molecule_id"], ["molecule.molecule_id"], name=op.f("fk_reaction_species_molecule_id")
        ),
        sa.ForeignKeyConstraint(
            ["reaction_id"], ["reaction.reaction_id"], name=op.f("fk_reaction_species_reaction_id")
        ),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_reaction_species_revision")),
        sa.PrimaryKeyConstraint("reaction_id", "molecule_id", "role", name=op.f("pk_reaction_species")),
    )
    op.create_index("ix_reaction_species_molecule_id", "reaction_species", ["molecule_id"])

    op.create_table(
        "recommendation",
        _column("recommendation_id", ID, nullable=False),
        _column("molecule_id", ID, nullable=False),
        _column("property_id", ID, nullable=False),
        _column("value", sa.Double(), nullable=True),
        _column("uncertainty", sa.Double(), nullable=True),
        _column("origin", sa.Text(), nullable=True),
        _column("reason", sa.Text(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.CheckConstraint("origin = 'experimental' OR origin = 'reference'", name=op.f("ck_recommendation_origin")),
        sa.CheckConstraint("uncertainty > 0", name=op.f("ck_recommendation_uncertainty")),
        sa.ForeignKeyConstraint(["molecule_id"], ["molecule.molecule_id"], name=op.f("fk_recommendation_molecule_id")),
        sa.ForeignKeyConstraint(["property_id"], ["property.property_id"], name=op.f("fk_recommendation_property_id")),
        sa.PrimaryKeyConstraint("recommendation_id", name=op.f("pk_recommendation")),
    )
    op.create_index("ix_recommendation_molecule_id", "recommendation", ["molecule_id"])

    op.create_table(
        "source_review",
        _column("source_review_id", ID, nullable=False),
        _column("source_id", ID, nullable=False),
        _column("decision", sa.Text(), nullable=False),
        _column("reviewer", sa.Text(), nullable=False),
        _column("reason", sa.Text(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.CheckConstraint(
            "decision = 'accepted' OR decision = 'rejected' OR decision = 'cleared'",
            name=op.f("ck_source_review_decision"),
        ),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_source_review_revision")),
        sa.ForeignKeyConstraint(["source_id"], ["source.source_id"], name=op.f("fk_source_review_source_id")),
        sa.PrimaryKeyConstraint("source_review_id", name=op.f("pk_source_review")),
    )
    op.create_table(
        "system",
        _column("system_id", ID, nullable=False),
        _column("content_key", sa.Text(), nullable=False),
        _column("n_components", sa.BigInteger(), nullable=False),
        _column("molecule_id", ID, nullable=True),
        _column("revision", ID, nullable=False),
        sa.CheckConstraint(
            "(n_components = 1 AND molecule_id IS NOT NULL) OR (n_components > 1 AND molecule_id IS NULL)",
            name=op.f("ck_system_pure"),
        ),
        sa.ForeignKeyConstraint(["molecule_id"], ["molecule.molecule_id"], name=op.f("fk_system_molecule_id")),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_system_revision")),
        sa.PrimaryKeyConstraint("system_id", name=op.f("pk_system")),
        sa.UniqueConstraint("content_key", name=op.f("ux_system_content_key")),
        sa.UniqueConstraint("molecule_id", name=op.f("ux_system_molecule_id")),
    )
    op.create_table(
        "correlation_covariance",
        _column("correlation_id", ID, nullable=False),
        _column("parameter", sa.Text(), nullable=False),
        _column("other_parameter", sa.Text(), nullable=False),
        _column("covariance", sa.Double(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["correlation_id"], ["correlation.correlation_id"], name=op.f("fk_correlation_covariance_correlation_id")
        ),
        sa.PrimaryKeyConstraint(
            "correlation_id", "parameter", "other_parameter", name=op.f("pk_correlation_covariance")
        ),
    )
    op.create_table(
        "correlation_withdrawal",
        _column("correlation_withdrawal_id", ID, nullable=False),
        _column("correlation_id", ID, nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["correlation_id"], ["correlation.correlation_id"], name=op.f("fk_correlation_withdrawal_correlation_id")
        ),
        sa.PrimaryKeyConstraint("correlation_withdrawal_id", name=op.f("pk_correlation_withdrawal")),
        sa.UniqueConstraint("correlation_id", name=op.f("ux_correlation_withdrawal_correlation_id")),
    )
    op.create_table(
        "data_column",
        _column("data_column_id", ID, nullable=False),
        _column("load_id", ID, nullable=False),
        _column("property_id", ID, nullable=False),
        _column("phase", sa.Text(), nullable=True),
        _column("origin", sa.Text(), nullable=False),
        _column("method_id", ID, nullable=True),
        _column("reference_state", sa.Text(), nullable=True),
        _column("standard_state", sa.Text(), nullable=True),
        _column("place", sa.Text(), nullable=False),
        _column("heading", sa.Text(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.CheckConstraint(
            "origin = 'experimental' OR origin = 'reference' OR origin = 'simulated' OR origin = 'estimated'",
            name=op.f("ck_data_column_origin"),
        ),
        sa.CheckConstraint(
            "phase = 'solid' OR phase = 'liquid' OR phase = 'liquid_2' OR phase = 'gas' OR phase = 'ideal_gas' OR phase = 'supercritical' OR phase = 'overall'",
            name=op.f("ck_data_column_phase"),
        ),
        sa.ForeignKeyConstraint(["load_id"], ["load.load_id"], name=op.f("fk_data_column_load_id")),
        sa.ForeignKeyConstraint(["method_id"], ["method.method_id"], name=op.f("fk_data_column_method_id")),
        sa.ForeignKeyConstraint(["property_id"], ["property.property_id"], name=op.f("fk_data_column_property_id")),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_data_column_revision")),
        sa.PrimaryKeyConstraint("data_column_id", name=op.f("pk_data_column")),
    )
    op.create_index("ix_data_column_load_id", "data_column", ["load_id"])

    op.create_table(
        "geometry_atom",
        _column("geometry_id", ID, nullable=False),
        _column("position", sa.BigInteger(), nullable=False),
        _column("element", sa.Text(), nullable=False),
        _column("x_m", sa.Double(), nullable=False),
        _column("y_m", sa.Double(), nullable=False),
        _column("z_m", sa.Double(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(["geometry_id"], ["geometry.geometry_id"], name=op.f("fk_geometry_atom_geometry_id")),
        sa.PrimaryKeyConstraint("geometry_id", "position", name=op.f("pk_geometry_atom")),
    )
    op.create_table(
        "identifier",
        _column("identifier_id", ID, nullable=False),
        _column("molecule_id", ID, nullable=False),
        _column("kind", sa.Text(), nullable=False),
        _column("identifier", sa.Text(), nullable=False),
        _column("load_id", ID, nullable=True),
        _column("is_disputed", sa.Boolean(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.CheckConstraint("kind = 'name' OR kind = 'cas' OR kind = 'refrigerant'", name=op.f("ck_identifier_kind")),
        sa.ForeignKeyConstraint(["load_id"], ["load.load_id"], name=op.f("fk_identifier_load_id")),
        sa.ForeignKeyConstraint(["molecule_id"], ["molecule.molecule_id"], name=op.f("fk_identifier_molecule_id")),
        sa.PrimaryKeyConstraint("identifier_id", name=op.f("pk_identifier")),
    )
    op.create_index("ix_identifier_molecule_id", "identifier", ["molecule_id"])

    op.create_table(
        "parameter_set",
        _column("parameter_set_id", ID, nullable=False),
        _column("model_version_id", ID, nullable=True),
        _column("load_id", ID, nullable=True),
        _column("system_id", ID, nullable=True),
        _column("atom_type_id", ID, nullable=True),
        _column("equation", sa.Text(), nullable=False),
        _column("min_temperature_k", sa.Double(), nullable=True),
        _column("max_temperature_k", sa.Double(), nullable=True),
        _column("parameter_status", sa.Text(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.CheckConstraint(
            "parameter_status = 'fitted' OR parameter_status = 'predicted' OR parameter_status = 'literature' OR parameter_status = 'default'",
            name=op.f("ck_parameter_set_parameter_status"),
        ),
        sa.CheckConstraint("(model_version_id IS NULL) <> (load_id IS NULL)", name=op.f("ck_parameter_set_one_owner")),
        sa.CheckConstraint("(system_id IS NULL) <> (atom_type_id IS NULL)", name=op.f("ck_parameter_set_one_subject")),
        sa.ForeignKeyConstraint(
            ["atom_type_id"], ["atom_type.atom_type_id"], name=op.f("fk_parameter_set_atom_type_id")
        ),
        sa.ForeignKeyConstraint(["load_id"], ["load.load_id"], name=op.f("fk_parameter_set_load_id")),
        sa.ForeignKeyConstraint(
            ["model_version_id"], ["model_version.model_version_id"], name=op.f("fk_parameter_set_model_version_id")
        ),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_parameter_set_revision")),
        sa.ForeignKeyConstraint(["system_id"], ["system.system_id"], name=op.f("fk_parameter_set_system_id")),
        sa.PrimaryKeyConstraint("parameter_set_id", name=op.f("pk_parameter_set")),
    )
    op.create_index("ix_parameter_set_system_id", "parameter_set", ["system_id"])

    op.create_table(
        "rejection",
        _column("rejection_id", ID, nullable=False),
        _column("load_id", ID, nullable=False),
        _column("locator", sa.Text(), nullable=False),
        _column("raw_text", sa.Text(), nullable=False),
        _column("reason", sa.Text(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(["load_id"], ["load.load_id"], name=op.f("fk_rejection_load_id")),
        sa.PrimaryKeyConstraint("rejection_id", name=op.f("pk_rejection")),
    )
    op.create_index("ix_rejection_load_id", "rejection", ["load_id"])

    op.create_table(
        "solvent",
        _column("solvent_id", ID, nullable=False),
        _column("content_key", sa.Text(), nullable=False),
        _column("system_id", ID, nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_solvent_revision")),
        sa.ForeignKeyConstraint(["system_id"], ["system.system_id"], name=op.f("fk_solvent_system_id")),
        sa.PrimaryKeyConstraint("solvent_id", name=op.f("pk_solvent")),
        sa.UniqueConstraint("content_key", name=op.f("ux_solvent_content_key")),
    )
    op.create_table(
        "supersession",
        _column("superseded_by", ID, nullable=False),
        _column("load_id", ID, nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(["load_id"], ["load.load_id"], name=op.f("fk_supersession_load_id")),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_supersession_revision")),
        sa.ForeignKeyConstraint(["superseded_by"], ["load.load_id"], name=op.f("fk_supersession_superseded_by")),
        sa.PrimaryKeyConstraint("superseded_by", "load_id", name=op.f("pk_supersession")),
        sa.UniqueConstraint("load_id", name=op.f("ux_supersession_load_id")),
    )
    op.create_table(
        "system_component",
        _column("system_id", ID, nullable=False),
        _column("molecule_id", ID, nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["molecule_id"], ["molecule.molecule_id"], name=op.f("fk_system_component_molecule_id")
        ),
        sa.ForeignKeyConstraint(["system_id"], ["system.system_id"], name=op.f("fk_system_component_system_id")),
        sa.PrimaryKeyConstraint("system_id", "molecule_id", name=op.f("pk_system_component")),
    )
    op.create_index("ix_system_component_molecule_id", "system_component", ["molecule_id"])

    op.create_table(
        "system_redirect",
        _column("redirect_id", ID, nullable=False),
        _column("system_id", ID, nullable=False),
        _column("kept_system_id", ID, nullable=True),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["kept_system_id"], ["system.system_id"], name=op.f("fk_system_redirect_kept_system_id")
        ),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_system_redirect_revision")),
        sa.ForeignKeyConstraint(["system_id"], ["system.system_id"], name=op.f("fk_system_redirect_system_id")),
        sa.PrimaryKeyConstraint("redirect_id", name=op.f("pk_system_redirect")),
    )
    op.create_table(
        "method_parameter_set",
        _column("method_id", ID, nullable=False),
        _column("parameter_set_id", ID, nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(["method_id"], ["method.method_id"], name=op.f("fk_method_parameter_set_method_id")),
        sa.ForeignKeyConstraint(
            ["parameter_set_id"],
            ["parameter_set.parameter_set_id"],
            name=op.f("fk_method_parameter_set_parameter_set_id"),
        ),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_method_parameter_set_revision")),
        sa.PrimaryKeyConstraint("method_id", "parameter_set_id", name=op.f("pk_method_parameter_set")),
    )
    op.create_table(
        "parameter",
        _column("parameter_set_id", ID, nullable=False),
        _column("parameter", sa.Text(), nullable=False),
        _column("value", sa.Double(), nullable=False),
        _column("unit", sa.Text(), nullable=False),
        _column("uncertainty", sa.Double(), nullable=True),
        _column("revision", ID, nullable=False),
        sa.CheckConstraint("uncertainty > 0", name=op.f("ck_parameter_uncertainty")),
        sa.ForeignKeyConstraint(
            ["parameter_set_id"], ["parameter_set.parameter_set_id"], name=op.f("fk_parameter_parameter_set_id")
        ),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_parameter_revision")),
        sa.PrimaryKeyConstraint("parameter_set_id", "parameter", name=op.f("pk_parameter")),
    )
    op.create_table(
        "parameter_covariance",
        _column("parameter_set_id", ID, nullable=False),
        _column("parameter", sa.Text(), nullable=False),
        _column("other_parameter", sa.Text(), nullable=False),
        _column("covariance", sa.Double(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["parameter_set_id"],
            ["parameter_set.parameter_set_id"],
            name=op.f("fk_parameter_covariance_parameter_set_id"),
        ),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_parameter_covariance_revision")),
        sa.PrimaryKeyConstraint(
            "parameter_set_id", "parameter", "other_parameter", name=op.f("pk_parameter_covariance")
        ),
    )
    op.create_table(
        "series",
        _column("series_id", ID, nullable=False),
        _column("load_id", ID, nullable=True),
        _column("system_id", ID, nullable=True),
        _column("reaction_id", ID, nullable=True),
        _column("solvent_id", ID, nullable=True),
        _column("geometry_id", ID, nullable=True),
        _column("label", sa.Text(), nullable=True),
        _column("revision", ID, nullable=False),
        sa.CheckConstraint("(system_id IS NULL) <> (reaction_id IS NULL)", name=op.f("ck_series_one_subject")),
        sa.ForeignKeyConstraint(["geometry_id"], ["geometry.geometry_id"], name=op.f("fk_series_geometry_id")),
        sa.ForeignKeyConstraint(["load_id"], ["load.load_id"], name=op.f("fk_series_load_id")),
        sa.ForeignKeyConstraint(["reaction_id"], ["reaction.reaction_id"], name=op.f("fk_series_reaction_id")),
        sa.ForeignKeyConstraint(["solvent_id"], ["solvent.solvent_id"], name=op.f("fk_series_solvent_id")),
        sa.ForeignKeyConstraint(["system_id"], ["system.system_id"], name=op.f("fk_series_system_id")),
        sa.PrimaryKeyConstraint("series_id", name=op.f("pk_series")),
    )
    op.create_index("ix_series_system_id", "series", ["system_id"])

    op.create_table(
        "solvent_component",
        _column("solvent_id", ID, nullable=False),
        _column("molecule_id", ID, nullable=False),
        _column("mole_fraction", sa.Double(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.CheckConstraint("mole_fraction > 0 AND mole_fraction <= 1", name=op.f("ck_solvent_component_mole_fraction")),
        sa.ForeignKeyConstraint(
            ["molecule_id"], ["molecule.molecule_id"], name=op.f("fk_solvent_component_molecule_id")
        ),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_solvent_component_revision")),
        sa.ForeignKeyConstraint(["solvent_id"], ["solvent.solvent_id"], name=op.f("fk_solvent_component_solvent_id")),
        sa.PrimaryKeyConstraint("solvent_id", "molecule_id", name=op.f("pk_solvent_component")),
    )
    op.create_table(
        "solvent_descriptor",
        _column("load_id", ID, nullable=False),
        _column("solvent_id", ID, nullable=False),
        _column("property_id", ID, nullable=False),
        _column("value", sa.Double(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(["load_id"], ["load.load_id"], name=op.f("fk_solvent_descriptor_load_id")),
        sa.ForeignKeyConstraint(
            ["property_id"], ["property.property_id"], name=op.f("fk_solvent_descriptor_property_id")
        ),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_solvent_descriptor_revision")),
        sa.ForeignKeyConstraint(["solvent_id"], ["solvent.solvent_id"], name=op.f("fk_solvent_descriptor_solvent_id")),
        sa.PrimaryKeyConstraint("load_id", "solvent_id", "property_id", name=op.f("pk_solvent_descriptor")),
    )
    op.create_table(
        "solvent_redirect",
        _column("redirect_id", ID, nullable=False),
        _column("solvent_id", ID, nullable=False),
        _column("kept_solvent_id", ID, nullable=True),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["kept_solvent_id"], ["solvent.solvent_id"], name=op.f("fk_solvent_redirect_kept_solvent_id")
        ),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_solvent_redirect_revision")),
        sa.ForeignKeyConstraint(["solvent_id"], ["solvent.solvent_id"], name=op.f("fk_solvent_redirect_solvent_id")),
        sa.PrimaryKeyConstraint("redirect_id", name=op.f("pk_solvent_redirect")),
    )
    op.create_table(
        "consistency_test",
        _column("consistency_test_id", ID, nullable=False),
        _column("series_id", ID, nullable=False),
        _column("temperature_k", sa.Double(), nullable=True),
        _column("pressure_pa", sa.Double(), nullable=True),
        _column("test", sa.Text(), nullable=False),
        _column("rule_version", sa.BigInteger(), nullable=False),
        _column("outcome", sa.Text(), nullable=False),
        _column("statistic", sa.Double(), nullable=True),
        _column("threshold", sa.Double(), nullable=True),
        _column("n_points", sa.BigInteger(), nullable=False),
        _column("reason", sa.Text(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.CheckConstraint("(outcome = 'untestable') = (statistic IS NULL)", name=op.f("ck_consistency_test_evidence")),
        sa.CheckConstraint(
            "outcome = 'passed' OR outcome = 'failed' OR outcome = 'untestable'",
            name=op.f("ck_consistency_test_outcome"),
        ),
        sa.ForeignKeyConstraint(["series_id"], ["series.series_id"], name=op.f("fk_consistency_test_series_id")),
        sa.PrimaryKeyConstraint("consistency_test_id", name=op.f("pk_consistency_test")),
    )
    op.create_index("ix_consistency_test_series_id", "consistency_test", ["series_id"])

    op.create_table(
        "point",
        _column("point_id", ID, nullable=False),
        _column("series_id", ID, nullable=False),
        _column("temperature_k", sa.Double(), nullable=True),
        _column("pressure_pa", sa.Double(), nullable=True),
        _column("revision", ID, nullable=False),
        sa.CheckConstraint("temperature_k >= 0", name=op.f("ck_point_temperature")),
        sa.ForeignKeyConstraint(["series_id"], ["series.series_id"], name=op.f("fk_point_series_id")),
        sa.PrimaryKeyConstraint("point_id", name=op.f("pk_point")),
    )
    op.create_index("ix_point_series_id", "point", ["series_id"])

    op.create_table(
        "composition",
        _column("point_id", ID, nullable=False),
        _column("phase", sa.Text(), nullable=False),
        _column("molecule_id", ID, nullable=False),
        _column("mole_fraction", sa.Double(), nullable=True),
        _column("concentration_mol_m3", sa.Double(), nullable=True),
        _column("revision", ID, nullable=False),
        sa.CheckConstraint(
            "phase = 'solid' OR phase = 'liquid' OR phase = 'liquid_2' OR phase = 'gas' OR phase = 'ideal_gas' OR phase = 'supercritical' OR phase = 'overall'",
            name=op.f("ck_composition_phase"),
        ),
        sa.CheckConstraint("concentration_mol_m3 >= 0", name=op.f("ck_composition_concentration")),
        sa.CheckConstraint("mole_fraction >= 0 AND mole_fraction <= 1", name=op.f("ck_composition_mole_fraction")),
        sa.CheckConstraint(
            "mole_fraction IS NOT NULL OR concentration_mol_m3 IS NOT NULL", name=op.f("ck_composition_amount")
        ),
        sa.ForeignKeyConstraint(["molecule_id"], ["molecule.molecule_id"], name=op.f("fk_composition_molecule_id")),
        sa.ForeignKeyConstraint(["point_id"], ["point.point_id"], name=op.f("fk_composition_point_id")),
        sa.PrimaryKeyConstraint("point_id", "phase", "molecule_id", name=op.f("pk_composition")),
    )
    op.create_table(
        "consistency_basis",
        _column("consistency_test_id", ID, nullable=False),
        _column("position", sa.BigInteger(), nullable=False),
        _column("correlation_id", ID, nullable=True),
        _column("recommendation_id", ID, nullable=True),
        _column("revision", ID, nullable=False),
        sa.CheckConstraint(
            "(correlation_id IS NULL) <> (recommendation_id IS NULL)", name=op.f("ck_consistency_basis_one_basis")
        ),
        sa.ForeignKeyConstraint(
            ["consistency_test_id"],
            ["consistency_test.consistency_test_id"],
            name=op.f("fk_consistency_basis_consistency_test_id"),
        ),
        sa.ForeignKeyConstraint(
            ["correlation_id"], ["correlation.correlation_id"], name=op.f("fk_consistency_basis_correlation_id")
        ),
        sa.ForeignKeyConstraint(
            ["recommendation_id"],
            ["recommendation.recommendation_id"],
            name=op.f("fk_consistency_basis_recommendation_id"),
        ),
        sa.PrimaryKeyConstraint("consistency_test_id", "position", name=op.f("pk_consistency_basis")),
    )
    op.create_table(
        "consistency_withdrawal",
        _column("consistency_withdrawal_id", ID, nullable=False),
        _column("consistency_test_id", ID, nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["consistency_test_id"],
            ["consistency_test.consistency_test_id"],
            name=op.f("fk_consistency_withdrawal_consistency_test_id"),
        ),
        sa.PrimaryKeyConstraint("consistency_withdrawal_id", name=op.f("pk_consistency_withdrawal")),
        sa.UniqueConstraint("consistency_test_id", name=op.f("ux_consistency_withdrawal_consistency_test_id")),
    )
    op.create_table(
        "curve",
        _column("curve_id", ID, nullable=False),
        _column("point_id", ID, nullable=False),
        _column("data_column_id", ID, nullable=False),
        _column("x_name", sa.Text(), nullable=False),
        _column("x_unit", sa.Text(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["data_column_id"], ["data_column.data_column_id"], name=op.f("fk_curve_data_column_id")
        ),
        sa.ForeignKeyConstraint(["point_id"], ["point.point_id"], name=op.f("fk_curve_point_id")),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_curve_revision")),
        sa.PrimaryKeyConstraint("curve_id", name=op.f("pk_curve")),
    )
    op.create_index("ix_curve_point_id", "curve", ["point_id"])

    op.create_table(
        "measurement",
        _column("measurement_id", ID, nullable=False),
        _column("point_id", ID, nullable=False),
        _column("data_column_id", ID, nullable=False),
        _column("component_id", ID, nullable=True),
        _column("value", sa.Double(), nullable=False),
        _column("value_max", sa.Double(), nullable=True),
        _column("uncertainty", sa.Double(), nullable=True),
        _column("qualifier", sa.Text(), nullable=True),
        _column("row_number", sa.BigInteger(), nullable=False),
        _column("raw_text", sa.Text(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.CheckConstraint(
            "qualifier = 'lower_bound' OR qualifier = 'upper_bound' OR qualifier = 'range' OR qualifier = 'approximate' OR qualifier = 'decomposes' OR qualifier = 'sublimes'",
            name=op.f("ck_measurement_qualifier"),
        ),
        sa.CheckConstraint("uncertainty > 0", name=op.f("ck_measurement_uncertainty")),
        sa.CheckConstraint(
            "value_max IS NULL OR (qualifier IS NOT NULL AND value_max >= value)", name=op.f("ck_measurement_range")
        ),
        sa.ForeignKeyConstraint(["component_id"], ["molecule.molecule_id"], name=op.f("fk_measurement_component_id")),
        sa.ForeignKeyConstraint(
            ["data_column_id"], ["data_column.data_column_id"], name=op.f("fk_measurement_data_column_id")
        ),
        sa.ForeignKeyConstraint(["point_id"], ["point.point_id"], name=op.f("fk_measurement_point_id")),
        sa.PrimaryKeyConstraint("measurement_id", name=op.f("pk_measurement")),
    )
    op.create_index("ix_measurement_point_id", "measurement", ["point_id"])

    op.create_table(
        "prediction",
        _column("prediction_id", ID, nullable=False),
        _column("model_version_id", ID, nullable=False),
        _column("system_id", ID, nullable=True),
        _column("reaction_id", ID, nullable=True),
        _column("solvent_id", ID, nullable=True),
        _column("point_id", ID, nullable=True),
        _column("property_id", ID, nullable=False),
        _column("phase", sa.Text(), nullable=True),
        _column("component_id", ID, nullable=True),
        _column("temperature_k", sa.Double(), nullable=True),
        _column("pressure_pa", sa.Double(), nullable=True),
        _column("value", sa.Double(), nullable=False),
        _column("lower_95", sa.Double(), nullable=True),
        _column("upper_95", sa.Double(), nullable=True),
        _column("in_domain", sa.Boolean(), nullable=False),
        _column("in_training", sa.Boolean(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.CheckConstraint(
            "phase = 'solid' OR phase = 'liquid' OR phase = 'liquid_2' OR phase = 'gas' OR phase = 'ideal_gas' OR phase = 'supercritical' OR phase = 'overall'",
            name=op.f("ck_prediction_phase"),
        ),
        sa.CheckConstraint("(system_id IS NULL) <> (reaction_id IS NULL)", name=op.f("ck_prediction_one_subject")),
        sa.CheckConstraint("lower_95 <= value AND value <= upper_95", name=op.f("ck_prediction_interval")),
        sa.ForeignKeyConstraint(["component_id"], ["molecule.molecule_id"], name=op.f("fk_prediction_component_id")),
        sa.ForeignKeyConstraint(
            ["model_version_id"], ["model_version.model_version_id"], name=op.f("fk_prediction_model_version_id")
        ),
        sa.ForeignKeyConstraint(["point_id"], ["point.point_id"], name=op.f("fk_prediction_point_id")),
        sa.ForeignKeyConstraint(["property_id"], ["property.property_id"], name=op.f("fk_prediction_property_id")),
        sa.ForeignKeyConstraint(["reaction_id"], ["reaction.reaction_id"], name=op.f("fk_prediction_reaction_id")),
        sa.ForeignKeyConstraint(["solvent_id"], ["solvent.solvent_id"], name=op.f("fk_prediction_solvent_id")),
        sa.ForeignKeyConstraint(["system_id"], ["system.system_id"], name=op.f("fk_prediction_system_id")),
        sa.PrimaryKeyConstraint("prediction_id", name=op.f("pk_prediction")),
    )
    op.create_index("ix_prediction_model_version_id", "prediction", ["model_version_id"])
    op.create_index("ix_prediction_system_id", "prediction", ["system_id"])

    op.create_table(
        "correlation_input",
        _column("correlation_id", ID, nullable=False),
        _column("measurement_id", ID, nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["correlation_id"], ["correlation.correlation_id"], name=op.f("fk_correlation_input_correlation_id")
        ),
        sa.ForeignKeyConstraint(
            ["measurement_id"], ["measurement.measurement_id"], name=op.f("fk_correlation_input_measurement_id")
        ),
        sa.PrimaryKeyConstraint("correlation_id", "measurement_id", name=op.f("pk_correlation_input")),
    )
    op.create_index("ix_correlation_input_measurement_id", "correlation_input", ["measurement_id"])

    op.create_table(
        "curve_value",
        _column("curve_id", ID, nullable=False),
        _column("position", sa.BigInteger(), nullable=False),
        _column("x", sa.Double(), nullable=False),
        _column("value", sa.Double(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(["curve_id"], ["curve.curve_id"], name=op.f("fk_curve_value_curve_id")),
        sa.PrimaryKeyConstraint("curve_id", "position", name=op.f("pk_curve_value")),
    )
    op.create_table(
        "flag",
        _column("flag_id", ID, nullable=False),
        _column("measurement_id", ID, nullable=False),
        _column("rule", sa.Text(), nullable=False),
        _column("rule_version", sa.BigInteger(), nullable=False),
        _column("severity", sa.Text(), nullable=False),
        _column("message", sa.Text(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.CheckConstraint("severity = 'warning' OR severity = 'suspect'", name=op.f("ck_flag_severity")),
        sa.ForeignKeyConstraint(
            ["measurement_id"], ["measurement.measurement_id"], name=op.f("fk_flag_measurement_id")
        ),
        sa.PrimaryKeyConstraint("flag_id", name=op.f("pk_flag")),
    )
    op.create_index("ix_flag_measurement_id", "flag", ["measurement_id"])

    op.create_table(
        "recommendation_input",
        _column("recommendation_id", ID, nullable=False),
        _column("measurement_id", ID, nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["measurement_id"], ["measurement.measurement_id"], name=op.f("fk_recommendation_input_measurement_id")
        ),
        sa.ForeignKeyConstraint(
            ["recommendation_id"],
            ["recommendation.recommendation_id"],
            name=op.f("fk_recommendation_input_recommendation_id"),
        ),
        sa.PrimaryKeyConstraint("recommendation_id", "measurement_id", name=op.f("pk_recommendation_input")),
    )
    op.create_index("ix_recommendation_input_measurement_id", "recommendation_input", ["measurement_id"])

    op.create_table(
        "repetition",
        _column("load_id", ID, nullable=False),
        _column("measurement_id", ID, nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(["load_id"], ["load.load_id"], name=op.f("fk_repetition_load_id")),
        sa.ForeignKeyConstraint(
            ["measurement_id"], ["measurement.measurement_id"], name=op.f("fk_repetition_measurement_id")
        ),
        sa.PrimaryKeyConstraint("load_id", "measurement_id", name=op.f("pk_repetition")),
    )
    op.create_table(
        "retirement",
        _column("load_id", ID, nullable=False),
        _column("measurement_id", ID, nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(["load_id"], ["load.load_id"], name=op.f("fk_retirement_load_id")),
        sa.ForeignKeyConstraint(
            ["measurement_id"], ["measurement.measurement_id"], name=op.f("fk_retirement_measurement_id")
        ),
        sa.PrimaryKeyConstraint("load_id", "measurement_id", name=op.f("pk_retirement")),
        sa.UniqueConstraint("measurement_id", name=op.f("ux_retirement_measurement_id")),
    )
    op.create_table(
        "review",
        _column("review_id", ID, nullable=False),
        _column("measurement_id", ID, nullable=False),
        _column("decision", sa.Text(), nullable=False),
        _column("correction_id", ID, nullable=True),
        _column("reviewer", sa.Text(), nullable=False),
        _column("reason", sa.Text(), nullable=False),
        _column("first_revision", ID, nullable=True),
        _column("revision", ID, nullable=False),
        sa.CheckConstraint("correction_id IS NULL OR decision = 'rejected'", name=op.f("ck_review_correction")),
        sa.CheckConstraint(
            "decision = 'accepted' OR decision = 'rejected' OR decision = 'cleared'", name=op.f("ck_review_decision")
        ),
        sa.ForeignKeyConstraint(
            ["correction_id"], ["measurement.measurement_id"], name=op.f("fk_review_correction_id")
        ),
        sa.ForeignKeyConstraint(["first_revision"], ["revision.revision"], name=op.f("fk_review_first_revision")),
        sa.ForeignKeyConstraint(
            ["measurement_id"], ["measurement.measurement_id"], name=op.f("fk_review_measurement_id")
        ),
        sa.ForeignKeyConstraint(["revision"], ["revision.revision"], name=op.f("fk_review_revision")),
        sa.PrimaryKeyConstraint("review_id", name=op.f("pk_review")),
    )
    op.create_index("ix_review_measurement_id", "review", ["measurement_id"])

    op.create_table(
        "training_row",
        _column("model_version_id", ID, nullable=False),
        _column("measurement_id", ID, nullable=False),
        _column("split", sa.Text(), nullable=False),
        _column("revision", ID, nullable=False),
        sa.CheckConstraint("split = 'train' OR split = 'test'", name=op.f("ck_training_row_split")),
        sa.ForeignKeyConstraint(
            ["measurement_id"], ["measurement.measurement_id"], name=op.f("fk_training_row_measurement_id")
        ),
        sa.ForeignKeyConstraint(
            ["model_version_id"], ["model_version.model_version_id"], name=op.f("fk_training_row_model_version_id")
        ),
        sa.PrimaryKeyConstraint("model_version_id", "measurement_id", name=op.f("pk_training_row")),
    )
    op.create_index("ix_training_row_measurement_id", "training_row", ["measurement_id"])

    op.create_table(
        "flag_clearance",
        _column("clearance_id", ID, nullable=False),
        _column("flag_id", ID, nullable=False),
        _column("revision", ID, nullable=False),
        sa.ForeignKeyConstraint(["flag_id"], ["flag.flag_id"], name=op.f("fk_flag_clearance_flag_id")),
        sa.PrimaryKeyConstraint("clearance_id", name=op.f("pk_flag_clearance")),
        sa.UniqueConstraint("flag_id", name=op.f("ux_flag_clearance_flag_id")),
    )
    op.execute("INSERT INTO store_state VALUES (0, '')")
    if op.get_bind().dialect.name == "postgresql":
        _check_bulk_references_per_statement()


def _check_bulk_references_per_statement() -> None:
    op.execute(
        """CREATE FUNCTION check_references() RETURNS trigger LANGUAGE plpgsql
        SET enable_seqscan = off SET jit = off AS $$
        DECLARE
            wanted bigint[];
            present bigint;
        BEGIN
            EXECUTE format('SELECT ARRAY(SELECT DISTINCT %1$I FROM written WHERE %1$I IS NOT NULL)', TG_ARGV[0])
                INTO wanted;
            EXECUTE format('SELECT count(*) FROM %I.%I WHERE %I = ANY($1)', TG_TABLE_SCHEMA, TG_ARGV[1], TG_ARGV[1] || '_id')
                INTO present USING wanted;
            IF present < cardinality(wanted) THEN
                RAISE foreign_key_violation USING MESSAGE = format('a row violates foreign key constraint %I', TG_NAME);
            END IF;
            RETURN NULL;
        END $$"""
    )
    op.execute(
        """CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            RAISE restrict_violation USING MESSAGE = format('%I is append-only', TG_TABLE_NAME);
        END $$"""
    )
    for table, column, target in (
        ("point", "series_id", "series"),
        ("measurement", "point_id", "point"),
        ("measurement", "data_column_id", "data_column"),
        ("measurement", "component_id", "molecule"),
    ):
        op.drop_constraint(op.f(f"fk_{table}_{column}"), table)
        op.execute(
            f"CREATE TRIGGER fk_{table}_{column} AFTER INSERT ON {table} REFERENCING NEW TABLE AS written "
            f"FOR EACH STATEMENT EXECUTE FUNCTION check_references('{column}', '{target}')"
        )
    # What was checked once must stay true.
    for table in ("measurement", "point", "series", "data_column", "molecule"):
        op.execute(
            f"CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
            "FOR EACH STATEMENT EXECUTE FUNCTION refuse_change()"
        )
