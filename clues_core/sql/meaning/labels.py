"""The field's words for tables, records, dates and lengths of time."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from clues_core.sql.meaning.concepts import FIXED
from clues_core.sql.meaning.values import Scan, Value, stored

_NOUNS = {"condition": "diagnosis", "drug": "exposure", "observation_period": "observation period"}


@dataclass(frozen=True)
class Naming:
    """Concept names by id, and each concept's ancestors where they are known."""

    names: Mapping[int, str] = field(default_factory=dict)
    ancestors: Mapping[int, Collection[int]] = field(default_factory=dict)

    def name(self, concept: int) -> str:
        return FIXED.get(concept) or self.names.get(concept) or f"concept {concept}"

    def widest(self, ids: Collection[int]) -> list[int]:
        """Those that lie below no other of the list, named ones first."""
        roots = [i for i in ids if not any(a != i and a in ids for a in self.ancestors.get(i, ()))]
        return sorted(roots or ids, key=lambda i: (i not in self.names, len(self.name(i)), i))

    def concepts(self, ids: Collection[int]) -> str:
        roots = self.widest(ids)
        below = len(ids) - len(roots)
        names = list(dict.fromkeys(map(self.name, roots)))
        # Names can hold commas of their own.
        text = "; ".join(names[:5]) + (f"; and {len(names) - 5:,} more" if names[5:] else "")
        return text + (f", with {counted(below, 'descendant')}" if below else "")


def listed(items: Sequence[str], most: int = 3, word: str = "and") -> str:
    shown = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most else list(items)
    return f"{', '.join(shown[:-1])} {word} {shown[-1]}" if len(shown) > 1 else "".join(shown)


def counted(number: float, noun: str) -> str:
    return f"{number:,g} {noun}{'' if number == 1 else 's'}"


def span(days: float) -> str:
    return counted(*in_best_unit(days))


def in_best_unit(days: float) -> tuple[float, str]:
    if days > 365 and days % 365 == 0:
        return days / 365, "year"
    if days % 1 and abs(days * 12 / 365 - round(days * 12 / 365)) < 0.001:
        return round(days * 12 / 365), "month"
    return round(days, 1), "day"


def domain_of(scan: Scan) -> str:
    """The same for a table of records and its table of eras."""
    return scan.table.removesuffix("_occurrence").removesuffix("_exposure").removesuffix("_era")


def noun_of(scan: Scan) -> str:
    return _NOUNS.get(domain_of(scan), domain_of(scan).replace("_", " "))


def has_words(*dates: Value) -> bool:
    """Whether each is today, a given date or a stored one."""
    return all(date.op == "clock" or (_columns(date) if date.scans else date.name) for date in dates)


def _columns(date: Value) -> list[Value]:
    return stored(date.args[0] if date.op in ("coalesce", "lag", "lead") else date)


def date_label(date: Value, subjects: Mapping[Scan, str], *, picks: bool = True, article: str = "the") -> str:
    """Such as "the first Asthma diagnosis" or "the end of the warfarin exposure"."""
    if not has_words(date):
        return "a computed date"
    if date.op == "clock":
        return "today"
    if not date.scans:
        return date.name
    labels = []
    for column in _columns(date):
        assert column.scan
        scan = column.scan
        edge = "the end of " if "_end_" in column.name else "the start of " if scan.table.endswith("_period") else ""
        pick = {"lag": "previous", "lead": "next"}.get(date.op) or (scan.pick if picks else "")
        if not scan.pick and date.op in ("min", "max"):
            pick = "earliest" if date.op == "min" else "latest"
        labels.append(" ".join(filter(None, (edge + article, pick, subjects.get(scan) or noun_of(scan)))))
    return " or ".join(dict.fromkeys(labels))
