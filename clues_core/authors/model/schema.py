"""The connected database in few tokens: names of tables and columns, and never a value."""

import re
from collections.abc import Callable

from clues_core.omop.schema import CDM, CDM_53
from clues_core.sql.guard import Schema

_MOST_COLUMNS = 1_500
_ALWAYS = ("person", "condition_occurrence", "drug_exposure", "procedure_occurrence", "measurement", "observation",
           "visit_occurrence", "observation_period", "death")  # fmt: skip
# These are spelt out only for a text that has such a word.
_ON_DEMAND = {
    "concept": r"name|which|common|frequent|top|by |per |each|code|brand|ingredient|race|ethnic|unit|family",
    "concept_ancestor": r"ingredient|class|ancestor",
    "concept_relationship": r"code|icd|brand|mapp",
    "drug_era": r"\beras?\b|episode|continuous|duration|ingredient|persist|adheren",
    "condition_era": r"\beras?\b|episode",
    "provider": r"provider|specialt|specialist|physician|doctor|prescriber",
    "care_site": r"site|hospital|clinic\b|facility",
    "location": r"state|county|city|zip|region|country|live",
    "device_exposure": r"device|implant",
    "payer_plan_period": r"payer|insur|enrol",
    "drug_strength": r"dose|dosage|strength|mg\b",
}
_RARE = {
    r"_source_": r"code|icd|ndc|cpt|source|unmapped",
    r"_datetime$|_time$": r"hour|minute|time of day",
    r"_type_concept_id|_status_|qualifier|modifier|operator|^route_|admitt|discharge": (
        r"primary|status|type of|route|oral|admi[st]|discharg|claim"
    ),
    r"^(provider|care_site|location)_id|^visit_occurrence_id": r"visit|provider|special|site|hospital|stay|"
    r"admi[st]|encounter|discharg|\ber\b|\bed\b|inpatient|outpatient|emergency|state|county|city|region|location",
    r"^range_|^value_as_(string|concept)": r"normal|range|positive|negative|result|status|elevated|history",
    r"^(refills|quantity)$": r"refill|quantity|dose|amount",
    r"^(month|day)_of_birth": r"birth|born|exact|infant|month",
    r"visit_detail|event_|preceding|verbatim|stop_reason|lot_number|^sig$|^valid_|invalid_reason": r"$^",
}


def compact(schema: Schema, text: str, filled: Callable[[str], bool]) -> tuple[dict[str, list[str]], list[str]]:
    """The tables and columns that the text may need, and the names of other tables that it could use."""
    text = text.lower()
    if "person" not in schema or "concept" not in schema:
        return _plain(schema, text)
    wanted = [*_ALWAYS, *(table for table, words in _ON_DEMAND.items() if re.search(words, text))]
    wanted += [table for table in schema if table in text or table.replace("_", " ") in text]
    hidden = [columns for columns, words in _RARE.items() if not re.search(words, text)]
    # An empty table would answer any question with 0.
    known = [table for table in schema if table in wanted or table in _ON_DEMAND]
    usable = [table for table in known if filled(table)]
    tables = {
        table: [
            column
            for column in schema[table]
            if column in text or not (any(re.search(rare, column) for rare in hidden) or _is_row_id(table, column))
        ]
        for table in dict.fromkeys(wanted)
        if table in usable
    }
    own = [table for table in schema if table not in CDM and table not in CDM_53 and table not in known]
    return tables, [table for table in usable if table not in tables] + own


def _is_row_id(table: str, column: str) -> bool:
    return column == f"{table}_id" and table in _ALWAYS and table not in ("person", "visit_occurrence")


def _plain(schema: Schema, text: str) -> tuple[dict[str, list[str]], list[str]]:
    """Nothing is known of another schema, so its types are given too."""
    tables: dict[str, list[str]] = {}
    room = _MOST_COLUMNS
    for table in sorted(schema, key=lambda name: name.rstrip("s") not in text):
        if (room := room - len(schema[table])) >= 0 or not tables:
            tables[table] = [f"{column} {kind}" for column, kind in schema[table].items()]
    return tables, [table for table in schema if table not in tables]
