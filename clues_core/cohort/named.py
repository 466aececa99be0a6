"""A cohort that is used by name: taken out of one definition, and put into another as a snapshot.

On its own, such a cohort is a definition whose cohort bears the name, and which holds only what that refers to.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from textwrap import shorten
from typing import Any

from clues_core.cohort.entry import checked
from clues_core.cohort.plan import Plan
from clues_core.records import ConceptSet, Notice
from clues_core.records.definition import (
    DEATH,
    INDEX,
    Anchor,
    AnnualPrevalence,
    AnyOf,
    Cohort,
    CountEntries,
    CountPatients,
    Definition,
    Entry,
    Events,
    Exit,
    FixedTime,
    Has,
    Index,
    Rate,
    Risk,
    Survival,
    Topic,
    conjuncts,
    find,
    rewrite,
)

# How records are read is settled for a whole definition.
_SETTINGS = {
    "observed_only": "ignores records outside the observation periods",
    "periods_as_recorded": "takes observation periods as they are recorded",
    "clean_only": "ignores implausible records",
}
_PENDING = Entry((Events((DEATH,)),), observed_before=100_000)  # lets nobody in
_OBSERVED = Entry((Events((Topic("observation", atlas="observation_period"),)),), "all", 0, 0)


def names_in(parts: object) -> list[str]:
    return sorted({topic.name for topic in find(parts, Topic) if topic.domain == "cohort"})


def used_by(d: Definition) -> list[str]:
    """The cohorts that it names itself, without those that they name in turn."""
    return names_in((d.cohort, d.groups, d.measure, d.strata))


def alone(d: Definition, cohort: Cohort) -> Definition:
    """One of a definition's cohorts, without the measure and whatever only that refers to."""
    needed: list[Cohort] = []
    for other in reversed(d.cohorts):
        needed[:0] = [other] * (other.name in names_in((cohort, *needed)))
    topics = {(topic.domain, topic.name) for topic in find((cohort, *needed), Topic)}
    return checked(
        cohort=cohort,
        measure=CountEntries() if cohort.entry else CountPatients(),
        cohorts=needed,
        concept_sets=[own for own in d.concept_sets if (own.domain, own.name) in topics],
        **{name: getattr(d, name) for name in _SETTINGS},
    )


def snapshots(d: Definition) -> tuple[Definition, ...]:
    return tuple(alone(d, cohort) for cohort in d.cohorts)


def version_of(named: Definition) -> str:
    return hashlib.sha256(named.model_dump_json().encode()).hexdigest()[:8]


def title_of(d: Definition) -> str:
    """ATLAS leaves a cohort's name out of its JSON. The version tells apart two that enter alike."""
    if d.cohort.name or not (d.cohort.entry and d.cohort.entry.atlas):
        return d.cohort.name
    topics = (topic for events in d.cohort.entry.events for topic in events.topics)
    names = dict.fromkeys(topic.name or topic.atlas.replace("_", " ") for topic in topics)
    return f"ATLAS cohort {version_of(d)}: {shorten(', '.join(names), 120, placeholder=' …')}"


def unused_sets(d: Definition) -> Iterator[Notice]:
    """In a file, a topic that has lost its name stands for every record of its domain."""
    topics = {(topic.domain, topic.name) for topic in find(d, Topic) if not topic.atlas}
    for own in d.concept_sets:
        if (own.domain, own.name) not in topics and (own.domain, "") in topics:
            message = f"The concept set “{own.name}” is not used, and a topic without a name takes every {own.domain}."
            yield Notice(code="unused-set", message=message)


