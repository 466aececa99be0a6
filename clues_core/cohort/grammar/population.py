"""Rules for a group of patients: a noun phrase and the clauses that narrow it."""

import re
from dataclasses import dataclass, field, replace

from clues_core.cohort.grammar import amounts, people, periods
from clues_core.cohort.grammar.clauses import Clause, clause
from clues_core.cohort.grammar.cursor import Cursor, rule
from clues_core.cohort.grammar.events import Phrase
from clues_core.cohort.grammar.lists import RecordList, combine, settle_commas
from clues_core.cohort.grammar.phrases import end_of
from clues_core.cohort.grammar.qualifiers import washout
from clues_core.cohort.grammar.states import leading_age, naive_to
from clues_core.cohort.grammar.timing import limits
from clues_core.cohort.grammar.topics import alternatives
from clues_core.cohort.grammar.visits import reason
from clues_core.records.definition import (
    DEATH,
    INPATIENT,
    Age,
    AnyOf,
    AtMost,
    Criterion,
    Events,
    Has,
    Not,
    Range,
    Stratum,
    Trait,
    all_of,
    any_of,
    find,
    negate,
)


@dataclass
class Population:
    """Parts that all hold, in the order of the text."""

    noun: list[Criterion] = field(default_factory=list)  # from the noun and the words before it
    clauses: list[Criterion] = field(default_factory=list)
    predicate: int | None = None  # the first clause that is the sentence's own verb phrase
    excluded: list[int] = field(default_factory=list)  # the clauses that say who is left out altogether
    groups: list[Stratum] = field(default_factory=list)  # "men and women" asks for both

    @property
    def criterion(self) -> Criterion:
        return all_of(*self.noun, *self.clauses)


@rule
def population(c: Cursor) -> Population | None:
    found = Population()
    c.note(lab_last=False)
    while c.take("<determiner>|<cohort_of>"):
        pass
    named = False
    while (part := _attribute(c, found)) is not None:
        found.noun.append(part[0])
        named = named or part[1]
    users = _users(c)
    if users is not None:
        found.noun.append(users)
    head = False
    while not c.sees("those <quantity> <unit> (?|.|,)") and c.take("<patients>"):
        head = True
    if not (head or named or users):
        return None
    # "Over 5 years" is an age after a word for people. After "users" or "the cohort" it could be a length of time.
    if c.last != "cohort" if head else not (users or any(find(found.noun[-1], Has))):
        c.note(noun_end=c.at)
    if Has(Events((INPATIENT,))) in found.noun and (tie := reason(c)):  # "hospitalised patients with pneumonia"
        found.noun[found.noun.index(Has(Events((INPATIENT,))))] = Has(Events((INPATIENT,), windows=(tie,)))
    narrow(c, found)
    _drop_restated_stage(found)
    return _either_group(c, found) or found


@rule
def _either_group(c: Cursor, first: Population) -> Population | None:
    """ "men over 50 or women over 60". Unless both are built alike, a last clause could belong to one or to both."""
    both = c.sees("and")
    other = population(c) if first.noun and first.clauses and first.predicate is None and c.take("or|and") else None
    if other is None or not other.noun or first.groups or other.groups:
        return None
    own, shared = other.clauses[: other.predicate], [] if other.predicate is None else other.clauses[other.predicate :]
    if len(own) != len(first.clauses):
        return None
    # "And" asks for each group's own figure, which a breakdown by sex can give.
    if both and set(first.noun + other.noun) != {Trait("sex", "female"), Trait("sex", "male")}:
        return None
    either = any_of(first.criterion, all_of(*other.noun, *own))
    return Population([either], shared, 0 if shared else None, groups=[Stratum("sex")] * both)


def _drop_restated_stage(found: Population) -> None:
    """In "adults over 40" the stated age is the whole limit; in "adults under 40" it is not."""
    stated = [part for part in found.clauses[: found.predicate] if isinstance(part, Age)]
    for age in stated:
        low = min(r.low or 0 for r in age.ranges)
        high = max(amounts.OLDEST if r.high is None else r.high for r in age.ranges)
        for part in list(found.noun):
            if (
                isinstance(part, Age)
                and (part.ranges[0].low or 0) <= low
                and high <= (part.ranges[0].high or amounts.OLDEST)
            ):
                found.noun.remove(part)


