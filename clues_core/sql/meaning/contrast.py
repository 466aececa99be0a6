"""How the right query differs from the left, in the field's words."""

from collections.abc import Iterator
from dataclasses import dataclass

from clues_core.sql.meaning.conditions import age_range, window_range
from clues_core.sql.meaning.facts import Facts, Limits, Nodes, Subject, facts_of, subjects_of
from clues_core.sql.meaning.labels import Naming, counted, listed, noun_of
from clues_core.sql.meaning.model import Model
from clues_core.sql.meaning.summary import age_sentence, is_backwards, selection, sentence, window_sentence


@dataclass(frozen=True)
class Contrast:
    text: str
    nodes: Nodes  # the parts of either query that it is about


def contrasts(left: Model, right: Model, naming: Naming, dialect: str, left_name: str) -> list[Contrast]:
    before, after = subjects_of(left, naming), subjects_of(right, naming)
    found: list[Contrast] = []
    for a, b in _paired(before, after):
        if a and b:
            found += _subject(a, b, naming)
            # One name for both, so that a change of concepts is not reported again with every window.
            a.label = b.label = b.label if a.label == b.label or a.ids & b.ids else noun_of(a.scans[0])
        elif subject := a or b:
            found.append(_presence(subject, naming, added=a is None))
    old, new = facts_of(left, before, naming, dialect), facts_of(right, after, naming, dialect)
    side = left_name or "left"
    found = [*_measures(old, new, left_name or "the left"), *found]
    found += [*_windows(old, new, side), *_ages(old, new), *_filters(old, new, side)]
    found += [*_quoted(old, new, "drops"), *_quoted(new, old, "adds")]
    return list({c.text: Contrast(sentence(c.text) + ".", c.nodes) for c in found}.values())


def _paired(before: list[Subject], after: list[Subject]) -> list[tuple[Subject | None, Subject | None]]:
    def likeness(pair: tuple[Subject, Subject]) -> tuple[object, ...]:
        a, b = pair
        return (a.ids, a.texts) == (b.ids, b.texts), len(a.ids & b.ids), a.scans[0].table == b.scans[0].table

    options = [(a, b) for a in before for b in after if a.domain == b.domain or a.ids & b.ids]
    pairs: list[tuple[Subject | None, Subject | None]] = []
    taken: set[int] = set()
    for a, b in sorted(options, key=likeness, reverse=True):
        if taken.isdisjoint((id(a), id(b))):
            pairs.append((a, b))
            taken |= {id(a), id(b)}
    return [
        *pairs,
        *((a, None) for a in before if id(a) not in taken),
        *((None, b) for b in after if id(b) not in taken),
    ]


def _presence(subject: Subject, naming: Naming, *, added: bool) -> Contrast:
    nodes: Nodes = [test.test.node for test in subject.tests]
    if subject.scans[0].table == "observation_period":
        return Contrast(f"{'uses' if added else 'does not use'} the observation period", nodes)
    what = f"{noun_of(subject.scans[0])} records" + (f" of {selection(subject, naming)}" if subject.tests else "")
    verbs = ("excludes on", "no longer excludes on") if subject.absent else ("also uses", "no longer uses")
    return Contrast(f"{verbs[not added]} {what}", nodes)


def _subject(a: Subject, b: Subject, naming: Naming) -> Iterator[Contrast]:
    nodes: Nodes = [test.test.node for test in (*a.tests, *b.tests)]
    tables = a.scans[0].table, b.scans[0].table
    if tables[0] != tables[1]:
        eras = " (eras merge records that lie close together)" * any(table.endswith("_era") for table in tables)
        yield Contrast(f"reads {tables[1]}, not {tables[0]}{eras}", [])
    if a.source != b.source:
        ways = ("standard concepts", "source codes")
        yield Contrast(f"finds the {a.label} by {ways[b.source]}, not by {ways[a.source]}", nodes)
    elif a.texts != b.texts or bool(a.ids) != bool(b.ids):
        yield Contrast(
            f"selects {noun_of(b.scans[0])} records of {selection(b, naming)}, not {selection(a, naming)}", nodes
        )
    elif a.descendants != b.descendants:
        with_, without = (b, a) if b.descendants else (a, b)
        if without.ids <= with_.ids:
            yield Contrast(
                f"{'includes' if b.descendants else 'leaves out'} the descendants of {naming.concepts(with_.ids)}",
                nodes,
            )
        else:
            yield Contrast(f"selects {selection(b, naming)}, not {selection(a, naming)}", nodes)
    elif a.ids != b.ids:
        changes = [
            f"{verb} {counted(len(ids), 'concept')}: {listed(sorted(map(naming.name, ids)), 6)}"
            for verb, ids in (("adds", b.ids - a.ids), ("removes", a.ids - b.ids))
            if ids
        ]
        yield Contrast("; ".join(changes), nodes)
    if a.pick != b.pick:
        yield Contrast(f"{b.pick} {b.label}, not {'any' if a.pick == 'any' else 'the ' + a.pick}", [])
    if a.absent != b.absent:
        yield Contrast(f"the {b.label} {'excludes' if b.absent else 'no longer excludes'} a patient", [])