def meaning(named: Definition) -> object:
    """Equal for two cohorts that differ only in what their concept sets, and the cohorts within them, are called."""
    meant: dict[tuple[str, str], object] = {(own.domain, own.name): _items(own) for own in named.concept_sets}

    def of(cohort: Cohort) -> object:
        names = [meant.get((topic.domain, topic.name), topic.name) for topic in find(cohort, Topic)]
        blank = rewrite(cohort, lambda part: replace(part, name="") if isinstance(part, Topic | Cohort) else part)
        return blank, tuple(names)

    for cohort in named.cohorts:
        meant["cohort", cohort.name] = of(cohort)
    return of(named.cohort)


def _items(own: ConceptSet) -> object:
    return frozenset((item.concept.id, item.descendants, item.excluded, item.mapped) for item in own.items)


def present_in_periods(plan: Plan) -> Plan:
    """To be in a cohort in 2018, a patient need not enter it in 2018."""
    dating = {anchor.events.topics for anchor in find(plan, Anchor)}

    def change(part: Any) -> Any:
        if not (isinstance(part, Has) and (period := part.events.period) and period.start):
            return part
        topics = part.events.topics
        if part != Has(Events(topics, period=period)) or topics in dating or len(names_in(topics)) < len(topics):
            return part
        return AnyOf((part, Has(Events(topics, ongoing=period.start))))

    return rewrite(plan, change)


def entries_only(d: Definition) -> Iterator[Notice]:
    """Where `present_in_periods` did not reach, for a question that does not speak of entering."""
    records = list(find((d.cohort, d.groups, d.measure), Events))
    present = {events.topics for events in records if events.ongoing}
    dated = [e for e in records if e.period and e.period.start and e.topics not in present]
    by_entry = isinstance(d.measure, AnnualPrevalence) and (d.measure.carried or not d.measure.day)
    for name in names_in((*dated, *[d.measure] * by_entry)):
        message = f"Patients count by the date on which they enter “{name}”, not by the time that they spend in it."
        yield Notice(code="named-cohort", message=message)


def pending(parts: object, known: Sequence[Cohort] = ()) -> tuple[Cohort, ...]:
    """With a place for each further cohort that the parts name, which `filled` then gives to the saved one."""
    taken = {cohort.name for cohort in known}
    return (*known, *(Cohort(_PENDING, name=name) for name in names_in(parts) if name not in taken))


def awaited(d: Definition) -> list[str]:
    return [cohort.name for cohort in d.cohorts if cohort.entry == _PENDING]


def filled(d: Definition, saved: Sequence[Definition]) -> Definition:
    """Each saved cohort keeps its own concept sets, under another name where the definition has a namesake."""
    sets = {(own.domain, own.name): own for own in d.concept_sets}
    cohorts = {cohort.name: cohort for cohort in d.cohorts if cohort.entry != _PENDING}
    reserved = {named.cohort.name for named in saved}
    for named in saved:
        owner, renamed = named.cohort.name, dict[tuple[str, str], str]()

        def rename(part: Any, renamed: dict[tuple[str, str], str] = renamed) -> Any:
            new = isinstance(part, Topic) and renamed.get((part.domain, part.name))
            return replace(part, name=new) if new else part

        for own in named.concept_sets:
            for name in _names(own.name, owner):
                clashes = (s for s in sets.values() if (s.domain, s.name.casefold()) == (own.domain, name.casefold()))
                if all(_items(other) == _items(own) for other in clashes):
                    break
            renamed[own.domain, own.name] = sets.setdefault((own.domain, name), own.replace(name=name)).name
        for inner in named.cohorts:
            body = rewrite(inner, rename)
            free = (n for n in _names(inner.name, owner) if n not in reserved)
            name = next(n for n in free if cohorts.setdefault(n, replace(body, name=n)) == replace(body, name=n))
            renamed["cohort", inner.name] = name
        cohorts[owner] = rewrite(named.cohort, rename)
    settings = {name: any(getattr(one, name) for one in (d, *saved)) for name in _SETTINGS}
    whole = checked(**dict(d) | settings | {"cohorts": tuple(cohorts.values()), "concept_sets": tuple(sets.values())})
    plain = {f"patients {link} {name}".casefold(): name for name in reserved for link in ("with", "have")}
    groups = [replace(group, name=plain.get(group.name.casefold(), group.name)) for group in whole.groups]
    return _within_stays(checked(**dict(whole) | {"groups": groups}))