@rule
def _attribute(c: Cursor, found: Population) -> tuple[Criterion, bool] | None:
    """A word before the noun, and whether it can be the noun itself."""
    if (first := people.trait(c)) is not None:
        options = [first]
        while isinstance(first, Trait) and (other := _other_trait(c, first.trait, found)) is not None:
            options.append(other)
        return any_of(*options), True
    if (age := people.life_stage(c) or leading_age(c) or _age_class(c)) is not None:
        return age, True
    if c.sees("older <sex>"):
        c.advance()
        return Age((Range(int(c.choices.pick("elderly", open=True))),), people.UNDATED), False
    if c.sees("(dead|deceased) (<patients>|<sex>)"):
        c.advance()
        return Has(Events((DEATH,))), False
    if c.take("<admitted>"):
        return Has(Events((INPATIENT,))), False
    if (unexposed := _naive_patients(c)) is not None:
        return unexposed, False
    first_only = c.take("newly diagnosed|incident|new")
    negated = c.take("non")
    typed = c.term.text if c.term else ""
    about = alternatives(c, "condition", "<or>") if c.term else None
    if about is None:
        return None
    noun = c.take("<sufferers>") if not c.sees("cases") else False
    noun = noun or bool(re.search(r"\b(diabetic|asthmatic|hypertensive|epileptic|cirrhotic)s\b", typed))
    # A "non-smoker" is not everybody without a record of smoking.
    noun = noun or (typed.endswith("smokers") and not negated)
    if not (noun or c.sees("<patients>|<sex>|<stage>|<race>|<ethnicity>")):
        return None
    c.note(states=(*c.context.states, about))
    return RecordList([Phrase(Events(about, first=first_only))], []).criterion(c, negated=negated), noun


@rule
def _naive_patients(c: Cursor) -> Criterion | None:
    about = alternatives(c, "drug", "<or>") if c.term else None
    return naive_to(c, about) if about and c.take("naive") else None


@rule
def _age_class(c: Cursor) -> Age | None:
    """ "over-65s", "under 18s", "65+ patients"."""
    comparison = c.which("compare")
    if comparison and re.fullmatch(r"\d\d?s", c.word):
        ages = amounts.bounded(comparison, int(c.word[:-1]))
        c.advance()
    else:
        low = None if comparison else amounts.integer(c, 1, amounts.OLDEST)
        if low is None or not c.sees("+ (<patients>|<sex>)"):
            return None
        ages = Range(low)
        c.advance()
    return Age((ages,), people.UNDATED)


@rule
def _other_trait(c: Cursor, kind: str, found: Population) -> Trait | None:
    both = c.sees("and|vs|versus")
    other = people.trait(c) if c.take("and|vs [.]|versus|<or>|,") else None
    if not isinstance(other, Trait) or (other.trait == "sex") != (kind == "sex") or (both and other.trait != kind):
        return None
    if both:
        found.groups.append(Stratum(kind))  # type: ignore[arg-type]
    return other


@rule
def _users(c: Cursor) -> Criterion | None:
    """ "warfarin users", "new users of metformin with a 180-day washout"."""
    start = c.at
    new, current = c.take("<new>|first time"), c.take("current")
    long_term = c.take("<long_term>")
    new = new or c.sees("(initiators|starters) of")
    if c.take("(<users>|initiators|starters) of"):
        about = alternatives(c, "drug", "<or>")
    else:
        about = alternatives(c, "drug", "<or>") if c.term else None
        new = c.sees("(<new>|first time) <users>|initiators|starters") or new
        about = about if c.take("[<new>|first time] <users>|initiators|starters|treated <patients>") else None
    if about is None:
        return None
    found = Phrase(Events(about, ongoing=c.today if current else None))
    if long_term:
        found = replace(found, exposure=(int(c.choices.pick("long_term", open=True)), False))
    found = limits(c, found, time=not c.context.measure_takes_time)
    if new and found.events.washout is None:
        order = ("first", "365", "180") if c.choices.facts and "first" in c.since(start) else None
        days = washout(c) or c.choices.pick("washout", open=True, among=order)
        found = found.limited(first=True) if days == "first" else found.limited(washout=int(days))
    return RecordList([found], []).criterion(c, negated=False)


def narrow(c: Cursor, found: Population) -> None:
    """Reads clauses for as long as there are any. Those with no "and" or "or" between them all hold."""
    run: list[Clause] = []
    links: list[str] = []
    start, participle = c.at, False  # in "patients started on statins stop them", the question is the second verb

    def close() -> None:
        if run:
            found.clauses.append(combine(c, [item.criterion for item in run], settle_commas(c, links)))
        run.clear()
        links.clear()

    while (step := _linked_clause(c, run[-1] if run else None)) is not None:
        link, item = step
        if link in ("and", "or") and run:
            links.append(link)
        else:
            close()
            found.excluded += [len(found.clauses)] * (link == "except" and _leaves_people_out(c.since(start)))
            if link == "" and item.finite and (found.predicate is None or participle):
                found.predicate = len(found.clauses)
        participle = link == "" and item.finite and not item.helped and c.since(start)[:1] == ["started"]
        start = c.at
        run.append(item)
    close()


def _leaves_people_out(words: list[str]) -> bool:
    return bool(end_of("[,] (excluding|except [for]|<other_than>) (<patients>|<sex>|<stage>)", words, 0))


