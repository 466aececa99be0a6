"""Seeded patients made from a cohort's own JSON, with records on and around the edges of its windows and limits.

It shares nothing with the importer, so that a misreading there cannot shape the patients.
"""

import random
import re
from datetime import date, timedelta
from functools import cache, cached_property
from itertools import count

from clues_core.omop.schema import CDM

CHILD, RETIRED, SOURCE, UNLISTED = (10**10 * n for n in (1, 2, 3, 4))  # added to a concept's id
_COLUMNS = {
    "ValueAsNumber": "value_as_number", "RangeLow": "range_low", "RangeHigh": "range_high", "Quantity": "quantity",
    "Refills": "refills", "DaysSupply": "days_supply", "DoseValue": "dose_value", "Unit": "unit_concept_id",
    "ValueAsConcept": "value_as_concept_id", "Operator": "operator_concept_id", "Qualifier": "qualifier_concept_id",
    "Modifier": "modifier_concept_id", "RouteConcept": "route_concept_id", "StopReason": "stop_reason",
    "ConditionStatus": "condition_status_concept_id", "AnatomicSite": "anatomic_site_concept_id",
    "DiseaseStatus": "disease_status_concept_id", "LotNumber": "lot_number", "ValueAsString": "value_as_string",
    "UniqueDeviceId": "unique_device_id", "SourceId": "specimen_source_id",
}  # fmt: skip
_SHARED = ("person", "observation_period", "visit_occurrence", "provider", "care_site", "concept", "concept_ancestor")


def _objects(value):
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _objects(inner)


def _table(wrapper):
    ((kind, fields),) = wrapper.items()
    return re.sub(r"(?<!^)([A-Z])", r"_\1", kind).lower(), fields


