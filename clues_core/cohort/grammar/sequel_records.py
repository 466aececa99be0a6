"""A follow-up that speaks of the earlier question's records, and not of its patients: "only stays over a week"."""

from collections.abc import Sequence
from dataclasses import fields, replace

from clues_core.cohort import amendments
from clues_core.cohort.grammar.phrases import end_of, matcher
from clues_core.cohort.grammar.request.idioms import has, row
from clues_core.cohort.grammar.tokens import Token, tokenise
from clues_core.cohort.plan import Plan
from clues_core.errors import Declined
from clues_core.records.definition import (
    DISCHARGE,
    Age,
    Anchor,
    CountPatients,
    CountRecords,
    Criterion,
    Definition,
    Events,
    Has,
    Index,
    Not,
    Range,
    Rate,
    Risk,
    Summary,
    Survival,
    Threshold,
    Top,
    Topic,
    Window,
    conjuncts,
    find,
    rewrite,
)

_OF_PATIENTS = "<people>|anyone|anybody|everyone|who|whose|<prior>|history|(those|ones) (with|without|on|taking)"
_NO_AGE = 15  # a limit near a lab's own is a value, if it is this small
_ANEW = "Ask the whole question anew, or change it in the form."
BARE_NUMBER = "Say what the number is of, as in “aged over 65” or “HbA1c above 9”."


def is_all(pattern: str, words: Sequence[Token]) -> bool:
    return len(words) in matcher(pattern)(row(words), 0)


def sets_in(parts: object) -> list[Topic]:
    return list(dict.fromkeys(Topic(t.domain, t.name) for t in find(parts, Topic) if t.is_set))


def in_full(d: Definition, words: list[Token]) -> list[Token]:
    """With the records that the words leave unnamed: "longer than a week", "those for asthma", "above 9%"."""
    start = end_of("[<restricting>|make (it|that)] [[the] (those|ones|patients)] [lasting|with|of]", row(words), 0)
    rest, own = words[start:], amendments.own_records(d)
    visits = own is not None and own.topics[0].domain == "visit"
    if visits and is_all("for (§condition|§procedure) (<visit>|stays)", rest):
        return [*tokens_of("visits for"), rest[-2]]
    if visits and end_of("(for|due to|because of) (§condition|§procedure)", row(rest), 0):
        return [*tokens_of("visits"), *rest]
    if visits and row(rest) in (["§condition"], ["§procedure"]) and not has("with|<people>", words):
        return [*tokens_of("visits for"), *rest]
    if visits and is_all("<setting> [<visit.any>|ones] [only]", rest):
        return [*tokens_of("count"), *rest[: end_of("<setting>", row(rest), 0)], *tokens_of("visits")]
    sets = sets_in((d.cohort, d.measure))
    seen = [e for e in _records(d) if e.topics[0].domain == "visit"]
    if len(seen) == 1 and not (sets or own) and is_all("<compare> <quantity> times|<quantity> <or_more> times", rest):
        return [*tokens_of("patients with"), *rest[:-1], *tokens_of("visits")]
    drugs = {topic for topic in sets if topic.domain == "drug"}
    if (
        len(drugs) == 1
        and isinstance(d.measure, CountPatients)
        and is_all("taken for at least <quantity> <unit>", rest)
    ):
        return [*tokens_of("patients who took"), term_of(drugs.pop()), *rest[1:]]
    given = [topic for topic in sets if topic.domain in ("drug", "procedure") and topic not in sets_in(d.cohort.entry)]
    if (
        len(given) == 1 < len(sets)
        and d.measure == CountPatients()
        and is_all("<compare> (once|twice|<quantity> times)", rest)
    ):
        return [*tokens_of("patients who had"), term_of(given[0]), *rest]
    if len(sets) == 1 and own is None and not has("<term>", words):
        times = rest[end_of("[<patients>] diagnosed", row(rest), 0) * (sets[0].domain == "condition") :]
        if is_all("<compare> (once|twice|<quantity> times)", times) and all(e.plain for e in _records(d)):
            return [*tokens_of("patients who had"), term_of(sets.pop()), *times]
        if end := end_of("[newly|first] diagnosed (before|after|in|since|at)", row(rest), 0):
            return [*tokens_of("patients first diagnosed with"), term_of(sets.pop()), *rest[end - 1 :]]
    if not (end := end_of("(<compare>|between §number and) <quantity>", row(rest), 0)) or has("<aged>|old", rest):
        return words
    unit, every = row(rest)[end : end + 1], _records(d)
    if end_of("day|days|night|nights|week|weeks", unit, 0) and (visits or any(e.length for e in every)):
        return [*tokens_of("count visits lasting"), *rest]
    tests = {e.topics for e in every if e.topics[0].domain == "measurement" and (e.value or e == own)}
    small = not unit and not (rest[end - 1].text.isdigit() and int(rest[end - 1].text) > _NO_AGE)
    if len(tests) == 1 and (unit == ["%"] or (small and _may_be_an_amount(rest[end - 1].text, every, alone=False))):
        return [term_of(tests.pop()[0]), *rest]
    drugs = {replace(t, strength=None) for e in every for t in e.topics if t.strength or e == own}
    if len(drugs) == 1 and unit == ["mg"] and (drug := drugs.pop()).is_set:
        return [*tokens_of("prescriptions of"), term_of(drug), *rest]
    bare = not end_of("year|years|day|days|week|weeks|month|months|<term>|<nouns>|<visit>", unit, 0)
    if (
        bare
        and not has("<people>", words[: start + end + 1])
        and _may_be_an_amount(rest[end - 1].text, every, alone=not start)
    ):
        raise Declined(BARE_NUMBER)
    return words


