"""The items of a list of which any one is enough."""

from clues_core.cohort.grammar.request.parts.items import Fact, Mention, unfit
from clues_core.cohort.grammar.request.parts.whole import Request


def merge(r: Request) -> None:
    """Those that differ only in their terms are one kind of record, which can be the index."""
    for name in {item.line.name for item in r.items if item.line.role == "either"}:
        own = [item for item in r.items if item.line.name == name]
        ms = [m for m in own if isinstance(m, Mention) and m.heads and "and" not in m.links]
        if len({id(m.line) for m in ms}) < len(own) or len(set(map(_limits, ms))) > 1 or any(map(_stands_alone, ms)):
            continue
        first, named = ms[0], [m.reason or m for m in ms]
        heads = [head for m in named for head in m.heads]
        named[0].heads, named[0].links, first.line.role = heads, ["or"] * (len(heads) - 1), ""
        first.said = first.form = ""
        r.items[:] = [item for item in r.items if item not in ms[1:]]


def _limits(m: Mention) -> object:
    return m.period, frozenset(m.marks), m.setting, m.reason and frozenset(m.about)


def _stands_alone(m: Mention) -> bool:
    """The first of two drugs is another record than the first of either."""
    ranked = m.marks - {"start", "new", "users", "history", "prior"} or (m.period and m.marks)
    return bool(m.values or m.limits or m.last or m.after_term or m.count or m.negated or m.washout or ranked)


def check_dated(r: Request) -> None:
    """Unlike alternatives give no index for an age or a look-back."""
    either = [m for m in r.mentions if m.line.role == "either"]
    if not either or any(not (m.negated or m.line.role) for m in r.mentions):
        return
    for item in (item for item in r.items if item.line.role != "either"):
        aged = isinstance(item, Fact) and item.kind == "age" and not item.period
        back = isinstance(item, Mention) and item.marks & {"prior", "history"}
        if (aged or back) and any(m.period or m.reason or m.marks for m in either):
            unfit(item.tokens, "It is unclear which of the alternatives it is dated by.")
