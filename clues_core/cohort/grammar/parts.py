"""Rules for the parts of a request that stand on their own: items of a list, restrictions, and fragments."""

from dataclasses import replace

from clues_core.cohort.grammar import periods
from clues_core.cohort.grammar.cursor import Cursor, rule
from clues_core.cohort.grammar.lists import record_list
from clues_core.cohort.grammar.measures import records
from clues_core.cohort.grammar.people import UNDATED
from clues_core.cohort.grammar.phrases import matcher
from clues_core.cohort.grammar.population import Population, narrow, population
from clues_core.cohort.grammar.request.inert import is_inert
from clues_core.cohort.grammar.sketch import Sketch
from clues_core.cohort.grammar.summaries import summary
from clues_core.records.definition import (
    EVERYONE,
    AnyOf,
    CountPatients,
    CountRecords,
    Criterion,
    Events,
    Has,
    Period,
    Share,
    Stratum,
    Summary,
    Trait,
    all_of,
    conjuncts,
    find,
    negate,
)

_END = ".|?|!|;"


def part(c: Cursor, s: Sketch) -> bool:
    """A part that says itself what it is."""
    return any(read(c, s) for read in (_item, _exclusion, _restriction, _share_of_them, _their_age, _restated))


def fragment(c: Cursor, s: Sketch) -> bool:
    return bool(
        _years(c, s)
        or _going_on(c, s)
        or _in_illness(c, s)
        or (c.context.opening and (_headless_count(c, s) or _fragment(c, s)))
    )


def passed_over(c: Cursor) -> bool:
    """Courtesy and asking, where they open a sentence. Further on, a word such as "need" could be said of patients."""
    asks = c.last == "and" and c.sees("i|we|<modal> you|let|send|tell|give|show")
    if c.sees("§include") or ((c.context.opening or asks) and is_inert(c.word)):
        c.note(opening=True)
        c.advance()
        return True
    return False


def _ended(c: Cursor) -> bool:
    return c.done or c.sees(_END)


@rule
def _group(c: Cursor) -> Criterion | None:
    """Patients, or only what is true of them: "women over 50", "on metformin", "prior stroke"."""
    c.take("<required>|if (they|the patient)|they|any of")
    if c.sees("any <patients>"):
        c.advance()
    c.note(noun_end=c.at, lab_last=False)
    found = population(c)
    if found is None:
        found = Population()
        c.note(fragment=c.at)
        narrow(c, found)
    if found.noun and c.take("<required>"):
        narrow(c, found)
    if found.groups == [Stratum("sex")]:  # "men and women aged 18 or over"
        found = Population([part for part in found.noun if not any(find(part, Trait))], found.clauses)
    return None if found.groups or not (found.noun or found.clauses) else found.criterion


@rule
def _groups(c: Cursor, link: str) -> list[Criterion] | None:
    found = [_group(c)]
    while found[-1] is not None:
        found.append(_further_group(c, link))
    return [group for group in found if group] or None


@rule
def _further_group(c: Cursor, link: str) -> Criterion | None:
    return _group(c) if c.take(link) else None


@rule
def _excluded(c: Cursor) -> Criterion | None:
    c.note(excluding=True)
    found = _groups(c, "[,] (and|or|as well as) [also]|,")
    c.note(excluding=False)
    items = [item for g in found or () for item in (g.items if isinstance(g, AnyOf) and g.at_least == 1 else (g,))]
    return all_of(*map(negate, items)) if items else None


@rule
def _item(c: Cursor, s: Sketch) -> bool | None:
    """An item of a list is read to its end, and gives its name to the rule."""
    name, left_out = c.typed, c.sees("§exclude")
    if not c.take("§include|§exclude"):
        return None
    c.note(listed=True)
    found: Criterion | None
    if c.take("<excluding>") or left_out:
        # Under "Exclusion", "no prior stroke" is more likely said loosely than meant as a double negative.
        found = (
            None
            if c.sees("no|not|never|without") and not c.sees("(no|not) (<compare>|<age_compare>)")
            else _excluded(c)
        )
    else:
        groups = _groups(c, "[,] and|,")
        found = all_of(*groups) if groups else None
    c.take("only|[is|are] required")
    if found is None or not _ended(c):
        return None
    c.note(listed=False)
    s.cohort.append(found)
    s.lines.append((f"Excluded: {name}" if left_out else name, found))
    return True


@rule
def _exclusion(c: Cursor, s: Sketch) -> bool | None:
    led = c.take("<excluding>")
    found = _excluded(c) if led or c.context.opening else None
    if found is None or not (led or c.take("<left_out>")):
        return None
    c.take("from the (count|analysis|cohort|denominator|results|total)|too|as well")
    s.cohort.append(found)
    return True


@rule
def _restriction(c: Cursor, s: Sketch) -> bool | None:
    """ "Only count women", "limit it to 2015-2019", "adults only"."""
    opening = c.context.opening or c.last in ("and", "but")
    led = opening and (c.take("<restricting>") or c.sees("<required>"))
    if opening and s.period is None and (period := _only_in(c, led)):
        s.period = period
        return True
    c.take("for|in|among" if led else "among")
    # After a verb, "only" could be about the treatment: "took metformin only".
    start = c.at
    found = _groups(c, "[,] and|,") if opening else None
    of_people = any(matcher("<people>")([word], 0) for word in c.since(c.at - 1)) or not any(
        find(tuple(found or ()), Has)
    )
    trailing = of_people and c.take("only")
    if (
        not found
        or not (led or trailing)
        or (c.since(start)[0] in ("take", "took", "on", "taking") and c.last != "only")
    ):
        return None
    s.cohort += found
    return True


