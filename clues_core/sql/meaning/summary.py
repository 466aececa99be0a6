"""What a query does, in a few lines that come from its tree and never from the question."""

from clues_core.records.sql_evidence import QuerySummary
from clues_core.sql.meaning.conditions import age_range, window_range
from clues_core.sql.meaning.facts import Limits, Subject, facts_of, subjects_of
from clues_core.sql.meaning.labels import Naming, listed, noun_of
from clues_core.sql.meaning.model import Model


def summary_of(model: Model, naming: Naming, dialect: str) -> QuerySummary:
    subjects = subjects_of(model, naming)
    facts = facts_of(model, subjects, naming, dialect)
    unit = listed(list(dict.fromkeys(measure.text for measure in facts.measures)), 4) or _listing(model)
    quotients = [part for _, value in model.result.columns for part in value.walk(within_row=True) if part.op == "div"]
    if any(part.serial for quotient in quotients for part in quotient.args[1].walk()):
        unit += ", with a ratio"
    filters = [age_sentence(limits) for limits in facts.ages] + list(facts.filters)
    filters += [f"within a figure: {text}" for text in facts.cases]
    limits = [limit.text("expression") for limit in model.limits]
    return QuerySummary(
        unit=sentence(unit + (f", by {listed(facts.groups, 5)}" if facts.groups else "")),
        tables=tuple(dict.fromkeys(scan.table for scan in model.scans)),
        concepts=tuple(sentence(_subject(s, naming)) for s in subjects if s.tests or s.absent or s.pick != "any"),
        filters=(*map(sentence, filters), *facts.verbatim, *(f"Keeps at most {n} rows" for n in limits if n)),
        windows=tuple(sentence(window_sentence(limits)) for limits in facts.windows),
    )


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def age_sentence(limits: Limits) -> str:
    return f"age {age_range(limits.low, limits.high)} at {limits.said[0]}, by {limits.detail} of birth"


def is_backwards(limits: Limits) -> bool:
    low, high = limits.low, limits.high
    return high is not None and (high <= 0 if low is None else low + high < 0)


def window_sentence(limits: Limits) -> str:
    """Said forwards in time, whichever way round the SQL has it."""
    limits = limits.turned() if is_backwards(limits) else limits
    (later, earlier), low, high = limits.said, limits.low, limits.high
    calendar = f", in calendar {limits.detail}s" if limits.detail else ""
    return f"{later} is {window_range(low, high)} {earlier}{calendar}"


def selection(subject: Subject, naming: Naming) -> str:
    found = [naming.concepts(subject.ids)] if subject.ids else []
    for by, lead in (("named", "name"), ("coded", "code")):
        if texts := sorted({text for test in subject.tests if test.by == by for text in test.texts}):
            found.append(f"{lead} {listed(texts, 5, 'or')}")
    return ("; ".join(found) or "any") + ", with all descendants" * subject.descendants


def _subject(subject: Subject, naming: Naming) -> str:
    scan = subject.scans[0]
    kind = f"{subject.domain} era" if scan.table.endswith("_era") else noun_of(scan)
    lead = " ".join(filter(None, ("no" * subject.absent, subject.pick * (subject.pick != "any"), kind)))
    optional = all(scan.need == "optional" for scan in subject.scans)
    notes = ["by source code"] * subject.source + ["not required of every patient"] * optional
    return f"{lead}: {selection(subject, naming)}" + (f" ({'; '.join(notes)})" if notes else "")


def _listing(model: Model) -> str:
    result = model.result
    if not result.persons:
        return "lists rows"
    return "lists records" if model.dependencies.loose(result.persons, result.grain) else "lists patients"
