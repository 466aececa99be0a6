"""What gets recorded about a population: diagnoses, drugs, procedures and lab values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from clues_core.omop.demo.model import Disease, Lab, Setting, Treatment, diseases, labs, treatments
from clues_core.omop.demo.population import NEVER, YEAR, Ints, Population, waits

Events = NDArray[np.void]

EVENT = np.dtype(
    [
        ("person", np.int64),  # position in the population
        ("day", np.int64),
        ("end", np.int64),
        ("concept", np.int64),
        ("days", np.int64),  # length of the episode or supply; 0 where there is none
        ("setting", np.int64),
        ("specialty", np.int64),  # 0 is family practice
        ("refill", np.bool_),  # collected without a visit
        ("value", np.float64),
        ("unit", np.int64),
    ]
)


@dataclass(frozen=True)
class Care:
    conditions: Events
    drugs: Events
    procedures: Events
    measurements: Events


def draw_care(rng: Generator, people: Population) -> Care:
    diagnosed = {disease.name: _diagnoses(rng, people, disease) for disease in diseases()}
    courses = [(each.is_drug, _courses(rng, people, each, diagnosed[each.disease])) for each in treatments()]
    return Care(
        conditions=in_order(list(diagnosed.values())),
        drugs=in_order([events for is_drug, events in courses if is_drug]),
        procedures=in_order([events for is_drug, events in courses if not is_drug]),
        measurements=in_order([_results(rng, people, lab) for lab in labs()]),
    )


def _diagnoses(rng: Generator, people: Population, disease: Disease) -> Events:
    onset = people.onsets[disease.name]
    ill = np.flatnonzero(onset <= people.end)
    lasts_until = onset + int(disease.years * YEAR)
    first = onset[ill]
    if not disease.days:
        # A chronic disease from before enrolment is first noted some months into it, and so looks new.
        first = np.where(first < people.start[ill], people.start[ill] + waits(rng, 300, len(ill)), first)
    again, later = recurring(rng, people, onset, lasts_until, disease.per_year)
    person, day = np.concatenate([ill, again]), np.concatenate([first, later])
    active = day <= lasts_until[person]

    events = recorded(people, person[active], day[active])
    size = len(events)
    variant = rng.choice(disease.concepts, len(onset))[events["person"]]
    events["concept"] = np.where(rng.random(size) < 0.8, variant, disease.concepts[0])
    events["setting"] = disease.setting
    referred = rng.random(size) < (0.6 if disease.setting is Setting.OUTPATIENT else 0.85)
    events["specialty"] = np.where(referred, disease.specialty, 0)
    if disease.days:
        lasting(people, events, np.ceil(rng.gamma(4, disease.days / 4, size)).astype(np.int64))
    return in_order([events])


def _courses(rng: Generator, people: Population, treatment: Treatment, diagnoses: Events) -> Events:
    is_first = np.diff(diagnoses["person"], prepend=-1) != 0
    reasons = diagnoses[(is_first | (diagnoses["days"] > 0)) & (rng.random(len(diagnoses)) < treatment.share)]
    size = len(reasons)
    begins = reasons["day"] + int(np.sign(treatment.lag)) * (1 + waits(rng, abs(treatment.lag), size))
    counts = rng.geometric(1 / treatment.repeats, size)
    course = np.repeat(np.arange(size), counts)
    opening = (np.cumsum(counts) - counts)[course]

    # Lateness belongs to the patient, so that adherence differs between patients and not only between refills.
    lateness = rng.exponential(0.25, size)[course] * rng.exponential(size=len(course))
    elapsed = np.cumsum((treatment.interval * (1 + lateness)).astype(np.int64))
    person, day = reasons["person"][course], begins[course] + elapsed - elapsed[opening]

    kept = people.observed(person, day)
    events = recorded(people, person, day)
    events["concept"] = rng.choice(treatment.options, size)[course[kept]]
    events["specialty"] = reasons["specialty"][course[kept]]
    if treatment.is_drug:
        events["refill"] = (np.arange(len(course)) != opening)[kept]
        lasting(people, events, np.full(len(events), treatment.interval))
    return events


def _results(rng: Generator, people: Population, lab: Lab) -> Events:
    adult = people.birth + int(18 * YEAR)
    ill = np.min([people.onsets[name] for name, _ in lab.factors], axis=0)
    person, day = np.concatenate(
        [recurring(rng, people, adult, NEVER, lab.screening), recurring(rng, people, ill, NEVER, lab.monitoring)],
        axis=1,
    )
    # Tests gather on each person's own days, as a panel does, instead of making one visit each.
    day += (people.birth[person] - day) % 180
    person, day = np.divmod(np.unique(person * NEVER + day), NEVER)
    events = recorded(people, person, day)
    person, day = events["person"], events["day"]

    noise = 0.8 * rng.normal(size=len(adult))[person] + 0.6 * rng.normal(size=len(events))
    value = lab.typical * np.exp(lab.variation * noise)
    for name, factor in lab.factors:
        value[people.onsets[name][person] <= day] *= factor
    events["concept"], events["unit"], events["value"] = lab.concept, lab.unit, value.round(lab.decimals)
    return events


def recurring(rng: Generator, people: Population, since: Ints, until: Ints | int, per_year: float) -> Ints:
    """The persons and the days, as two rows, of a Poisson process within enrolment."""
    low, high = np.maximum(since, people.start), np.minimum(until, people.end)
    at_risk = np.flatnonzero(high > low)
    person = np.repeat(at_risk, rng.poisson((high - low)[at_risk] / YEAR * per_year))
    return np.stack([person, rng.integers(low[person], high[person]) + 1])


def recorded(people: Population, person: Ints, day: Ints) -> Events:
    """Only what happens during enrolment leaves a record."""
    kept = people.observed(person, day)
    events = np.zeros(int(kept.sum()), EVENT)
    events["person"], events["day"], events["end"] = person[kept], day[kept], day[kept]
    return events


def lasting(people: Population, events: Events, days: Ints) -> None:
    events["days"] = days
    events["end"] = np.minimum(events["day"] + days - 1, people.period_end(events["person"], events["day"]))


def in_order(parts: Sequence[Events]) -> Events:
    events: Events = np.concatenate(parts)
    return events[np.argsort(events["person"] * NEVER + events["day"], kind="stable")]
