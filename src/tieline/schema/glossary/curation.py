"""Columns of reviews, corrections of identity, and lineage."""

COLUMNS = {
    # Reviews
    "review_id": "A person's decision about a measurement. It beats any rule",
    "source_review_id": "A person's decision about a whole source",
    "decision": "accepted, rejected, or cleared, which hands the status back to the checks",
    "reviewer": "Who decided. Exports withhold it",
    "first_revision": "For a decision that followed its value into a later load, the revision that first made it",
    "correction_id": "The measurement that stands in for a corrected one",
    "corrected_value": "Value of the correction, in the row's unit",
    "corrects_id": "The measurement that this one is a correction of",
    "is_latest": "No later decision has taken this one's place",
    "is_reviewed": "The status is a person's decision, which no check can change",
    # Identity
    "merge_id": "A decision that two molecules are one",
    "redirect_id": "A change in where the data of a molecule, system or solvent is shown",
    "kept_molecule_id": "The molecule that takes over the other's data. Null when a merge is undone",
    "kept_system_id": "The system that takes over the other's data. Null when a merge is undone",
    "kept_solvent_id": "The solvent that takes over the other's data. Null when a merge is undone",
    "kept_inchikey": "InChIKey of the molecule that takes over the data. Null when a merge is undone",
    "identification_id": "A decision that a name or CAS number means a structure",
    "match_key": "The identifier in lower case, as it is looked up",
    # Lineage
    "export_id": "An export of one revision to one folder",
    "exported_revision": "The revision that the bundle holds",
    "folder": "Where the bundle was written",
    "includes_restricted": "The bundle holds restricted sources too",
    "result": "What was derived: recommendation, correlation, consistency_test, model_version or export",
    "result_id": "Its recommendation_id, correlation_id, consistency_test_id, model_version_id or export_id",
    "is_stale": "A value that it used has since been rejected or retired or, for what was fitted or recommended, "
    "become suspect",
    "withdrawn_in": "The revision that rejected or retired the value. Null while it stands",
}
