"""One batch of persons, laid out as OMOP tables."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from clues_core.omop.demo.additions import Additions, draw_additions
from clues_core.omop.demo.care import Care, Events, draw_care
from clues_core.omop.demo.coding import draw_sources
from clues_core.omop.demo.eras import Eras, condition_eras, drug_eras
from clues_core.omop.demo.population import NEVER, Flags, Ints, Population, draw_population
from clues_core.omop.demo.visits import Visits, draw_visits
from clues_core.omop.demo.vocabulary import concept_id

Columns = dict[str, pa.Array | Ints]
Layout = tuple[str, Ints, Columns]  # a table, the person of each row, and the other columns

_ADDED = 1_000_000_000  # the ids of added records start here, so that those of version 1 stay as they are
_RECORDS = {
    "condition": ("condition_occurrence", "condition_start_date", "EHR encounter diagnosis"),
    "drug": ("drug_exposure", "drug_exposure_start_date", "Prescription written"),
    "procedure": ("procedure_occurrence", "procedure_date", "EHR order list entry"),
    "measurement": ("measurement", "measurement_date", "Test ordered through EHR"),
    "observation": ("observation", "observation_date", "EHR record of an observation"),
}
_RACES = {"White": 0.7, "Black or African American": 0.15, "Asian": 0.08, "No matching concept": 0.07}
_VISITS = ("Outpatient Visit", "Emergency Room Visit", "Inpatient Visit")  # in the order of Setting


def draw_tables(
    rng: Generator, more: Generator | None, size: int, written: Counter[str]
) -> Iterator[tuple[str, pa.Table]]:
    """`more` draws what version 2 adds. `written` counts the ids given out so far, and is kept up to date."""
    people = draw_population(rng, size)
    care = draw_care(rng, people)
    visits = draw_visits(rng, people, care)
    first_person, first_visit = written["person"] + 1, written["visit_occurrence"] + 1

    def tables(layouts: Iterator[Layout], *, added: bool = False) -> Iterator[tuple[str, pa.Table]]:
        for name, person, columns in layouts:
            key = f"added {name}" if added else name
            columns["person_id"] = first_person + person
            if name not in ("person", "death"):
                columns[f"{name}_id"] = _ADDED * added + written[key] + 1 + np.arange(len(person))
            written[key] += len(person)
            yield name, pa.table(columns)

    yield from tables(_layouts(rng, people, care, visits, first_visit))
    conditions, drugs = care.conditions, care.drugs
    if more:
        new = draw_additions(more, people, care, visits)
        first_admission = _ADDED + written["added visit_occurrence"] + 1
        yield from tables(_added_layouts(more, new, visits, first_visit, first_admission), added=True)
        conditions, drugs = np.concatenate([conditions, new.diagnoses]), np.concatenate([drugs, new.drugs])
    yield from tables(_era_layouts(conditions, drugs))


def _layouts(rng: Generator, people: Population, care: Care, visits: Visits, first_visit: int) -> Iterator[Layout]:
    yield "person", np.arange(len(people.birth)), _persons(rng, people)
    yield "observation_period", *_periods(people)
    yield "death", *_deaths(people)
    yield "visit_occurrence", visits.person, _visits(visits)
    yield _records(rng, "condition", care.conditions, visits, first_visit)
    yield _records(rng, "drug", care.drugs, visits, first_visit)
    yield _records(rng, "procedure", care.procedures, visits, first_visit)
    yield _records(rng, "measurement", care.measurements, visits, first_visit)


def _added_layouts(
    rng: Generator, new: Additions, visits: Visits, first_visit: int, first_admission: int
) -> Iterator[Layout]:
    yield "visit_occurrence", new.admissions.person, _visits(new.admissions)
    yield _records(rng, "condition", new.diagnoses, new.admissions, first_admission)
    yield _records(rng, "drug", new.drugs, visits, first_visit)
    yield _records(rng, "measurement", new.measurements, visits, first_visit)
    yield _records(rng, "observation", new.observations, visits, first_visit)


def _records(rng: Generator, prefix: str, events: Events, visits: Visits, first_visit: int) -> Layout:
    table, start, kind = _RECORDS[prefix]
    source, code = draw_sources(rng, events)
    visit = visits.position(events)
    columns: Columns = {
        f"{prefix}_concept_id": events["concept"],
        f"{prefix}_type_concept_id": np.full(len(events), concept_id(kind)),
        f"{prefix}_source_concept_id": source,
        f"{prefix}_source_value": code,
        "visit_occurrence_id": pa.array(first_visit + visit, mask=events["refill"].copy()),
        "provider_id": pa.array(visits.provider[visit], mask=events["refill"].copy()),
        start: _dates(events["day"]),
    }
    if prefix == "condition":
        columns["condition_end_date"] = _dates(events["end"], missing=events["days"] == 0)
    elif prefix == "drug":
        columns |= {"drug_exposure_end_date": _dates(events["end"]), "days_supply": events["days"]}
    elif prefix == "measurement":
        columns |= {"value_as_number": events["value"], "unit_concept_id": events["unit"]}
    return table, events["person"], columns


def _era_layouts(conditions: Events, drugs: Events) -> Iterator[Layout]:
    eras = condition_eras(conditions)
    yield "condition_era", eras.person, _eras("condition", eras) | {"condition_occurrence_count": eras.records}
    eras = drug_eras(drugs)
    counts: Columns = {"drug_exposure_count": eras.records, "gap_days": eras.gap_days}
    yield "drug_era", eras.person, _eras("drug", eras) | counts


def _persons(rng: Generator, people: Population) -> Columns:
    size = len(people.birth)
    born = people.birth.astype("datetime64[D]")
    month = born.astype("datetime64[M]")
    hispanic = rng.random(size) < 0.17
    return {
        "gender_concept_id": np.where(people.female, concept_id("FEMALE"), concept_id("MALE")),
        "gender_source_value": np.where(people.female, "F", "M"),
        "year_of_birth": month.astype(np.int64) // 12 + 1970,
        "month_of_birth": month.astype(np.int64) % 12 + 1,
        "day_of_birth": (born - month).astype(np.int64) + 1,
        "birth_datetime": born.astype("datetime64[us]"),
        "race_concept_id": rng.choice([concept_id(race) for race in _RACES], size, p=list(_RACES.values())),
        "ethnicity_concept_id": np.where(
            hispanic, concept_id("Hispanic or Latino"), concept_id("Not Hispanic or Latino")
        ),
    }


def _periods(people: Population) -> tuple[Ints, Columns]:
    everyone, returning = np.arange(len(people.birth)), np.flatnonzero(people.gap_end != NEVER)
    person = np.concatenate([everyone, returning])
    start = np.concatenate([people.start, people.gap_end[returning]])
    return person, {
        "observation_period_start_date": _dates(start),
        "observation_period_end_date": _dates(people.period_end(person, start)),
        "period_type_concept_id": np.full(len(person), concept_id("Period covering healthcare encounters")),
    }


def _deaths(people: Population) -> tuple[Ints, Columns]:
    person = np.flatnonzero(people.died)
    return person, {
        "death_date": _dates(people.end[person]),
        "death_type_concept_id": np.full(len(person), concept_id("EHR record of death")),
        "cause_concept_id": people.cause_of_death[person],
    }


def _visits(visits: Visits) -> Columns:
    return {
        "visit_concept_id": np.array([concept_id(name) for name in _VISITS])[visits.setting],
        "visit_start_date": _dates(visits.start),
        "visit_end_date": _dates(visits.end),
        "visit_type_concept_id": np.full(len(visits.person), concept_id("Visit derived from encounter on claim")),
        "provider_id": visits.provider,
    }


def _eras(prefix: str, eras: Eras) -> Columns:
    return {
        f"{prefix}_concept_id": eras.concept,
        f"{prefix}_era_start_date": _dates(eras.start),
        f"{prefix}_era_end_date": _dates(eras.end),
    }


def _dates(days: Ints, missing: Flags | None = None) -> pa.Array:
    return pa.array(days.astype(np.int32), pa.date32(), mask=missing)