@rule
def _linked_clause(c: Cursor, previous: Clause | None) -> tuple[str, Clause] | None:
    while not c.sees("<be> (<logged>|included) with") and c.take("<aside>"):
        pass
    comma = c.take(",")
    if previous and c.take("but not both"):
        return _only_one(previous)
    if c.take("<except> [those|<patients>] [who]|<other_than> (those|<patients>) [who]") or (
        c.sees("<other_than> (<sex>|<stage>|<race>|<ethnicity>)") and c.take("<other_than>")
    ):
        others = end_of("those|<patients>|who", [c.last], 0)  # other patients, and not other records
        item = (
            _same_records(c, None if others else previous) or _grouped(c) or clause(c) or _bare(c) or _excluded_noun(c)
        )
        return ("except", replace(item, criterion=negate(item.criterion), negated=True, finite=False)) if item else None
    if previous and (side := "after" if c.take("followed by") else "before" if c.take("preceded by") else ""):
        item = clause(c, adverb=side, bare=True)
        return ("then", item) if item else None
    link = "relative" if c.take("<relative>") else "and" if c.take("<and>") else "or" if c.take("<or>|nor") else ""
    c.take("who|either" if link == "or" else "either")
    if link in ("and", "or") and (again := _other_year(c, previous)) is not None:
        return ("and" if link == "and" and c.choices.pick("years", open=True) == "both" else "or"), again
    side = previous.side if previous and link == "or" and not c.sees("<finite>|<adverb>|<not>") else ""
    item = _grouped(c) or _are_users(c) or clause(c, adverb=side, whom=link == "relative" and c.last == "whom")
    if item is None and link and previous and c.sees("no|then|later|subsequently|also|previously"):
        item = clause(c, bare=True)
    if item is None or (link == "or" and previous is None):
        return None
    if link == "or" and previous and previous.negated and not item.helped:
        # "never diagnosed with A or treated with B": the one negation covers both.
        return None if item.finite else ("and", replace(item, criterion=negate(item.criterion), negated=True))
    if comma and not link and previous and item.finite and previous.finite and c.sees("[,] and"):
        return "and", item
    return link, item


@rule
def _other_year(c: Cursor, previous: Clause | None) -> Clause | None:
    """ "took metformin in 2018 and 2019"."""
    has = previous.criterion if previous else None
    if not isinstance(has, Has) or has.events.period is None or has.events.first:
        return None
    c.take("[again] in")
    period = periods.bare(c)
    again = replace(has, events=replace(has.events, period=period))
    return Clause(again, finite=False, negated=False, helped=False) if period else None


def _only_one(previous: Clause) -> tuple[str, Clause] | None:
    """ "A or B but not both"."""
    either = previous.criterion
    if isinstance(either, Has) and either.count == Range(1) and not either.events.first:
        either = AnyOf(tuple(Has(replace(either.events, topics=(topic,))) for topic in either.events.topics))
    if not isinstance(either, AnyOf) or len(either.items) != 2:
        return None
    return "except", Clause(Not(all_of(*either.items)), finite=False, negated=True, helped=False)


@rule
def _bare(c: Cursor) -> Clause | None:
    """ "exposed to aspirin but not to ibuprofen"."""
    c.take("to|by|for|from")
    return clause(c, bare=True)


@rule
def _same_records(c: Cursor, previous: Clause | None) -> Clause | None:
    """ "asthma in 2015 but not in 2016"."""
    if previous is None or not isinstance(previous.criterion, Has):
        return None
    events = previous.criterion.events
    plain = Phrase(Events(events.topics, events.value, length=events.length))
    found = limits(c, plain)
    if found.events == plain.events or events == plain.events or found.count or found.exposure:
        return None
    return Clause(Has(found.events), finite=False, negated=False, helped=False)


@rule
def _are_users(c: Cursor) -> Clause | None:
    found = _users(c) if c.take("(are|were|is|was|became) [a]") else None
    return Clause(found, finite=True, negated=False, helped=True) if found else None


@rule
def _excluded_noun(c: Cursor) -> Clause | None:
    found = [population(c)]
    while found[-1] is not None:
        found.append(_further_noun(c))
    either = [group.criterion for group in found if group]
    return Clause(any_of(*either), finite=False, negated=False, helped=False) if either else None


@rule
def _further_noun(c: Cursor) -> Population | None:
    return population(c) if c.take("[,] (and|or)") else None


@rule
def _grouped(c: Cursor) -> Clause | None:
    """Clauses in brackets, which is how a description makes its grouping plain."""
    negated = c.sees("do not meet")
    count = amounts.count(c) if c.take("[do not] meet") else None
    if count:
        c.take("of")
    if not c.take("\\("):
        return None
    items = [_grouped(c) or clause(c)]
    links = []
    while items[-1] and (link := "and" if c.take("and") else "or" if c.take("or") else "," if c.take(";") else ""):
        links.append(link)
        items.append(_grouped(c) or clause(c))
    if items[-1] is None or not c.take("\\)"):
        return None
    criteria = [item.criterion for item in items if item]
    whole = _so_many_of(count, criteria, links) if count else combine(c, criteria, settle_commas(c, links))
    if whole is None:
        return None
    finite = any(item.finite for item in items if item)
    return Clause(Not(whole) if negated else whole, finite, negated=False, helped=True)


def _so_many_of(count: Range, criteria: list[Criterion], links: list[str]) -> Criterion | None:
    if count.high is None:
        return AnyOf(tuple(criteria), count.low or 1) if "," in links else None
    return AtMost(tuple(criteria), count.high) if not count.low and count.high >= 0 and set(links) <= {","} else None
