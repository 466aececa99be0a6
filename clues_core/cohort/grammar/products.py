"""Rules for what stands beside a drug's name: its strength, its place in a treatment, and the gap that ends it."""

from dataclasses import dataclass

from clues_core.cohort.grammar import amounts
from clues_core.cohort.grammar.cursor import Cursor, rule
from clues_core.errors import Declined
from clues_core.records.definition import Threshold, Topic

NO_SUCH_DOSE = (
    "The planner knows the strength of a product and the dose prescribed for a day, but no weekly or total dose. Ask "
    "as in “the most common strength of atorvastatin”, “the median daily dose of atorvastatin” or “over 20 mg a day”."
)
UNSAID_DRUG = (Topic("drug"),)  # in "discontinuation among statin users", a pass finds it
_MILLIGRAMS = {"mg": 1, "mcg": 0.001, "g": 1000}


@dataclass(frozen=True)
class Placed(Topic):
    """A drug that is taken alone or first. Which other drugs that rules out is settled by a pass."""

    first_line: bool = False
    reason: tuple[Topic, ...] = ()  # the illness that it is for


@rule
def strength(c: Cursor) -> Threshold | None:
    """ "40 mg", "at a dose of at least 20 mg", "(between 20 and 40 mg)", "over 20 mg a day"."""
    bracket = c.take("\\(")
    daily = c.take("[at|in|with] [a] <daily_dose> [of]")
    if not (daily or c.sees("<compare>")):
        c.take("at|(at|in|with) [a] <strength> [of]|<strength> [of]")
    between, comparison = c.take("between"), c.which("compare")
    low = amounts.decimal(c)
    unit = c.which("mass")
    high = amounts.decimal(c) if between and c.take("and") else None
    last = c.which("mass") if between else unit
    if low is None or last is None or between != (high is not None):
        return None
    daily = c.take("<a_day>") or daily
    comparison = comparison or ("from" if c.take("<or_more>") else "upto" if c.take("<or_less>") else None)
    if not (c.take("tablet|tablets|capsule|capsules|strength") or daily):  # "a 20 mg tablet daily" is no dose
        daily = c.take("<a_day>")
    if c.sees("<per_day>"):
        raise Declined(NO_SUCH_DOSE)
    low = round(low * _MILLIGRAMS[unit or last], 9)
    high = low if high is None else round(high * _MILLIGRAMS[last], 9)
    if high < low or (between and comparison) or c.sees("/") or (bracket and not c.take("\\)")):
        return None
    said = "mg/day" if daily else "mg"
    return Threshold(((amounts.OPERATORS[comparison], low),) if comparison else ((">=", low), ("<=", high)), said)


def sees_strength(c: Cursor) -> bool:
    start = c.at
    found, c.at = strength(c), start
    return found is not None


def placed(c: Cursor, drug: Topic, *, first_line: bool = False) -> Topic:
    """ "metformin monotherapy", "metformin alone", "metformin as first-line treatment for diabetes"."""
    first_line = first_line or c.take("[as [a|the|their]] first line")
    if first_line:
        c.take("<noun.treatment>|drug|agent")
    # "Only" could also belong to what follows, as in "only after their stroke".
    elif not (c.take("[as [a]] <monotherapy>|alone") or (c.sees("only (?|.)") and c.take("only"))):
        return drug
    return Placed(**vars(drug), first_line=first_line, reason=_reason(c) or ())


@rule
def _reason(c: Cursor) -> tuple[Topic, ...] | None:
    token = c.term if c.take("for [their]") else None
    if token is None or token.topics[0].domain != "condition":
        return None
    c.advance()
    return token.topics[:1]


def only_drug(c: Cursor) -> tuple[Topic, ...] | None:
    """In "patients on statins who are adherent", the drug was named before."""
    named = {topic for topic in c.context.named if topic.domain == "drug"}
    return tuple(named) if len(named) == 1 else None


@rule
def stated_gap(c: Cursor) -> int | None:
    """ "(allowing gaps of 30 days)", "with a 60-day grace period"."""
    bracket = c.take("\\(")
    if not (c.take("[,] (allowing|with|using|defined as|defined by)") or bracket):
        return None
    if c.take("[a] <gap> of [up to|more than|over]"):
        days = amounts.span(c)
    else:
        days = amounts.span(c)
        days = days if c.take("<gap>") else None
    return None if bracket and not c.take("\\)") else days
