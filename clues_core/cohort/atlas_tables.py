"""The tables that an ATLAS criterion can read: their names in ATLAS's JSON, their columns and their words."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from clues_core.cohort.sources import ERAS, HOMES, RECORDS, EventTable


@dataclass(frozen=True)
class AtlasTable:
    key: str
    table: EventTable
    nouns: tuple[str, str]
    domain: str  # of a concept set that is first read here
    keys: Mapping[str, str]  # the attribute that each key of the criterion tests
    columns: Mapping[str, str] = field(default_factory=dict)  # of attributes, where `COLUMNS` does not give them
    open_ended: bool = False  # otherwise, a record without an end date ends on the day after its start

    @property
    def id(self) -> str:
        return "person_id" if self.table.name == "death" else f"{self.table.name}_id"

    def column(self, attribute: str) -> str:
        """The table's own column behind an attribute. Empty where its dates and its patient say it all."""
        own = {
            "source": self.table.source_concept,
            "type": f"{self.table.concept.removesuffix('_concept_id')}_type_concept_id",
        }
        return {**COLUMNS, **own, **self.columns}.get(attribute, "")


COLUMNS = {
    "value": "value_as_number", "answer": "value_as_concept_id", "text": "value_as_string", "dose": "dose_value",
    "low_ratio": "range_low", "high_ratio": "range_high", "abnormal": "range_high", "device_id": "unique_device_id",
    "specialty": "provider_id", "visit": "visit_occurrence_id", "place": "care_site_id",
    "site": "anatomic_site_concept_id", "source_id": "specimen_source_id", "ending": "stop_reason_concept_id",
    "ending_source": "stop_reason_source_concept_id",
    **{name: name for name in (
        "range_low", "range_high", "quantity", "refills", "days_supply", "stop_reason", "lot_number")},
    **{name: f"{name}_concept_id" for name in (
        "route", "unit", "operator", "qualifier", "modifier", "payer", "plan", "sponsor", "payer_source", "plan_source",
        "sponsor_source")},
}  # fmt: skip
PERSONAL = {"sex": "gender_concept_id", "race": "race_concept_id", "ethnicity": "ethnicity_concept_id"}
# The other table that an attribute is looked up in, and its column there.
LOOKUPS = {
    "specialty": ("provider", "specialty_concept_id"),
    "visit": ("visit_occurrence", "visit_concept_id"),
    "place": ("care_site", "place_of_service_concept_id"),
}
DEMOGRAPHICS = {
    "Age": "age", "Gender": "sex", "Race": "race", "Ethnicity": "ethnicity", "OccurrenceStartDate": "start",
    "OccurrenceEndDate": "end",
}  # fmt: skip

_DATED = {"OccurrenceStartDate": "start", "Age": "age", "Gender": "sex"}
_CARE = {**_DATED, "ProviderSpecialty": "specialty", "VisitType": "visit"}
_ENDS = {"OccurrenceEndDate": "end"}
_VALUED = {"ValueAsNumber": "value", "ValueAsConcept": "answer", "Unit": "unit"}
_AGES = {"AgeAtStart": "age", "AgeAtEnd": "age_at_end"}
_ERA = {"EraStartDate": "start", "EraEndDate": "end", "EraLength": "length", "Gender": "sex", **_AGES}
_PERIOD = {"PeriodStartDate": "start", "PeriodEndDate": "end", "PeriodLength": "length", **_AGES}
_PLACED = {"ProviderSpecialty": "specialty", "PlaceOfService": "place", "Gender": "sex"}


def _coded(stem: str) -> dict[str, str]:
    return {f"{stem}SourceConcept": "source", f"{stem}Type": "type"}


def _span(name: str, concept: str = "", source: str = "") -> EventTable:
    return EventTable(name, f"{name}_start_date", f"{name}_end_date", concept, source)


