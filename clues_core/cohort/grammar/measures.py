"""Rules for counts, lists and the records that are measured. Each writes into the sketch only once it has matched."""

from typing import cast

from clues_core.cohort.grammar import amounts, groups
from clues_core.cohort.grammar.cursor import Cursor, rule
from clues_core.cohort.grammar.events import Phrase, Reference, phrase
from clues_core.cohort.grammar.lists import record_list
from clues_core.cohort.grammar.people import UNDATED
from clues_core.cohort.grammar.population import Population, narrow, population
from clues_core.cohort.grammar.sketch import Sketch
from clues_core.cohort.grammar.timing import limits
from clues_core.cohort.grammar.topics import term
from clues_core.records.definition import (
    DEATH,
    Brands,
    CountEntries,
    CountPatients,
    CountRecords,
    Events,
    Has,
    Measure,
    Stratum,
    Top,
    Topic,
)
from clues_core.records.definition.events import Domain
from clues_core.records.definition.measures import By


@rule
def records(c: Cursor, hint: str | None = None, *, time: bool = True) -> Phrase | None:
    """A set of records that is measured, so a count or a length of exposure has no place in it."""
    found = phrase(c, hint, union=True)
    if found is None:
        return None
    found = limits(c, found, time=time)
    if c.take("<happened>"):
        found = limits(c, found, time=time)
    return None if found.count or found.exposure else found


@rule
def count(c: Cursor, s: Sketch) -> Measure | None:
    if c.take("count [the] <patients> and their entries"):
        return CountEntries()
    if c.take("<counts_for>"):
        listed = record_list(c, None)
        if listed:
            s.cohort.append(listed.criterion(c, negated=False))
        return CountPatients() if listed else None
    # Of some patients, or after some record, "how often" asks for a share.
    if c.take("how many times (<be>|has|have)") or (
        not (s.cohort or s.windows) and c.take("how often (<be>|has|have)")
    ):
        found = records(c)
        return CountRecords(found.events) if found and not (found.events.windows and "often" in c.since(0)) else None
    if s.cohort and (bare := _bare_count(c)) is not None:
        return bare
    if c.sees("[the] <periodic> <how_many>"):
        c.take("the")
        return _series(c, s, str(c.which("periodic")))
    if not c.take("<how_many>|(are|were|is) there any|do we have any"):
        return None
    if c.sees("of (the|our|these|those|all) (<determiner>|<patients>|<sex>|<stage>|<race>)") and not s.cohort:
        c.advance()
        c.take("these")
    if c.take("(of them|of these|of those)") and s.cohort:
        return _headless(c, s)
    if (subject := population(c)) is not None:
        s.among(subject)
        return CountPatients()
    start = c.at
    if (found := records(c)) is None:
        return _headless(c, s) if s.cohort else None
    named = {topic.domain for topic in c.context.named}
    if not found.events.topics[0].name and found.events.topics[0].domain in named & {"measurement"}:
        return None  # in "HbA1c over 9: how many results?", not those of any test
    c.note(measure_takes_time=True)
    said = set(c.since(start))
    unclear = not found.events.first and (found.noun is None or bool(said & {"cases", "episodes", "events"}))
    trait = found.noun is None and found.events.topics[0].domain == "observation"  # "how many smoke?"
    of_patients = "cases" in said or found.events.value or trait
    unit = c.choices.pick("unit", open=True, among=("patients", "records") if of_patients else None) if unclear else ""
    if unit == "patients" or found.events.first or found.events.topics == (DEATH,):
        s.cohort.append(Has(found.events))
        return CountPatients()
    return CountRecords(found.events)


@rule
def bare_records(c: Cursor, s: Sketch) -> Measure | None:
    """What a trend is of, where no measure is named: "the trend in metformin prescriptions"."""
    found = records(c, time=False)
    if found is None:
        return None
    c.note(measure_takes_time=True)
    if found.events.first or c.choices.pick("unit", open=True) == "patients":
        s.cohort.append(Has(found.events))
        return CountPatients()
    return CountRecords(found.events)


