"""What ATLAS can read, and what it can ask of a single record."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from clues_core.records.definition.limits import Period, Whole
from clues_core.records.definition.node import Node

Edge = Literal["start", "end"]
# "concept" is no table of records. It marks a concept set that an attribute is compared with.
AtlasTable = Literal[
    "", "concept", "condition_occurrence", "drug_exposure", "procedure_occurrence", "measurement", "observation",
    "device_exposure", "specimen", "death", "visit_occurrence", "visit_detail", "condition_era", "drug_era",
    "dose_era", "observation_period", "payer_plan_period",
]  # fmt: skip
NumberField = Literal[
    "age", "age_at_end", "length", "value", "range_low", "range_high", "low_ratio", "high_ratio", "quantity",
    "refills", "days_supply", "records", "dose",
]  # fmt: skip
ConceptField = Literal[
    "source", "type", "status", "sex", "race", "ethnicity", "specialty", "visit", "place", "route", "unit", "answer",
    "operator", "qualifier", "modifier", "site", "payer", "plan", "sponsor", "ending", "payer_source", "plan_source",
    "sponsor_source", "ending_source",
]  # fmt: skip
TextField = Literal["stop_reason", "lot_number", "device_id", "text", "source_id"]
AttributeField = NumberField | ConceptField | TextField | Edge | Literal["abnormal"]
Comparison = Literal["<", "<=", "=", ">=", ">", "between"]
TextMatch = Literal["starts", "ends", "contains"]


@dataclass(frozen=True)
class Dating(Node):
    """Other dates for a record: each so many days after one of its own."""

    start_from: Edge = "start"
    start_days: Whole = 0
    end_from: Edge = "end"
    end_days: Whole = 0
    fixed: Period | None = None  # the record must last on these dates, which then take the place of its own
    kind: Literal["dating"] = "dating"

    def faults(self) -> Iterator[str]:
        if self == Dating():
            yield "it changes no date"
