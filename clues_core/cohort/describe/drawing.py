"""The design diagram of one or more definitions, as HTML that needs no script, font or network.

It is HTML and not SVG so that long names wrap, and the text takes the colour of the page.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache
from html import escape
from importlib.resources import files
from itertools import groupby

from clues_core.cohort.describe.diagram import Band, Days, Role, bands_of
from clues_core.records import Definition

Owner = tuple[int, str]  # a reading's index, and the name of its group
Tag = Callable[[int], str]  # HTML that names a reading

_ROLES: dict[Role, str] = {  # in the order of the rows
    "index": "Index (entry)",
    "observed": "Observed",
    "washout": "Washout",
    "excluded": "Exclusion",
    "required": "Inclusion",
    "part": "",
    "outcome": "Outcome",
    "stay": "In the cohort",
    "at-risk": "Time at risk",
    "measure": "Measure",
}
_DAY_0 = 1.2  # half the width of the index day, in percent


@dataclass(frozen=True)
class Row:
    band: Band
    readings: tuple[int, ...] = ()  # those that have it, unless all do
    groups: tuple[str, ...] = ()  # likewise


def rows_of(definitions: Sequence[Definition | None]) -> list[Row]:
    """What all readings and groups share comes once, and what differs side by side. Empty without any index."""
    arms = [(number, arm, bool(d.groups)) for number, d in enumerate(definitions) if d for arm in d.arms()]
    if not any(arm.cohort.entry for _, arm, _ in arms):
        return []
    everyone = [(number, arm.cohort.name if grouped else "") for number, arm, grouped in arms]
    owners: dict[Band, list[Owner]] = {}
    for owner, (_, arm, _) in zip(everyone, arms, strict=True):
        for band in bands_of(arm):
            owners.setdefault(band, []).append(owner)
    topics = list(dict.fromkeys(band.about for band in owners))
    ordered = sorted(owners, key=lambda band: (list(_ROLES).index(band.role), topics.index(band.about)))
    return [row for band in ordered for row in _rows(band, owners[band], everyone)]


def _rows(band: Band, owners: list[Owner], everyone: list[Owner]) -> Iterator[Row]:
    by_groups: dict[tuple[str, ...], list[int]] = {}
    for number in dict.fromkeys(number for number, _ in owners):
        own, every = (tuple(group for n, group in among if n == number) for among in (owners, everyone))
        by_groups.setdefault(() if own == every else own, []).append(number)
    for groups, numbers in by_groups.items():
        yield Row(band, () if set(numbers) == {number for number, _ in everyone} else tuple(numbers), groups)


@cache
def stylesheet() -> str:
    return files(__package__).joinpath("drawing.css").read_text(encoding="utf-8")


def draw(rows: Sequence[Row], tag: Tag = lambda index: f'<span class="tag">Interpretation {index + 1}</span>') -> str:
    """Every text in it is escaped. It needs the `stylesheet`."""
    if not rows:
        return ""
    scale, lines = _Scale(_all_days(row.band for row in rows)), []
    for row in rows:
        tags = "".join([*map(tag, row.readings), *(f'<span class="tag">{escape(g)}</span>' for g in row.groups)])
        rivals = [other.band for other in rows if _are_rivals(row, other)]
        lines.append(f'<div class="row{" differs" * bool(row.readings)}">{_lines(row.band, scale, tags, rivals)}</div>')
    differ = " Shaded rows differ between the interpretations." * any(row.readings for row in rows)
    return (
        '<figure class="clues-design" aria-label="Design diagram"><div class="line axis"><div></div>'
        "<div><span>← before</span><b>Index, day 0</b><span>after →</span></div></div>"
        f"{''.join(lines)}<figcaption>Not to scale. A pointed end is open, and a faded one differs from patient to "
        f"patient.{differ}</figcaption></figure>"
    )


def _are_rivals(row: Row, other: Row) -> bool:
    alike = (row.band.about, row.band.role, row.groups) == (other.band.about, other.band.role, other.groups)
    return alike and bool(row.readings and other.readings) and set(row.readings).isdisjoint(other.readings)


def _all_days(bands: Iterable[Band]) -> Iterator[Days]:
    for band in bands:
        yield from [band.days] if band.days else ()
        yield from _all_days(band.parts)


class _Scale:
    """Days keep their order, not their distance, so that 7 days and 10 years can both be read."""

    def __init__(self, spans: Iterable[Days]) -> None:
        edges = {edge for days in spans for edge in self._edges(days) if edge is not None}
        self._at: dict[int, float] = {0: 50 - _DAY_0, 1: 50 + _DAY_0}
        for sign, side in ((-1, [e for e in edges if e < 0]), (1, [e for e in edges if e > 1])):
            for rank, edge in enumerate(sorted(side, key=abs), 1):
                self._at[edge] = 50 + sign * (_DAY_0 + 44 * rank / (len(side) + 0.6))

    @staticmethod
    def _edges(days: Days) -> tuple[int | None, int | None]:
        """A day reaches from its own number to the next."""
        return days.first, None if days.last is None else days.last + 1

    def __call__(self, days: Days) -> tuple[float, float]:
        first, last = self._edges(days)
        left = 0 if first is None else self._at[first]
        return left, self._at[last] if last is not None else min(max(left, 45) + 24, 100) if days.loose else 100


def _marked(text: str, others: Sequence[str]) -> str:
    """HTML of the text, with the words highlighted that any of the others lacks."""
    words = text.split()
    shared = set(range(len(words)))
    for other in others:
        blocks = SequenceMatcher(None, words, other.split(), autojunk=False).get_matching_blocks()
        shared &= {at for block in blocks for at in range(block.a, block.a + block.size)}
    runs = groupby(range(len(words)), shared.__contains__)
    return " ".join(
        ("{}" if same else "<mark>{}</mark>").format(escape(" ".join(words[at] for at in run))) for same, run in runs
    )


def _lines(band: Band, scale: _Scale, tags: str, rivals: Sequence[Band], depth: int = 0) -> str:
    name = band.name.removeprefix("Excluded: ") if band.role == "excluded" else band.name
    title = ": ".join(filter(None, (_ROLES[band.role], name)))
    words = f"{tags}<b>{escape(title)}</b> {_marked(band.what, [rival.what for rival in rivals])}"
    if ends := "; ".join(_marked(end, ["" for rival in rivals if end not in rival.ends]) for end in band.ends):
        words += f"<small>Ends at{' the first of:' * (len(band.ends) > 1)} {ends}</small>"
    track = "" if band.parts or band.role in ("measure", "index") else '<span class="off">not tied to the index</span>'
    if days := band.days:
        left, right = scale(days)
        marks = {"open-left": days.first is None, "late": days.late, "loose": days.loose}
        marks["open-right"] = days.last is None and not days.loose
        shape = " ".join(name for name, applies in marks.items() if applies)
        # The words start where the bar does, or end where it ends, on the side that has more room.
        place = f"padding-left:{left:.1f}%" if left + right <= 101 or left < 60 else "text-align:right"
        place += f";padding-right:{100 - right:.1f}%" * (place == "text-align:right")
        when = _marked(days.words, ["" for rival in rivals if rival.days != days])
        track = (
            f'<span class="when" style="{place}">{when}</span>'
            f'<i class="{band.role} {shape}" style="margin-left:{left:.1f}%;width:{right - left:.1f}%"></i>'
        )
    line = f'<div class="line"><div style="padding-left:{min(depth, 6)}rem">{words}</div><div>{track}</div></div>'
    return line + "".join(_lines(part, scale, "", (), depth + 1) for part in band.parts)