class World:
    def __init__(self, cohort, seed):
        self.cohort, self.seed, self.rng, self.ids = cohort, seed, random.Random(seed), count(seed * 10**7 + 1)
        self.tables = {name: [] for name in (*_SHARED, "concept_relationship")}
        self.sets = {own["id"]: self.sample(own["expression"]["items"]) for own in cohort["ConceptSets"]}
        self.vocabulary()
        parts = list(_objects({key: value for key, value in cohort.items() if key != "ConceptSets"}))
        for part in parts:
            for wrapper in (*part.get("CriteriaList", ()), *part.get("CensoringCriteria", ())):
                self.tables.setdefault(_table(wrapper.get("Criteria", wrapper))[0], [])
        self.era = (cohort.get("EndStrategy") or {}).get("CustomEra")
        self.tables |= {"drug_exposure": []} if self.era else {}
        texts = (value for part in parts for value in part.values() if isinstance(value, str))
        self.dates = [date(*map(int, text.split("-"))) for text in texts if re.fullmatch(r"\d{4}-\d\d?-\d\d?", text)]
        self.ages = [part[key] for part in parts for key in ("Age", "AgeAtStart", "AgeAtEnd") if part.get(key)]
        self.traits = {
            key: [part for part in parts if key in part or f"{key}CS" in part] for key in ("Race", "Ethnicity")
        }
        # After the first limit, Circe orders a patient's entries of one day arbitrarily.
        limits = [cohort["ExpressionLimit"], *[cohort["QualifiedLimit"]] * ("AdditionalCriteria" in cohort)]
        primary = cohort["PrimaryCriteria"]
        self.one_a_day = primary["PrimaryCriteriaLimit"]["Type"] == "All" and any(
            own["Type"] != "All" for own in limits
        )
        self.reach = cache(self.reach)
        self.entries = [_table(wrapper) for wrapper in primary["CriteriaList"]]

    def filled(self, patients=50):
        """Each table's rows."""
        for number in range(patients):
            self.patient(self.seed * 1000 + number)
        return self.tables

    @cached_property
    def listed_ids(self):
        return {
            item["concept"]["CONCEPT_ID"] for own in self.cohort["ConceptSets"] for item in own["expression"]["items"]
        }

    @cached_property
    def takes_strangers(self):
        """Whether another cohort's patients could enter, with two entries on one day."""
        return self.one_a_day and (
            9201 in self.listed_ids or any("CodesetId" not in fields for _, fields in self.entries)
        )

    def mixes_with(self, other):
        return not (self.takes_strangers or other.takes_strangers) and self.listed_ids.isdisjoint(other.listed_ids)

    def sample(self, items):
        """A few of a set's concepts. The vocabulary lacks the others."""
        sides = ([item for item in items if bool(item.get("isExcluded")) == out] for out in (False, True))
        return [[(i["concept"]["CONCEPT_ID"], i) for i in self.rng.sample(own, min(3, len(own)))] for own in sides]

    def vocabulary(self):
        """Each concept has a child, a retired child, a source code and a descendant that has no row."""
        roots = sorted({root for sides in self.sets.values() for side in sides for root, _ in side})
        pairs = {(root, root + step) for root in roots for step in (0, CHILD, RETIRED, UNLISTED)}
        for included, excluded in self.sets.values():
            pairs |= {(top, out + step) for top, _ in included[:1] for out, _ in excluded for step in (0, CHILD)}
        self.below = {root: {low for top, low in pairs if top == root} for root in roots}
        self.tables["concept_ancestor"] = [
            {"ancestor_concept_id": a, "descendant_concept_id": d} for a, d in sorted(pairs)
        ]
        for number in (root + step for root in roots for step in (0, CHILD, RETIRED, SOURCE)):
            retired = "D" if RETIRED <= number < SOURCE else None
            self.tables["concept"].append(
                {"concept_id": number, "concept_name": f"c{number}", "domain_id": "Condition", "vocabulary_id": "Test",
                 "concept_class_id": "Test", "concept_code": str(number), "invalid_reason": retired}
            )  # fmt: skip
        self.tables["concept_relationship"] = [
            {
                "concept_id_1": root + SOURCE,
                "concept_id_2": root + self.rng.choice((0, CHILD)),
                "relationship_id": "Maps to",
            }
            for root in roots
        ]

    def concept(self, codeset):
        included, excluded = self.sets[codeset]
        root, item = self.rng.choice((excluded if self.rng.random() < 0.1 and excluded else included) or [(0, {})])
        likely = (0, CHILD * bool(item.get("includeDescendants")), SOURCE * bool(item.get("includeMapped")))
        return root + self.rng.choice(likely if self.rng.random() < 0.85 else (CHILD, RETIRED, SOURCE, UNLISTED))

    def listed(self, fields, key):
        if fields.get(f"{key}CS"):
            return self.concept(fields[f"{key}CS"]["CodesetId"])
        wanted = [concept["CONCEPT_ID"] for concept in fields.get(key) or ()]
        return self.rng.choice(wanted if wanted and self.rng.random() < 0.75 else (None, 1))

    def near(self, limit):
        if "Text" in limit:
            return self.rng.choice(["{}", "a{}", "{}z", "other"]).format(limit["Text"])
        ends = [float(limit[key]) for key in ("Value", "Extent") if limit.get(key) is not None]
        return self.rng.choice([*ends, sum(ends) / len(ends)]) + self.rng.choice((-1, 0, 0, 1, 1))

    def patient(self, number):
        rng = self.rng
        self.person, self.entry_days, self.dead = number, set(), False
        self.spread, self.keen = rng.choice((3, 30, 400)), rng.choice((0.3, 0.9, 1, 1))
        self.careless = rng.choice((0, 0, 0.1, 0.5))  # how often a record that must be absent is there
        day = rng.choice([*self.dates, max(self.dates, default=date(2015, 1, 1)) + timedelta(500)]) + self.jitter()
        age = int(self.near(rng.choice(self.ages))) if self.ages and rng.random() < 0.8 else rng.randrange(90)
        traits = {
            f"{key.lower()}_concept_id": self.listed(rng.choice(own), key) for key, own in self.traits.items() if own
        }
        sex = rng.choice((8507, 8532, 8507, 8532, 0))
        self.tables["person"].append(
            {"person_id": number, "gender_concept_id": sex, "year_of_birth": day.year - age, **traits}
        )
        window = self.cohort["PrimaryCriteria"]["ObservationWindow"]
        start, end = (
            day + sign * timedelta(max(0, window[key] + rng.choice((-1, 0, 20, 400, 900, 3000, 3000))))
            for sign, key in ((-1, "PriorDays"), (1, "PostDays"))
        )
        periods = [(start, end), (end + timedelta(rng.choice((1, 40))), end + timedelta(800))]
        for first, last in periods[: rng.choice((1, 1, 2))]:
            self.add("observation_period", first, last, {"period_type_concept_id": rng.choice((1, 32817))})
        self.visits = [None, *(next(self.ids) for _ in range(2))]
        for turn in range(rng.choice((1, 1, 2, 4))):
            index = day + self.jitter() * bool(turn)
            entry = self.record(rng.choice(self.cohort["PrimaryCriteria"]["CriteriaList"]), index)
            rules = [rule["expression"] for rule in self.cohort.get("InclusionRules", ())]
            for group in filter(
                None, [self.cohort.get("AdditionalCriteria"), *rules] * (not turn or rng.random() < 0.3)
            ):
                self.group(group, entry)
            for wrapper in self.cohort.get("CensoringCriteria") or ():
                if rng.random() < 0.4:
                    self.record(wrapper, index + self.jitter())
            for _ in range(rng.randrange(4) if self.era else 0):
                key = rng.choice(("CodesetId", "CodesetId", "DrugSourceConcept"))
                later = rng.choice((0, 1, 2)) * (self.era["GapDays"] + self.era["Offset"]) + rng.choice(
                    (-5, 0, 1, 2, 30, 31)
                )
                self.record({"DrugExposure": {key: self.era["DrugCodesetId"]}}, index + timedelta(later))

    def jitter(self):
        return timedelta(self.rng.randint(-self.spread, self.spread))

    def group(self, group, index):
        for item in group.get("CriteriaList", ()):
            occurrence = item["Occurrence"]
            unwanted = (occurrence["Count"] == 0 or occurrence["Type"] == 1) != (group["Type"] == "AT_MOST")
            if self.rng.random() < (self.careless if unwanted else self.keen):
                for _ in range(max(1, min(occurrence["Count"], 30) + self.rng.choice((-1, 0, 0, 1, 2)))):
                    self.record(
                        item["Criteria"], self.placed(item, index), index[2] if self.rng.random() < 0.7 else None
                    )
        for inner in group.get("Groups", ()):
            self.group(inner, index)

    def placed(self, item, index):
        window = item["StartWindow"]
        origin = index[bool(window.get("UseIndexEnd"))]
        low, high = sorted(window[side]["Coeff"] * int(window[side].get("Days", 0) or 0) for side in ("Start", "End"))
        low, high = (
            end if window[side].get("Days") is not None else end + window[side]["Coeff"] * self.spread
            for end, side in ((low, "Start"), (high, "End"))
        )
        inside = [self.rng.randint(*sorted((low, high))) for _ in range(4)]
        return origin + timedelta(self.rng.choice([low - 1, low, high, high + 1, *inside, *[0] * (low <= 0 <= high)]))

    def record(self, wrapper, day, visit=None):
        """Its start, end and visit."""
        rng, (table, fields) = self.rng, _table(wrapper)
        lengths = [fields[key] for key in fields if key.endswith("Length")]
        days = int(self.near(lengths[0])) if lengths else rng.choice((0, 0, 1, 1, 5, 30, 30, 200))
        # Circe's episodes of exposure are arbitrary where a prescription ends before it starts.
        days = -3 if rng.random() < 0.04 and table != "drug_exposure" else days
        end, visit = day + timedelta(days), visit or rng.choice(self.visits)
        concept, *_ = columns = [c for c in CDM[table] if c.endswith("_concept_id")]
        concept = "cause_concept_id" if table == "death" else concept
        row = {concept: self.concept(fields["CodesetId"]) if "CodesetId" in fields else rng.choice((0, 1, 9201))}
        row |= {
            "days_supply": rng.choice((None, 0, 30)),
            "range_low": rng.choice((None, 0, 1, 4)),
            "range_high": rng.choice((None, 0, 5)),
        }
        row |= {"value_as_number": rng.choice((None, 0.5, 4, 5, 10, 15, 16, 60)), "visit_occurrence_id": visit}
        for key, value in fields.items():
            key = key.removesuffix("CS")
            if key.endswith("SourceConcept"):
                row[next(c for c in columns if "_source_" in c)] = self.concept(value)
            elif key == "VisitType" and table != "visit_occurrence":
                row["visit_occurrence_id"] = visit = self.add(
                    "visit_occurrence", day, end, {"visit_concept_id": self.listed(fields, key)}, once=True
                )
            elif key.endswith("Type"):
                row[next(c for c in columns if "_type_" in c)] = self.listed(fields, key)
            elif key in ("ProviderSpecialty", "PlaceOfService"):
                other, column = (
                    ("provider", "specialty") if key == "ProviderSpecialty" else ("care_site", "place_of_service")
                )
                row[f"{other}_id"] = next(self.ids)
                self.tables[other].append(
                    {f"{other}_id": row[f"{other}_id"], f"{column}_concept_id": self.listed(fields, key)}
                )
            elif key == "OccurrenceCount":
                row["condition_occurrence_count"] = row["drug_exposure_count"] = int(self.near(value))
            elif column := _COLUMNS.get(key):
                row[column] = self.listed(fields, key) if column.endswith("_concept_id") else self.near(value)
                row[column] = int(row[column]) if CDM[table][column] == "BIGINT" and row[column] else row[column]
        if table != "observation_period" and not (table == "death" and self.dead):
            self.dead |= table == "death"
            made = self.add(table, day, None if rng.random() < 0.15 and "era" not in table else end, row, once=True)
            visit = made if table == "visit_occurrence" else visit
        if fields.get("CorrelatedCriteria"):
            self.group(fields["CorrelatedCriteria"], (day, end, visit))
        return day, end, visit

    def add(self, table, start, end, row, once=False):
        if once and self.one_a_day and self.could_enter(table, row):
            if start in self.entry_days:
                return None
            self.entry_days.add(start)
        dates = [column for column, kind in CDM[table].items() if kind == "DATE"]
        # Ids are in no order of time.
        number = next(self.ids) + 10**6 * self.rng.randrange(1, 9)
        self.tables[table].append(
            {**row, f"{table}_id": number, "person_id": self.person, **dict(zip(dates, (start, end), strict=False))}
        )
        return number

    def could_enter(self, table, row):
        families = {value % CHILD for key, value in row.items() if key.endswith("concept_id") and value}
        return any(
            table == own and ("CodesetId" not in fields or families & self.reach(fields["CodesetId"]))
            for own, fields in self.entries
        )

    def reach(self, codeset):
        items = next(own for own in self.cohort["ConceptSets"] if own["id"] == codeset)["expression"]["items"]
        roots = {item["concept"]["CONCEPT_ID"] for item in items}
        return {low % CHILD for root in roots & self.below.keys() for low in self.below[root]}