@rule
def _only_in(c: Cursor, led: bool) -> Period | None:
    found = periods.period(c) or periods.bare(c)
    return found if c.take("only") or led else None


@rule
def _fragment(c: Cursor, s: Sketch) -> bool | None:
    """ "..., aged 18-65, no COPD". In a share, it must be plain that it limits the denominator too."""
    if s.measure is None and (counted := _plural_records(c)) is not None:
        s.measure = CountRecords(counted)
        return True
    found = _group(c) if c.last in ("", *".,;:?!(", "§include") else None
    if found is None or (isinstance(s.measure, Share) and s.share == "patients" and any(find(found, Events))):
        return None
    s.cohort.append(found)
    return True


@rule
def _going_on(c: Cursor, s: Sketch) -> bool | None:
    """Clauses after a term that stands for its patients: "ESRD on dialysis"."""
    found = Population()
    if s.cohort and s.measure is None and not c.context.opening and not c.sees("<or>"):
        narrow(c, found)
    s.cohort += found.clauses
    return bool(found.clauses) or None


@rule
def _in_illness(c: Cursor, s: Sketch) -> bool | None:
    """ "the mortality in heart failure"."""
    if s.measure is None or isinstance(s.measure, CountPatients | CountRecords) or not c.take("in|among|for|with"):
        return None
    listed = record_list(c, None, time=False) if c.term and c.term.topics[0].domain != "measurement" else None
    s.cohort += [listed.criterion(c, negated=False)] if listed else []
    return bool(listed) or None


@rule
def _plural_records(c: Cursor) -> Events | None:
    """ "Heart failure admissions by year" asks for admissions."""
    found = None if c.sees("<article>|<compare>|§number|<several>|<prior>") else records(c)
    listed = c.sees(",|or|who|<and>") and not c.sees(", (how many|<counted>|<by>)")
    return found.events if found and found.noun == "many" and not listed else None


@rule
def _their_age(c: Cursor, s: Sketch) -> bool | None:
    """ "How many ..., and what is their mean age?". The statistic comes with the count."""
    if not isinstance(s.measure, CountPatients) or not c.take("[<ask>] their"):
        return None
    found = summary(c, s)
    s.measure = found if isinstance(found, Summary) and found.quantity == "age" else s.measure
    return s.measure is found or None


@rule
def _headless_count(c: Cursor, s: Sketch) -> bool | None:
    """ "how many on apixaban?"."""
    if s.measure is not None or not c.take("how many|(count|n|number|total) [:]"):
        return None
    found = _group(c)
    if found is None and not (c.done or c.sees(f"{_END}|,|:|<by>|<aside>")):
        return None
    s.cohort += [found] if found else []
    s.measure = CountPatients()
    return True


@rule
def _restated(c: Cursor, s: Sketch) -> bool | None:
    """ "Report the count.", "as a percentage"."""
    if not (s.measure or s.cohort):
        return None
    if (
        s.cohort
        and c.take("(among|of|in|for|out of|within) (them|these|those|this group|that group)")
        and c.sees(",|how|what")
    ):
        return True
    c.take("[just|only] [need|want] [just|only] [as|in] [the|a] [overall|raw|single|final]")
    c.take("total" if c.sees("total <counted>") else "[unique|distinct] patient")
    if isinstance(s.measure, Share) and c.take("<percentage>|percentages|numerator and [the] denominator"):
        pass
    elif c.take("<counted>|how many [(is|are) (that|there)]"):
        of_patients = c.take("[of] [unique|distinct] <patients>")
        if of_patients and isinstance(s.measure, CountRecords):
            return None
    elif not (
        isinstance(s.measure, CountPatients)
        and c.take("(count (each|every) (patient|person) [only] once|(unique|distinct) <patients>)")
    ):
        return None
    c.take("only|too|as well")
    return _ended(c) or c.sees(",|\\)|and|<by>|§year|in §year") or None


@rule
def _share_of_them(c: Cursor, s: Sketch) -> bool | None:
    """ "How many have X, and what percentage of them had Y?". A share gives both counts."""
    if not isinstance(s.measure, CountPatients):
        return None
    whole = "(all|the|our) [total|whole|entire|overall] (<patients>|total|<database>)"
    if c.take(
        f"what <percentage> [of {whole}] (is|does) (that|this) [represent] [of {whole}]|as a <percentage> of {whole}"
    ):
        found = all_of(*s.cohort)
        if found == EVERYONE or (len(conjuncts(found)) > 1 and c.last in ("that", "this", "represent")):
            return None
        s.measure, s.share, s.cohort = Share(found), "patients", []
        return True
    fronted = c.take("(of|among|out of) (them|these|those) [<patients>] [,]")
    if not c.take("(how many|what <percentage>)") or not (c.take("of (them|these|those) [<patients>]") or fronted):
        return None
    later = Population()
    narrow(c, later)
    if not later.clauses:
        return None
    s.measure, s.share = Share(later.criterion), "patients"
    return True


@rule
def _years(c: Cursor, s: Sketch) -> bool | None:
    """A year without "in", and the second of "in 2018 and 2019"."""
    if s.period is None:
        s.period = periods.bare(c)
        return s.period is not None or None
    year = periods.year(c) if c.take("and [in]|,") else None
    if not (year and s.period.end and s.period.end.year == year - 1 and s.period.end.month == 12):
        return None
    s.period = replace(s.period, end=s.period.end.replace(year=year))
    s.groups.append(Stratum("year", UNDATED))
    return True
