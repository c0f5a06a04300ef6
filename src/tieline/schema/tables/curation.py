"""What people have decided about values, sources and molecules, and the bundles that have been exported."""

import sqlalchemy as sa

from tieline.schema.tables.building import ID, boolean, check, key, link, one_of, table, text

_DECISIONS = ("accepted", "rejected", "cleared")

review = table(
    "review",
    "One person's decision about one measurement",
    key("review_id"),
    link("measurement_id", index=True),
    text("decision"),
    link("correction_id", "measurement", nullable=True),
    text("reviewer"),
    text("reason"),
    sa.Column("first_revision", ID, sa.ForeignKey("revision.revision")),
    one_of("decision", _DECISIONS),
    check("correction", "correction_id IS NULL OR decision = 'rejected'"),
)

source_review = table(
    "source_review",
    "One person's decision about a whole source",
    key("source_review_id"),
    link("source_id"),
    text("decision"),
    text("reviewer"),
    text("reason"),
    one_of("decision", _DECISIONS),
)

molecule_merge = table(
    "molecule_merge",
    "One decision that a molecule is the same as another or, with none kept, that it is not after all",
    key("merge_id"),
    link("molecule_id"),
    link("kept_molecule_id", "molecule", nullable=True),
    text("reviewer"),
    text("reason"),
    check("two_molecules", "molecule_id <> kept_molecule_id"),
)

# They spare the views from following chains of merges.
for _subject in ("molecule", "system", "solvent"):
    table(
        f"{_subject}_redirect",
        f"One {_subject} that merges have made another, or have given back. The latest per {_subject} counts",
        key("redirect_id"),
        link(f"{_subject}_id"),
        link(f"kept_{_subject}_id", _subject, nullable=True),
    )

identification = table(
    "identification",
    "One decision that a name or CAS number means a structure. The latest beats the directory",
    key("identification_id"),
    text("kind"),
    text("identifier"),
    text("match_key"),
    text("smiles"),
    text("inchikey"),
    text("reviewer"),
    text("reason"),
    one_of("kind", ("name", "cas")),
)

bundle = table(
    "bundle",
    "One export of one revision to one folder",
    key("export_id"),
    sa.Column("exported_revision", ID, sa.ForeignKey("revision.revision"), nullable=False),
    text("folder"),
    boolean("includes_restricted"),
)