def _may_be_an_amount(number: str, records: Sequence[Events], *, alone: bool) -> bool:
    """After "a BMI over 30", "only over 40" need not be an age."""
    known = [limit for threshold in find(tuple(records), Threshold) for _, limit in threshold.limits]
    known += [end for e in records if e.length for end in (e.length.low, e.length.high) if end]
    return any(alone or not number.isdigit() or limit / 2 <= int(number) <= limit * 2 for limit in known)


def tokens_of(text: str) -> list[Token]:
    return [replace(token, span=(0, 0)) for token in tokenise(text)]


def term_of(topic: Topic) -> Token:
    return Token(topic.name, topic.name, True, (Topic(topic.domain, topic.name),))


def limited(d: Definition, plan: Plan, words: Sequence[Token], *, instead: bool) -> tuple[Definition, list[Criterion]]:
    """With what the plan says of records, and the criteria that are left to say of patients."""
    if isinstance(plan.measure, CountRecords):
        said = plan.measure.events
        old = _meant(d, said, other_kind=instead)
        if old is None:
            raise Declined(f"The earlier question has no such records to limit. {_ANEW}")
        d = _limited(d, old, said, instead=instead)
    elif plan.measure != CountPatients() or plan.exit or plan.qualified:
        raise Declined(f"That would change what is measured, or for how long. {_ANEW}")
    of_patients, left = has(_OF_PATIENTS, words) or row(words)[:1] in (["with"], ["without"]), []
    of_patients = of_patients and not has("<admitted> cases", words)  # of the outcome, perhaps
    for item in conjuncts(plan.cohort):
        if isinstance(item, Has) and (changed := _of_records(d, item, of_patients, instead=instead)):
            d = changed
            continue
        if not of_patients and _may_be_of_records(d, item, words):
            lead = "exclude" if isinstance(item, Not) else "only"
            raise Declined(
                f"It is unclear whether that is about records or patients. Say “{lead} patients with …”, "
                "or say which records to keep."
            )
        if isinstance(item, Not) and item.item in _required(d):
            raise Declined("All these patients have that. To lift the rule, say “remove the … requirement”.")
        left.append(item)
    return d, left


def _may_be_of_records(d: Definition, item: Criterion, words: Sequence[Token]) -> bool:
    domains = {topic.domain for topic in find(item, Topic)}
    own = amendments.own_records(d) or next((e for e in _records(d) if e.topics[0].minus), None)
    alike = own is not None and own.topics[0].domain in domains and not any(find(item, Index))
    where = "visit" in domains and (has("<nouns.any>", words) or not has("<admitted>|had|have|has", words))
    why = end_of("[<restricting>] (of|from|due to|because of|caused by) <term>", row(words), 0)
    what = (
        isinstance(item, Has)
        and item == Has(Events(item.events.topics))
        and is_all("[both|all] <nouns>|death|deaths", words)
    )
    died = domains == {"death"} and own is not None and own.topics[0].domain == "visit" and has("deaths", words)
    return alike or where or what or died or bool(why and domains)