def _names(name: str, owner: str) -> Iterator[str]:
    yield name
    yield f"{name[:300]} (in {owner})"
    yield from (f"{name[:300]} (in {owner}, {number})" for number in range(2, 10_000))


def _entered_on(d: Definition, cohort: Cohort) -> Cohort | None:
    """The named cohort whose stays are this one's entry."""
    topics = [topic for events in (cohort.entry.events if cohort.entry else ()) for topic in events.topics]
    return next((named for named in d.cohorts if topics == [Topic("cohort", named.name)]), None)


def _has_exit(cohort: Cohort | None) -> bool:
    return bool(cohort and cohort.exit and replace(cohort.exit, merge_gap=0) != Exit())


def _within_stays(d: Definition) -> Definition:
    """A rate in a cohort is over the time that patients spend in it, unless the question says otherwise."""

    def limited(cohort: Cohort) -> Cohort:
        unsaid = cohort.exit in (None, Exit()) and _has_exit(_entered_on(d, cohort))
        return replace(cohort, exit=Exit(FixedTime(0, "end"))) if unsaid else cohort

    if not (isinstance(d.measure, Rate) and isinstance(d.measure.start, Index)):
        return d
    return checked(**dict(d) | {"cohort": limited(d.cohort), "groups": tuple(map(limited, d.groups))})


def notices_on(d: Definition, saved: Sequence[Definition]) -> Iterator[Notice]:
    """What a saved cohort does to the answer, and the question to the cohort, that neither says."""
    for named in saved:
        for setting, words in _SETTINGS.items():
            if getattr(d, setting) and not getattr(named, setting):
                message = f"This answer {words}, in “{named.cohort.name}” too, which was saved without that."
                yield Notice(code="named-cohort", message=message)
            elif getattr(named, setting):
                message = f"“{named.cohort.name}” {words}, so the whole answer does."
                yield Notice(code="named-cohort", message=message, note=True)
    if not isinstance(d.measure, Rate | Risk | Survival):
        return
    for own in d.groups or (d.cohort,):
        if (entered := _entered_on(d, own)) is None:
            continue
        if _has_exit(entered) and own.exit in (None, Exit()):
            yield Notice(code="named-cohort", message=f"Follow-up goes on after a patient leaves “{entered.name}”.")
        if any(_looks_ahead(item) for item in conjuncts(entered.criterion)):
            message = (
                f"Follow-up starts at entry to “{entered.name}”, but one of its rules can be met by a later record. "
                "A patient must live until that record to be counted, which can lower the result."
            )
            yield Notice(code="named-cohort", message=message)


def _looks_ahead(item: object) -> bool:
    if not (isinstance(item, Has) and item.count.low):
        return False
    ends = [window.days.high if window.days else 0 for window in item.events.windows if window.anchor == INDEX]
    return not any(end is not None and end <= 0 for end in ends)


def as_named(d: Definition, name: str) -> Definition:
    """`d` is a cohort alone. If it has no entry, its patients are in it for as long as they are observed."""
    # A cohort can be a narrower form of the one that it is saved over.
    taken = {cohort.name for cohort in d.cohorts}
    earlier = next(other for other in _names(name, "an earlier version") if other not in taken)

    def rename(part: Any) -> Any:
        own = isinstance(part, Cohort) or (isinstance(part, Topic) and part.domain == "cohort")
        return replace(part, name=earlier) if own and part.name == name else part

    cohort, cohorts = rewrite((d.cohort, d.cohorts), rename)
    cohort = replace(cohort, entry=cohort.entry or _OBSERVED, name=name)
    return d.replace(cohort=cohort, cohorts=cohorts, measure=CountEntries())
