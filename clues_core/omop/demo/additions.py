"""What version 2 adds to the records of version 1: admissions, changes of strength, glucose and smoking status.

Nobody gets a disease or an ingredient that they did not have, or gets it sooner.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from clues_core.omop.demo.care import Care, Events, in_order, lasting, recorded, recurring
from clues_core.omop.demo.model import Disease, Setting, diseases
from clues_core.omop.demo.population import NEVER, YEAR, Ints, Population, waits
from clues_core.omop.demo.reference import PROVIDERS_PER_SPECIALTY
from clues_core.omop.demo.visits import Visits
from clues_core.omop.demo.vocabulary import concept_id

# Further admissions a year after the diagnosis, and the share of stays that another soon follows.
_ADMITTED = {
    "Heart failure": (0.25, 0.24),
    "Chronic obstructive lung disease": (0.08, 0.2),
    "Pneumonia": (0, 0.12),
    "Acute myocardial infarction": (0, 0.1),
}
# The share of a product's users who go on with one of these when their supply ends.
_CHANGED = {
    "atorvastatin 80 MG Oral Tablet": (
        0.45,
        "atorvastatin 40 MG Oral Tablet",
        "atorvastatin 40 MG Oral Tablet [Lipitor]",
        "atorvastatin 20 MG Oral Tablet",
    ),
    "amlodipine 5 MG Oral Tablet": (0.3, "amlodipine 10 MG Oral Tablet", "amlodipine 10 MG Oral Tablet [Norvasc]"),
}
_MG_PER_MMOL = 18.016  # of glucose, from mg/dL to mmol/L


@dataclass(frozen=True)
class Additions:
    admissions: Visits
    diagnoses: Events  # one for each admission, in their order
    drugs: Events
    measurements: Events
    observations: Events


def draw_additions(rng: Generator, people: Population, care: Care, visits: Visits) -> Additions:
    wanted = [_admissions(rng, people, care, visits, disease) for disease in diseases() if disease.name in _ADMITTED]
    stays = _fitting(in_order(wanted), visits)
    provider = stays["specialty"] * PROVIDERS_PER_SPECIALTY + stays["person"] % PROVIDERS_PER_SPECIALTY + 1
    admissions = Visits(stays["person"], stays["day"].copy(), stays["end"].copy(), stays["setting"], provider)
    stays["end"] = np.where(stays["days"] > 0, stays["end"], stays["day"])
    return Additions(
        admissions,
        stays,
        in_order([_changes(rng, people, care.drugs, product) for product in _CHANGED]),
        _glucose(rng, people, care.measurements),
        _smoking(rng, people, visits),
    )


def _admissions(rng: Generator, people: Population, care: Care, visits: Visits, disease: Disease) -> Events:
    """Stays after the first record of a disease. `end` is the discharge."""
    per_year, again = _ADMITTED[disease.name]
    known = care.conditions[np.isin(care.conditions["concept"], disease.concepts)]
    ill, first = np.unique(known["person"], return_index=True)
    since, concept = np.full(len(people.birth), NEVER), np.zeros(len(people.birth), np.int64)
    since[ill], concept[ill] = known["day"][first], known["concept"][first]

    def stays(person: Ints, day: Ints) -> Events:
        after = day > since[person]
        found = recorded(people, person[after], day[after])
        lasting(people, found, 2 + waits(rng, 4, len(found)))
        return found

    def following(person: Ints, discharge: Ints) -> Events:
        back = rng.random(len(person)) < again
        return stays(person[back], discharge[back] + 2 + waits(rng, 16, int(back.sum())))

    if per_year:
        dying = np.flatnonzero(people.died & (people.cause_of_death == disease.concepts[0]))
        dying = dying[rng.random(len(dying)) < 0.4]
        last = stays(dying, people.end[dying] - waits(rng, 12, len(dying)))
        parts = [stays(*recurring(rng, people, since, NEVER, per_year)), last]
        parts.append(following(parts[0]["person"], parts[0]["end"]))
    else:
        parts = [following(known["person"], visits.end[visits.position(known)])]
    parts.append(following(parts[-1]["person"], parts[-1]["end"]))
    found: Events = np.concatenate(parts)
    found["concept"], found["specialty"] = concept[found["person"]], disease.specialty
    found["setting"], found["days"] = Setting.INPATIENT, found["days"] * bool(disease.days)
    return found


def _fitting(stays: Events, visits: Visits) -> Events:
    """Those that overlap neither an earlier stay nor a visit of version 1."""
    start, end = (stays["person"] * NEVER + stays[edge] for edge in ("day", "end"))
    free = start > np.concatenate([[-1], np.maximum.accumulate(end)])[:-1]
    ended = np.concatenate([[-1], np.maximum.accumulate(visits.person * NEVER + visits.end)])
    begun = np.searchsorted(visits.person * NEVER + visits.start, end, side="right")
    kept: Events = stays[free & (ended[begun] < start)]
    return kept


def _changes(rng: Generator, people: Population, drugs: Events, product: str) -> Events:
    share, *options = _CHANGED[product]
    taken = drugs[drugs["concept"] == concept_id(product)]
    last = taken[(np.diff(taken["person"], append=-1) != 0) & (rng.random(len(taken)) < float(share))]
    counts = rng.geometric(1 / 4, len(last))
    course = np.repeat(np.arange(len(last)), counts)
    number = np.arange(len(course)) - (np.cumsum(counts) - counts)[course]
    person, day = last["person"][course], last["end"][course] + 1 + number * (90 + waits(rng, 15, len(last)))[course]
    found = recorded(people, person, day)
    chosen = rng.choice([concept_id(str(name)) for name in options], len(last))
    found["concept"], found["refill"] = chosen[course[people.observed(person, day)]], True
    lasting(people, found, np.full(len(found), 90))
    return found


def _glucose(rng: Generator, people: Population, results: Events) -> Events:
    """Taken with some HbA1c tests. A quarter of the patients go to a laboratory that reports in mmol/L."""
    with_it = results["concept"] == concept_id("Hemoglobin A1c/Hemoglobin.total in Blood")
    found: Events = results[with_it & (rng.random(len(results)) < 0.4)]
    value = (28.7 * found["value"] - 55) * np.exp(0.12 * rng.normal(size=len(found)))
    molar = (rng.random(len(people.birth)) < 0.25)[found["person"]]
    found["concept"] = concept_id("Glucose [Mass/volume] in Serum or Plasma")
    found["value"] = np.where(molar, (value / _MG_PER_MMOL).round(1), value.round())
    found["unit"] = np.where(molar, concept_id("millimole per liter"), concept_id("milligram per deciliter"))
    return found


def _smoking(rng: Generator, people: Population, visits: Visits) -> Events:
    """Asked at some visits of adults. A smoker may give up, and then stays an ex-smoker."""
    size = len(people.birth)
    lungs = np.minimum(people.onsets["Chronic obstructive lung disease"], people.onsets["Malignant tumor of lung"])
    smoked = rng.random(size) < np.where(lungs < NEVER, 0.85, np.where(people.female, 0.3, 0.4))
    quits = people.birth + int(20 * YEAR) + waits(rng, 45 * YEAR, size)
    adult = visits.start >= people.birth[visits.person] + int(18 * YEAR) + 1
    asked = adult & (visits.setting == Setting.OUTPATIENT) & (rng.random(len(adult)) < 0.15)
    found = recorded(people, visits.person[asked], visits.start[asked])
    now = np.where(found["day"] < quits[found["person"]], concept_id("Smoker"), concept_id("Ex-smoker"))
    found["concept"] = np.where(smoked[found["person"]], now, concept_id("Never smoked tobacco"))
    return found
