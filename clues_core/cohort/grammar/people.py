"""Rules for what is true of a person: sex, race, age, birth and observation."""

from clues_core.cohort.grammar import amounts, periods
from clues_core.cohort.grammar.cursor import Cursor, rule
from clues_core.cohort.grammar.events import Reference
from clues_core.cohort.grammar.timing import anchor, when
from clues_core.records.definition import Age, Born, Criterion, Enrolled, Observed, Period, Range, Trait, all_of, negate

UNDATED = Reference(dated=False)


@rule
def trait(c: Cursor) -> Criterion | None:
    negated = c.take("non")
    if (sex := c.which("minor")) is not None:
        return None if negated else all_of(Trait("sex", sex), Age((Range(None, 17, shown_strictly=True),), UNDATED))
    for kind in ("sex", "race", "ethnicity"):
        if (value := c.which(kind)) is not None:
            c.take("<trait_noun>")
            return negate(Trait(kind, value)) if negated else Trait(kind, value)
    return None


@rule
def life_stage(c: Cursor) -> Criterion | None:
    """ "adults", "elderly". A stated age that follows replaces the stage's own: "adults over 40", "adults (>18)"."""
    stage = c.which("stage")
    if stage is None:
        return None
    fixed = {"adult": Range(18), "child": Range(None, 17, shown_strictly=True), "teenager": Range(13, 19),
             "adolescent": Range(10, 19)}  # fmt: skip
    if stage in fixed:
        return Age((fixed[stage],), UNDATED)
    key = "young" if stage == "young_adult" else stage
    n = int(c.choices.pick(key, open=True))
    ranges = {"elderly": Range(n), "young": Range(None, n), "young_adult": Range(18, n), "middle_aged": Range(n, 64),
              "reproductive": Range(15, n)}  # fmt: skip
    return Age((ranges[stage],), UNDATED)


@rule
def age(c: Cursor, *, marked: bool, own_verb: bool = False) -> Age | None:
    current = c.take("current")
    ranges = amounts.age_ranges(c, marked=marked)
    if ranges is None:
        return None
    return Age(ranges, "end" if current else when(c) or on_day(c) or _in_year(c, own_verb) or UNDATED)


@rule
def _in_year(c: Cursor, own_verb: bool) -> int | None:
    """ "over 50 in 2010". After a record, the year is more likely that record's, unless they "were over 50" then."""
    year = periods.year(c) if (own_verb or not c.context.named) and c.take("in") else None
    return None if own_verb and c.sees("<to>|(and|or) §year") else year


@rule
def on_day(c: Cursor) -> int | None:
    """Ages go by the year of birth, so the day's year is enough."""
    day = periods.moment(c) if c.take("on|as of|at") else None
    if day is None or day[0] != day[1]:
        return None
    c.note(age_day=day[0])
    return day[0].year


@rule
def born(c: Cursor) -> Born | None:
    period = periods.period(c) if c.take("<born>") else None
    if period is None:
        return None
    start, end = period.start, period.end
    if (start and (start.month, start.day) != (1, 1)) or (end and (end.month, end.day) != (12, 31)):
        c.complaint = "Births are known by year only."
        return None
    return Born(Range(start.year if start else None, end.year if end else None))


@rule
def observation(c: Cursor) -> Criterion | None:
    """ "observed for a year before diagnosis", "with 180 days of prior observation and 365 of follow-up"."""
    if (enrolled := _enrolled(c)) is not None:
        return enrolled
    if c.take("(observed|enrolled|under observation) on the (day|date) of"):
        day = anchor(c)
        return Observed(day) if day else None
    c.take("with")
    first = _observed_span(c, named=False)
    if first is None:
        return None
    target = anchor(c) if first[1] else None
    second = _further_span(c)
    parts = [first, *([second] if second else [])]
    if not any(named for *_, named in parts):
        return None
    before = max((days for days, sides, _ in parts if "before" in sides), default=0)
    after = max((days for days, sides, _ in parts if "after" in sides), default=0)
    if not before and not after:
        return None if second else Observed(None, after=first[0])
    if second and target:
        c.take("it|that")
    return Observed(target or anchor(c) or Reference(), before, after)


@rule
def _enrolled(c: Cursor) -> Enrolled | None:
    start = c.at
    if not c.take(
        "<observed>|with continuous (enrollment|enrolment|observation)|continuous (enrollment|enrolment|observation)"
    ):
        return None
    throughout = bool({"continuously", "continuous"} & set(c.since(start))) or c.sees("throughout")
    throughout = c.take("for (all|the whole) of") or throughout
    period = periods.period(c) or (Period(*day) if c.last == "of" and (day := periods.moment(c)) else None)
    if period is None or (throughout and not (period.start and period.end)):
        return None
    if "followed" in c.since(start) and not period.start:  # "followed until 2020" says when follow-up ends
        return None
    return Enrolled(period, throughout)


@rule
def _further_span(c: Cursor) -> tuple[int, set[str], bool] | None:
    found = _observed_span(c, named=False) if c.take("and") else None
    return found if found and found[1] else None


@rule
def _observed_span(c: Cursor, *, named: bool) -> tuple[int, set[str], bool] | None:
    """Days, the sides they lie on, and whether a word such as "enrolment" says what they are days of."""
    start = c.at
    named = c.take("<observed> [for]|[a] [minimum] (<observation>|<follow_up>) of")
    days = amounts.least_span(c)
    if days is None:
        return None
    named = c.take("[of] (<observation>|<follow_up>)") or named
    said = set(c.since(start))
    sides = (
        {"before"}
        if said & {"prior", "previous", "earlier", "baseline"}
        else {"after"}
        if said & {"follow", "followup"}
        else set()
    )
    if c.take("(<before>|prior) and <after>|<after> and <before>"):
        sides = {"before", "after"}
    elif c.take("<before>|prior|beforehand"):
        sides = {"before"}
    elif c.take("<after>|afterwards"):
        sides = {"after"}
    return days, sides, named