def _required(d: Definition) -> list[Criterion]:
    entered = d.cohort.entry.events if d.cohort.entry else ()
    needed = [*conjuncts(d.cohort.criterion), *map(Has, entered * (len(entered) == 1))]
    return [Has(Events(item.events.topics)) for item in needed if isinstance(item, Has) and item.count.low]


def _of_records(d: Definition, item: Has, of_patients: bool, *, instead: bool) -> Definition | None:
    """None where it is a further criterion."""
    said = item.events
    unnamed, once = not any(t.name or t.codes for t in said.topics), item == Has(said)
    if said.topics[0].domain in ("death", "cohort") or item.unit == "kinds" or (_bare(said) and once):
        return None
    picks = (said.first and not said.topics[0].is_set) or _pick(said)
    if (of_patients and not (picks or (unnamed and not once))) or (said.windows and not picks and not unnamed):
        return None
    if (old := _meant(d, said)) is None:
        if picks and unnamed:
            raise Declined(f"The earlier question has no such records to limit. {_ANEW}")
        return None
    if once:
        return _limited(d, old, said, instead=instead)
    if not said.plain or old in find(d.measure, Events):
        raise Declined("Say which records a patient must have, as in “only patients with 2 diagnoses of asthma”.")
    earlier = next((c for c in conjuncts(d.cohort.criterion) if isinstance(c, Has) and c.events == old), Has(old))
    new = replace(item, events=old, apart=item.apart or earlier.apart, within=item.within or earlier.within)
    return amendments.restricted(amendments.without(d, lambda c: c == earlier), [new], later=True)


def _bare(events: Events) -> bool:
    return events.plain and not any(topic.strength for topic in events.topics)


def _records(d: Definition) -> list[Events]:
    """Those that a patient needs, or that are measured."""
    needed = tuple(item for item in conjuncts(d.cohort.criterion) if not isinstance(item, Not))
    return list(dict.fromkeys(find((d.measure, d.cohort.entry, needed), Events)))


def _names(said: Events, old: Events) -> bool:
    """Whether the words could stand for these records, or for some of them."""
    kinds = {(t.domain, t.name, t.codes) for t in said.topics}
    unnamed = {(t.domain, "", ()) for t in old.topics}
    wider = old.topics == (Topic(said.topics[0].domain),)
    return wider or kinds in (unnamed, {(t.domain, t.name, t.codes) for t in old.topics})


def _meant(d: Definition, said: Events, *, other_kind: bool = False) -> Events | None:
    own, domain = amendments.own_records(d), said.topics[0].domain
    if own and (_names(said, own) or (other_kind and own.topics[0].domain == domain)):
        return own
    found = [e for e in _records(d) if _names(said, e) or (other_kind and e.topics[0].domain == domain == "visit")]
    if len(found) > 1:
        raise Declined(f"The earlier question has several such records, so it is unclear which are meant. {_ANEW}")
    return found[0] if found else None


def _pick(said: Events) -> Window | None:
    """ "The latest" is what falls on the day of the last."""
    return next((w for w in said.windows if w.anchor.events.topics == said.topics and w.days == Range(0, 0)), None)


def _limited(d: Definition, old: Events, said: Events, *, instead: bool) -> Definition:
    followed = isinstance(d.measure, Rate | Risk | Survival) and old in find(d.measure, Events)
    measured = old == amendments.own_records(d) or old.topics[0].domain == "measurement"
    if (said.first or _pick(said)) and (followed or not measured):
        raise Declined(f"It is unclear what taking only that record would change here. {_ANEW}")
    outcome = old in find(d.measure, Events)
    dates = isinstance(d.measure, Summary) and not (outcome or amendments.own_records(d))
    if said.period and (old.period or dates or (outcome and (followed or not any(find(d.measure, Index))))):
        d = amendments.with_records(d, old, _merged(old, replace(said, period=None), instead=instead))
        return amendments.in_period(d, said.period)
    return amendments.with_records(d, old, _merged(old, said, instead=instead))


