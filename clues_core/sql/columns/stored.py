"""What the stored tables and columns say about patients."""

import re
from typing import Literal

# Any other table is taken to be about patients.
REFERENCE_TABLES = frozenset(
    """attribute_definition care_site cdm_source cohort_definition concept concept_ancestor concept_class
    concept_relationship concept_synonym domain drug_strength metadata provider relationship source_to_concept_map
    vocabulary""".split()  # noqa: SIM905
)
PERSON_COLUMNS = ("person_id", "subject_id", "patient_id", "patient", "person_source_value", "ssn", "mrn")
_RECORD_SUFFIXES = ("_occurrence_id", "_exposure_id", "_era_id", "_period_id", "_detail_id", "birth_datetime")
_RECORD_COLUMNS = ("measurement_id", "observation_id", "note_id", "specimen_id", "episode_id", "cost_id", "note_text")
_CATEGORY = re.compile(
    r".*concept_id(_\d)?|(?!value_|location_).*_source_value|(cohort_definition|provider|care_site|.*domain)_id"
    r"|sex|gender|race|ethnicity|state|code|description"
)


def holds(column: str) -> Literal["person", "record", "category", "value"]:
    """Of a column of a table about patients."""
    if column in PERSON_COLUMNS:
        return "person"
    if column in _RECORD_COLUMNS or column.endswith(_RECORD_SUFFIXES):
        return "record"
    return "category" if _CATEGORY.fullmatch(column) else "value"