_ALL = (
    AtlasTable("ConditionOccurrence", HOMES["condition"], ("diagnosis", "diagnoses"), "condition",
               {**_coded("Condition"), **_CARE, **_ENDS, "StopReason": "stop_reason", "ConditionStatus": "status"},
               {"status": "condition_status_concept_id"}),
    AtlasTable("DrugExposure", HOMES["drug"], ("prescription", "prescriptions"), "drug",
               {**_coded("Drug"), **_CARE, **_ENDS, "StopReason": "stop_reason", "Refills": "refills",
                "Quantity": "quantity", "DaysSupply": "days_supply", "RouteConcept": "route",
                "LotNumber": "lot_number"}),
    AtlasTable("ProcedureOccurrence", HOMES["procedure"], ("procedure record", "procedure records"), "procedure",
               {**_coded("Procedure"), **_CARE, "Modifier": "modifier", "Quantity": "quantity"}),
    AtlasTable("Measurement", HOMES["measurement"], ("measurement", "measurements"), "measurement",
               {**_coded("Measurement"), **_CARE, **_VALUED, "Operator": "operator", "RangeLow": "range_low",
                "RangeHigh": "range_high", "RangeLowRatio": "low_ratio", "RangeHighRatio": "high_ratio",
                "Abnormal": "abnormal"}),
    AtlasTable("Observation", HOMES["observation"], ("observation record", "observation records"), "observation",
               {**_coded("Observation"), **_CARE, **_VALUED, "ValueAsString": "text", "Qualifier": "qualifier"}),
    AtlasTable("DeviceExposure", HOMES["device"], ("device record", "device records"), "observation",
               {**_coded("Device"), **_CARE, **_ENDS, "UniqueDeviceId": "device_id", "Quantity": "quantity"}),
    AtlasTable("Specimen", EventTable("specimen", "specimen_date", "", "specimen_concept_id"),
               ("specimen", "specimens"), "observation",
               {**_DATED, "SpecimenType": "type", "Quantity": "quantity", "Unit": "unit", "AnatomicSite": "site",
                "DiseaseStatus": "status", "SourceId": "source_id"},
               {"status": "disease_status_concept_id"}),
    AtlasTable("Death", EventTable("death", "death_date", "", "cause_concept_id", "cause_source_concept_id"),
               ("death record", "death records"), "condition", {**_coded("Death"), **_DATED},
               {"type": "death_type_concept_id"}),
    AtlasTable("VisitOccurrence", RECORDS["visit"], ("visit", "visits"), "observation",
               {**_coded("Visit"), **_DATED, **_ENDS, **_PLACED, "VisitLength": "length"}, open_ended=True),
    # Circe takes the age at a visit detail's end.
    AtlasTable("VisitDetail", _span("visit_detail", "visit_detail_concept_id", "visit_detail_source_concept_id"),
               ("visit detail", "visit details"), "observation",
               {**_coded("VisitDetail"), **_PLACED, "VisitDetailStartDate": "start", "VisitDetailEndDate": "end",
                "VisitDetailLength": "length", "Age": "age_at_end"}, open_ended=True),
    AtlasTable("ConditionEra", ERAS["condition"], ("condition era", "condition eras"), "condition",
               {**_ERA, "OccurrenceCount": "records"}, {"records": "condition_occurrence_count"}, open_ended=True),
    AtlasTable("DrugEra", ERAS["drug"], ("drug era", "drug eras"), "drug",
               {**_ERA, "OccurrenceCount": "records"}, {"records": "drug_exposure_count"}, open_ended=True),
    AtlasTable("DoseEra", _span("dose_era", "drug_concept_id"), ("dose era", "dose eras"), "drug",
               {**_ERA, "Unit": "unit", "DoseValue": "dose"}, open_ended=True),
    AtlasTable("ObservationPeriod", _span("observation_period", "period_type_concept_id"),
               ("observation period", "observation periods"), "observation", {**_PERIOD, "PeriodType": "type"},
               {"type": "period_type_concept_id"}, open_ended=True),
    AtlasTable("PayerPlanPeriod", _span("payer_plan_period", "payer_concept_id"),
               ("payer plan period", "payer plan periods"), "observation",
               {**_PERIOD, "Gender": "sex", "PayerConcept": "payer", "PlanConcept": "plan", "SponsorConcept": "sponsor",
                "StopReasonConcept": "ending", "PayerSourceConcept": "payer_source", "PlanSourceConcept": "plan_source",
                "SponsorSourceConcept": "sponsor_source", "StopReasonSourceConcept": "ending_source"}, open_ended=True),
)  # fmt: skip
TABLES = {own.table.name: own for own in _ALL}
PERIODS = ("observation_period", "payer_plan_period")  # these take fixed dates, and no concept set