def _merged(old: Events, said: Events, *, instead: bool) -> Events:
    """The earlier records with the limits that are said. A limit replaces one on the same side, and joins any other."""
    pick, blank = _pick(said), Events(said.topics)
    given = {f.name: getattr(said, f.name) for f in fields(said) if getattr(said, f.name) != getattr(blank, f.name)}
    new = replace(replace(old, **given), first=old.first, windows=old.windows)
    if not _names(said, old) or not any(t.name or t.codes for t in old.topics) or said.topics[0].strength:
        strength = _joined(old.topics[0].strength, said.topics[0].strength, instead=instead)
        new = replace(new, topics=tuple(replace(t, strength=strength) for t in said.topics))
    if old.length and said.length and not instead:
        new = replace(new, length=_within(old.length, said.length))
    if old.ages and said.ages and not instead:
        new = replace(new, ages=tuple(_within(before, now) for before in old.ages for now in said.ages))
    windows = [window for window in said.windows if window != pick and window not in old.windows]
    if windows and old.windows:
        raise Declined(f"Those records have such a limit already. {_ANEW}")
    new = replace(new, value=_joined(old.value, said.value, instead=instead), windows=(*old.windows, *windows))
    if said.first and replace(new, period=None).plain:
        return replace(new, first=True)
    if said.first or pick:  # "first" is the first ever, whatever its other limits are
        anchor = Anchor(replace(new, value=None), pick.anchor.which if pick else "first")
        return replace(new, windows=(*new.windows, Window(anchor, Range(0, 0))))
    return new


def _within(old: Range, new: Range) -> Range:
    return replace(new, low=old.low if new.low is None else new.low, high=old.high if new.high is None else new.high)


def _joined(old: Threshold | None, new: Threshold | None, *, instead: bool) -> Threshold | None:
    if not (old and new) or instead:
        return new or old
    sides = {operator[0] for operator, _ in new.limits}
    kept = tuple(limit for limit in old.limits if limit[0][0] not in sides)
    if new.unit not in ("", old.unit) and old.unit and (kept or "mg/day" in (old.unit, new.unit)):
        raise Declined(f"The earlier limit is in {old.unit}. Give this one in the same unit.")
    return Threshold((*kept, *new.limits), new.unit or old.unit)


def aged(d: Definition, age: Age, *, instead: bool) -> Definition | None:
    """With the age taken at each record, where the question has records that it belongs to."""
    measure, own = d.measure, amendments.own_records(d)
    per_patient = isinstance(measure, Summary) and measure.quantity not in ("duration", "value", "dose")
    if per_patient or (amendments.age_date(d) and not isinstance(measure, CountRecords)):
        own = None
    old = own or next((events for events in _records(d) if events.ages), None)
    if old is None:
        return None
    return amendments.with_records(d, old, _merged(old, Events(old.topics, ages=age.ranges), instead=instead))


def _has_its_own_stay(events: Events) -> bool:
    return events.topics[0].domain == "procedure" or (events.topics[0].domain == "visit" and not events.plain)


def inherited(d: Definition, plan: Plan) -> Plan:
    """After "admissions for asthma in 2019", "the median length of stay" is of those very stays."""
    measure, own = plan.measure, amendments.own_records(d)
    if DISCHARGE in find(plan, Topic) and any(map(_has_its_own_stay, _records(d))):
        raise Declined(f"That would count from any discharge, and not only from those of these stays. {_ANEW}")
    if isinstance(measure, Top) and isinstance(d.measure, Top) and own and measure.events.plain:  # at that age, or then
        return replace(plan, measure=replace(measure, events=replace(own, topics=measure.events.topics)))
    said = measure.events if isinstance(measure, CountRecords | Summary) else None
    stays = isinstance(measure, Summary) and measure.quantity == "duration"
    unnamed = said is not None and said.topics in ((Topic("drug"),), (Topic("measurement"),))
    counted = isinstance(measure, CountRecords) and measure.events.plain and own is None
    old = said and (_meant(d, said) if unnamed or counted or (stays and said.topics[0].domain == "visit") else own)
    if not (said and old and _names(said, old)):
        return plan
    new = _merged(old if old == own else replace(old, first=False, washout=None), said, instead=False)
    return rewrite(plan, lambda part: new if part == said else part)