@rule
def _bare_count(c: Cursor) -> Measure | None:
    return CountPatients() if c.take("<bare_count>") and (c.done or c.sees("?|.|,|<by>")) else None


def _series(c: Cursor, s: Sketch, by: str) -> Measure | None:
    found = count(c, s)
    s.groups += [Stratum(cast("By", by), UNDATED)] if found else []
    return found


def _headless(c: Cursor, s: Sketch) -> Measure | None:
    """ "Among women, how many had a stroke?"."""
    found = Population()
    narrow(c, found)
    if not found.clauses:
        return None
    s.among(found)
    return CountPatients()


@rule
def distribution(c: Cursor, s: Sketch) -> Measure | None:
    """ "the age and sex distribution", "the distribution of age": a count, broken down."""
    c.take("how (is|are)")
    c.take("<the>")
    if c.take("<distribution> (of|by)"):
        found = groups.group_list(c)
        if found is None and (subject := population(c)) is not None:
            s.among(subject)
            return CountPatients()
    else:
        found = groups.group_list(c)
        if c.take("range (vary|varies)"):
            c.note(varies=True)
        elif not c.take("<distribution>|distributed"):
            return None
    if found is None:
        return None
    s.groups += found
    return CountPatients()


@rule
def top(c: Cursor, s: Sketch) -> Measure | None:
    c.take("what|which")
    c.take("the")
    ranked = c.take("top")
    limit = amounts.integer(c, 1, 1000)
    ranked = c.take("<commonest>") or ranked
    limit = limit or amounts.integer(c, 1, 1000)
    others, single = c.take("other"), False
    ingredients = c.take("[drug] ingredients") and ranked
    if ingredients:
        kind = "drug"
    elif c.take("<comorbidities>"):
        kind, others, ranked = "condition", True, True
    else:
        plural = c.which("nouns")
        kind, single = plural or c.which("noun") or "any", plural is None
    if kind == "any" and (within := _of_a_class(c, ranked)):
        c.note(measure_takes_time=True)
        return Top(limits(c, Phrase(Events((within,)))).events, limit or 10, ingredients=True)
    ranked = c.take("<be> [the] <commonest>|[<be>] <most_often>") or ranked
    if not ranked or kind == "any":
        return None
    c.take("found|seen|<logged>|used|taken|prescribed|given|received|diagnosed|performed")
    c.take("[,] [ranked] by [the] ((number|count) of <patients>|<patients> (count|counts)|frequency|prevalence)")
    if c.sees("to (<patients>|<sex>|<stage>)") and c.take("to") and (subject := population(c)) is not None:
        s.among(subject)
    c.note(measure_takes_time=True)
    about = (Topic("drug"), Topic("procedure")) if kind == "treatment" else (Topic(cast("Domain", kind)),)
    return Top(limits(c, Phrase(Events(about))).events, limit or (1 if single else 10), others, ingredients=ingredients)


@rule
def _of_a_class(c: Cursor, ranked: bool) -> Topic | None:
    """ "the most used statin", "which antidepressant is prescribed most often"."""
    found = term(c, "drug")
    ranked = c.take("<be> [the] <commonest>|[<be>] <most_often>") or ranked
    c.take("used|taken|prescribed|given")
    facts = c.choices.facts
    return found if found and ranked and facts and facts.hierarchy and not facts.kin(found).single else None


@rule
def brands(c: Cursor, s: Sketch) -> Measure | None:
    c.take("the")
    found = term(c, "drug") if c.take("<brands>") else None
    return Brands(found) if found else None


@rule
def specialty(c: Cursor, s: Sketch) -> Measure | None:
    """ "In which specialty is stroke diagnosed?"."""
    if not c.take("[in|by] (which|what) <group.specialty> (is|are|was|were) [diagnosing]"):
        return None
    found = records(c, "condition")
    if found is None:
        return None
    s.groups.append(Stratum("specialty", Reference(found.events, "any", said=True)))
    return CountRecords(found.events)