def _measures(old: Facts, new: Facts, side: str) -> Iterator[Contrast]:
    before, after = ([measure.text for measure in facts.measures] for facts in (old, new))
    if len(before) == len(after) and sorted(before) != sorted(after):
        for a, b in zip(old.measures, new.measures, strict=True):
            if a.text != b.text:
                instead = f"not {a.units}" if a.action == b.action else f"where {side} {a.text}"
                yield Contrast(f"{b.text}, {instead}", [a.node, b.node])
    elif set(before) != set(after) and before and after:
        yield Contrast(f"{listed(list(dict.fromkeys(after)))}, where {side} {listed(list(dict.fromkeys(before)))}", [])
    if len(old.groups) != len(new.groups):
        yield Contrast(f"breaks down by {listed(new.groups)}" if new.groups else "gives no breakdown", [])


def _windows(old: Facts, new: Facts, side: str) -> Iterator[Contrast]:
    after = list(new.windows)
    for a in old.windows:
        b = _take(after, a)
        if b and b.about != a.about:
            b = b.turned()
        if b is None:
            yield Contrast(f"no longer requires that {window_sentence(a)}", a.nodes)
        elif (a.low, a.high, a.detail) != (b.low, b.high, b.detail):
            yield Contrast(f"{_window_change(a, b)}: {_both_windows(a, b, side)}", a.nodes + b.nodes)
    for b in after:
        yield Contrast(f"requires that {window_sentence(b)}", b.nodes)


def _both_windows(a: Limits, b: Limits, side: str) -> str:
    if a.detail != b.detail:
        return f"{window_sentence(b)} ({side}: {window_sentence(a)})"
    if is_backwards(a):
        a, b = a.turned(), b.turned()
    before = window_range(a.low, a.high).rstrip(",")
    return f"{b.said[0]} is {window_range(b.low, b.high)} {b.said[1]} ({side}: {before})"


def _take(others: list[Limits], wanted: Limits) -> Limits | None:
    """Removes and returns the limits about the same dates, equal ones first."""
    fitting = [other for other in others if sorted(other.about) == sorted(wanted.about)]
    found = min(fitting, key=lambda other: (other.low, other.high) != (wanted.low, wanted.high), default=None)
    others[:] = [other for other in others if other is not found]
    return found


def _window_change(a: Limits, b: Limits) -> str:
    for wide, narrow, lead in ((b, a, "no"), (a, b, "adds a")):
        if None not in (narrow.low, narrow.high) and None in (wide.low, wide.high):
            forward = (narrow.low or 0) + (narrow.high or 0) >= 0
            side = "lower" if (wide.low is None) == forward else "upper"
            return f"{lead}{'n' * (lead != 'no' and side == 'upper')} {side} bound on the window"
    same_day = [(x.low is None or x.low <= 0) and (x.high is None or x.high >= 0) for x in (a, b)]
    steps = [abs(x - y) for x, y in ((a.low, b.low), (a.high, b.high)) if x is not None and y is not None]
    if same_day[0] != same_day[1] and sum(steps) == 1:
        return "the same day counts" if same_day[1] else "the same day does not count"
    return "another window"


def _ages(old: Facts, new: Facts) -> Iterator[Contrast]:
    after = list(new.ages)
    partners = [(a, _take(after, a)) for a in old.ages]
    before, shared = [a for a, b in partners if b is None], [(a, b) for a, b in partners if b]
    for a, b in zip(before, after, strict=False):
        yield Contrast(f"age at {b.said[0]}, not at {a.said[0]}", a.nodes + b.nodes)
    for a, b in (*shared, *zip(before, after, strict=False)):
        if (a.low, a.high) != (b.low, b.high):
            yield Contrast(f"age {age_range(b.low, b.high)}, not {age_range(a.low, a.high)}", a.nodes + b.nodes)
        if a.detail != b.detail:
            yield Contrast(f"age by {b.detail} of birth, not by {a.detail}", a.nodes + b.nodes)
    yield from (Contrast(f"no longer requires {age_sentence(a)}", a.nodes) for a in before[len(after) :])
    yield from (Contrast(f"requires {age_sentence(b)}", b.nodes) for b in after[len(before) :])


def _quoted(own: Facts, other: Facts, verb: str) -> Iterator[Contrast]:
    """A condition without plain words can be the one that matters. Aliases change, so it is known by its columns."""
    for text, nodes in own.verbatim.items():
        columns = own.tested.get(text)
        if columns and text not in other.verbatim and not any(columns <= theirs for theirs in other.reads):
            yield Contrast(f"{verb} the condition: {text}", nodes)


def _filters(old: Facts, new: Facts, side: str) -> Iterator[Contrast]:
    for left, right in ((old.filters, new.filters), (old.cases, new.cases)):
        dropped = {text: nodes for text, nodes in left.items() if text not in right}
        added = {text: nodes for text, nodes in right.items() if text not in left}
        for text, nodes in added.items():
            rival = next((other for other in dropped if old.tested[other] == new.tested[text]), None)
            if rival:
                yield Contrast(f"{text} ({side}: {rival})", nodes + dropped.pop(rival))
            else:
                yield Contrast(f"adds the condition: {text}", nodes)
        yield from (Contrast(f"drops the condition: {text}", nodes) for text, nodes in dropped.items())
