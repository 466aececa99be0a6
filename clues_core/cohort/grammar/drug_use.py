"""Rules for measures of how a drug is used: at what strength, for how long, and which comes first."""

from dataclasses import replace

from clues_core.cohort.grammar import amounts, courses, groups
from clues_core.cohort.grammar.cursor import Cursor, rule
from clues_core.cohort.grammar.events import Reference, stops
from clues_core.cohort.grammar.measures import records
from clues_core.cohort.grammar.population import population
from clues_core.cohort.grammar.products import NO_SUCH_DOSE, UNSAID_DRUG, stated_gap
from clues_core.cohort.grammar.sketch import Sketch
from clues_core.cohort.grammar.timing import anchor
from clues_core.cohort.grammar.topics import Topics, alternatives, topics
from clues_core.errors import Declined
from clues_core.records.definition import Anchor, Events, Has, Measure, Range, Share, Summary, Survival, Top, Window

_ERA_GAP = 30


@rule
def stated_list(c: Cursor, s: Sketch) -> Measure | None:
    """As a description has it: "the top 10 ingredients of each patient's earliest prescriptions after entry"."""
    limit = amounts.integer(c, 1) if c.take("the top") else None
    others = c.take("other")
    by_strength, ingredients = c.take("strengths of"), c.take("ingredients of")
    c.take("concepts of")
    first = c.take("each patient earliest")
    started = stated_gap(c) if c.take("starts") else None
    if started is not None:
        c.take("among")
    found = records(c) if by_strength or ingredients or first or started is not None else None
    return Top(found.events, limit, others, first, ingredients, started, by_strength) if found and limit else None


@rule
def strengths(c: Cursor, s: Sketch) -> Measure | None:
    """ "the most common dose of atorvastatin" lists every strength, the commonest first."""
    asking = c.take("what|which")
    c.take("the")
    statistic = groups.statistics(c)
    ranked = c.take("<commonest>|usual|<distribution> of")
    starting, total = c.take("starting|initial|first"), c.take("cumulative|total")
    about = topics(c, "drug") if c.term else None
    if not c.take("<strength>"):
        return None
    ranked = c.take("<distribution>") or ranked
    about = about or (topics(c, "drug") if c.take("of|for") else None)
    if about is None or not (statistic or ranked or asking or starting):
        return None
    if statistic and not (total or c.sees("<per_day>")):
        raise Declined("A dose can be a product's strength or that of a day. Ask for the “daily dose”.")
    if statistic and not total and c.sees("<a_day>"):
        return None
    if total or c.sees("<per_day>"):
        raise Declined(NO_SUCH_DOSE)
    c.take("<be> [the] <commonest>|[<be>] <most_often>|[<be>] (used|prescribed|<logged>)")
    c.note(measure_takes_time=True)
    return Top(Events(about, first=starting), 100, strengths=True)


@rule
def first_treatment(c: Cursor, s: Sketch) -> Measure | None:
    """ "the first-line treatment for asthma", "which drug is prescribed first after a diagnosis of asthma"."""
    asking = c.take("what|which")
    c.take("the")
    c.take("top")
    limit = amounts.integer(c, 1, 1000)
    c.take("<commonest>")
    line = c.take("first line")
    first = line or c.take("first|initial")
    about = UNSAID_DRUG if c.take("<medicine>") else topics(c, "drug")
    c.take("<be> [the] (<commonest>|<most_often>)")
    if c.take("[<be>|(do|did) <patients>] [<usually>] <given>") and not first:
        line = c.take("[as] first line [<medicine>]")
        first = line or c.take("first")
    # "The first statin" is a list of drugs only where the question asks which.
    if about is None or not first or not (line or asking or about == UNSAID_DRUG or c.sees("<after>")):
        return None
    after = c.sees("<after>")
    start: Anchor | None = Reference(domain="condition", said=True)
    if c.sees("(for|in|among|to) [the] (<patients>|<sex>|<stage>)"):
        subject = population(c) if c.take("for|in|among|to") else None
        if subject is None:
            return None
        c.take("<after> [the|their] diagnosis")
        s.among(subject)
        c.note(measure_takes_time=True)
    else:
        start = anchor(c) if c.take("<after>|for|in|of") else None
    if start is None or start.which != "first" or not (after or all(t.domain != "drug" for t in start.events.topics)):
        return None
    c.take("<patients>")
    start = replace(start, said=True) if isinstance(start, Reference) else start
    if start.events.topics:
        s.cohort.append(Has(start.events))
    days = {"from": Range(0), "90": Range(0, 90), "later": Range(1)}[c.choices.pick("first_treatment", open=True)]
    events = Events(about, windows=(Window(start, days),))
    started = _ERA_GAP if c.choices.pick("refills", open=True) == "starts" else None
    ingredients = c.choices.facts is None or c.choices.facts.hierarchy
    return Top(events, limit or 10, first=True, ingredients=ingredients, started=started)


@rule
def persistence(c: Cursor, s: Sketch) -> Measure | None:
    """ "1-year persistence with statins", "the discontinuation rate of metformin at 6 months"."""
    c.take("<the>")
    median = c.take("median")
    days = None if median else amounts.span(c)
    about = alternatives(c, "drug", "<or>") if c.term else None
    c.take("treatment|medication|drug")
    persists = c.take("persistence [rate]")
    if not (persists or (not median and c.take("discontinuation rate"))):
        return None
    about = about or _drug(c) or UNSAID_DRUG
    days = days or (None if median else courses.horizon(c))
    ended = stops(about, stated_gap(c))
    c.note(measure_takes_time=True)
    if median:
        return Summary(("median",), "time-to", Reference(), ended)
    if persists and not days:
        return Survival(Reference(), ended)
    if persists and days:
        s.share = "patients"
        return Share(courses.persistent(ended, days))
    s.share = "risk"
    s.windows += [Window(Reference(), Range(0, days))] if days else []
    return Share(Has(ended))


@rule
def _drug(c: Cursor) -> Topics | None:
    about = alternatives(c, "drug", "<or>") if c.take("of|for|with|on|to") else None
    c.take("<noun.treatment>")
    return None if c.sees("[<new>] <users>|initiators|starters") else about
