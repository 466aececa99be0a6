"""How alike two query results are. Where it cannot be told, they are not called the same."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import pairwise, permutations

from clues_core.records import Cell, Table

SAME = 1.0
UNSEEN = 0.8  # the rows that were fetched agree, and the rest is unknown
NEAR = 0.3  # not the same, but no number is more than MATERIAL away
APART = 0.1  # the same values in another ranking, or with the answer itself left out
MATERIAL = 0.05

_NOISE = 1e-6  # single against double precision
_MAX_TRIES = 500  # ways to pair look-alike columns
_TOTAL_WORDS = ("total", "denom", "population", "overall", "eligible", "at_risk")
_RATE_WORDS = frozenset({"rate", "incidence", "per"})

Value = int | float | str | None


class _Column:
    def __init__(self, table: Table, index: int) -> None:
        self.index = index
        self.name = table.columns[index].lower()
        self.kind = table.kinds[index] if len(table.kinds) == len(table.columns) else None
        self.values = [_value(row[index]) for row in table.rows]
        self.numbers = [value for value in self.values if isinstance(value, int | float)]
        self.measure = self.kind in ("count", "ratio", "number") or (self.kind is None and bool(self.numbers))
        integers = all(isinstance(number, int) for number in self.numbers)
        self.exact = self.kind in ("count", "person") or (integers and self.kind in (None, "label"))

    @cached_property
    def ascending(self) -> list[Value]:
        return sorted(self.values, key=_order)

    @cached_property
    def decimals(self) -> int:
        """The places that the column may have been rounded to."""
        fractions = {number for number in self.numbers if number % 1}
        return max((-int(Decimal(f"{number:.13g}").as_tuple().exponent) for number in fractions), default=0)

    @cached_property
    def fractional(self) -> bool:
        return all(abs(number) <= 1 for number in self.numbers)


@dataclass(frozen=True)
class _Link:
    """A column of each table, read as the same thing."""

    left: _Column
    right: _Column
    scales: tuple[int, int] = (1, 1)  # 100 turns a fraction into a percentage

    @cached_property
    def places(self) -> int | None:
        """The decimals of the coarser column, or None where rounding is no excuse."""
        sides = list(zip((self.left, self.right), self.scales, strict=True))
        if any(column.exact for column, _ in sides) or not (self.left.measure or self.right.measure):
            return None
        return min(max(column.decimals - 2 * (scale > 1), 0) for column, scale in sides)

    def likeness(self, left: Sequence[Value], right: Sequence[Value]) -> float:
        lowest = SAME
        if self.scales != (1, 1) or left != right:
            for a, b in zip(left, right, strict=True):
                lowest = min(lowest, self._cells(a, b))
                if not lowest:
                    break
        return lowest

    def sort_keys(self, side: int) -> list[tuple[int, int | float | str]]:
        values = (self.left, self.right)[side].values
        if self.places is not None:
            scale, places = self.scales[side], min(self.places, 6)
            values = [round(v * scale, places) if isinstance(v, int | float) else v for v in values]
        return [_order(value) for value in values]

    def _cells(self, a: Value, b: Value) -> float:
        if not isinstance(a, int | float) or not isinstance(b, int | float):
            return SAME if a == b else 0.0
        a, b = a * self.scales[0], b * self.scales[1]
        if a == b:
            return SAME
        small, large = sorted((abs(a), abs(b)))
        gap = abs(a - b)
        if gap > MATERIAL * small:
            return 0.0
        if (a % 1 or b % 1) and gap <= min(_NOISE * large, 1e-3):
            return SAME
        if self.places is not None:
            unit = 10.0**-self.places
            # A lone digit, such as 0.5, is as likely to be exact as rounded.
            if gap <= unit / 2 * (1 + _NOISE) and (large >= 10 * unit or gap <= 0.01 * small):
                return SAME
        return NEAR if self.left.measure and self.right.measure else 0.0


def result_similarity(a: Table, b: Table, *, rivals: bool = False) -> float:
    """From 0 to 1, and symmetric. One wrong cell is enough to make two tables differ.

    `rivals` answer different readings, so a rate or a mean that only one of them gives is not a mere extra.
    """
    if a is b:
        return SAME
    if len(a.rows) != len(b.rows):
        return 0.0
    ceiling = APART if a.truncated != b.truncated else UNSEEN if a.truncated else SAME
    if not a.rows:
        return ceiling
    # A fixed order of the two makes the search below symmetric.
    a, b = sorted((a, b), key=lambda table: (len(table.columns), table.columns, table.kinds, repr(table.rows)))
    left, right = ([_Column(table, index) for index in range(len(table.columns))] for table in (a, b))
    options = [_links(column, left, right) for column in left]
    best = 0.0
    for links in _pairings([links for links in options if links], [], [_MAX_TRIES]):
        likeness = min(_rows_likeness(links), _coverage(links, left, right, ranked=a.ranked or b.ranked, rivals=rivals))
        if a.ranked and b.ranked and not _same_ranking(links):
            likeness = min(likeness, APART)
        best = max(best, likeness)
        if best == SAME:
            break
    return min(best, ceiling)


def _value(cell: Cell) -> Value:
    if isinstance(cell, float) and cell - cell != 0:
        return str(cell)
    if not isinstance(cell, str):
        return cell
    text = cell.strip().casefold()
    # The year '2020' is 2020, but the codes '007' and '36.10' are not numbers.
    digits = text.removeprefix("-")
    return int(text) if digits.isdecimal() and len(digits) < 40 and str(int(text)) == text else text


def _order(value: Value) -> tuple[int, int | float | str]:
    return (0, 0) if value is None else (2, value) if isinstance(value, str) else (1, value)


def _links(column: _Column, own: list[_Column], others: list[_Column]) -> list[_Link]:
    """The other table's columns that hold this one's values in some order, likeliest first."""
    found = []
    for other in others:
        if {column.kind, other.kind} == {"count", "ratio"} or _crossed(column, other, own, others):
            continue
        links = [_Link(column, other)]
        links += [_Link(column, other, (100, 1))] * _may_be_percent(column, other)
        links += [_Link(column, other, (1, 100))] * _may_be_percent(other, column)
        for link in links:
            if likeness := link.likeness(column.ascending, other.ascending):
                found.append(((-likeness, column.values != other.values, column.name != other.name), link))
    return [link for _, link in sorted(found, key=lambda entry: entry[0])]


def _crossed(left: _Column, right: _Column, lefts: list[_Column], rights: list[_Column]) -> bool:
    """(men 10, women 12) is not (men 12, women 10), although names do not otherwise matter."""
    if left.name == right.name or not (left.measure and right.measure):
        return False
    worded = all(len(name) > 2 and name.replace("_", "").isalpha() for name in (left.name, right.name))
    return (
        worded
        and any(column.measure and column.name == left.name for column in rights)
        and any(column.measure and column.name == right.name for column in lefts)
    )


def _may_be_percent(fraction: _Column, percent: _Column) -> bool:
    kinds = {fraction.kind, percent.kind}
    if "ratio" in kinds:
        return kinds <= {"ratio", "number", None} and fraction.fractional
    return kinds == {None} and fraction.fractional and fraction.decimals > 0


def _pairings(options: list[list[_Link]], chosen: list[_Link], tries: list[int]) -> Iterator[list[_Link]]:
    """Ways to give each column a partner of its own."""
    while len(chosen) < len(options):
        taken = {link.right for link in chosen}
        free = [link for link in options[len(chosen)] if link.right not in taken]
        if len(free) != 1:
            for link in free:
                tries[0] -= 1
                if tries[0] >= 0 and _rows_likeness([*chosen, link]):
                    yield from _pairings(options, [*chosen, link], tries)
            return
        chosen = [*chosen, free[0]]
    if chosen:
        yield chosen


def _rows_likeness(links: list[_Link]) -> float:
    """Whether the values also sit together in the same rows."""
    if all(link.scales == (1, 1) and link.left.values == link.right.values for link in links):
        return SAME
    links = sorted(links, key=lambda link: (link.left.measure, link.places is not None))
    orders = []
    for side in (0, 1):
        rounded = [link.sort_keys(side) for link in links]
        precise = [map(_order, (link.left, link.right)[side].values) for link in links if link.places is not None]
        keys = list(zip(*rounded, *precise, strict=True))
        orders.append(sorted(range(len(keys)), key=keys.__getitem__))
    return min(
        link.likeness([link.left.values[row] for row in orders[0]], [link.right.values[row] for row in orders[1]])
        for link in links
    )


def _coverage(links: list[_Link], left: list[_Column], right: list[_Column], *, ranked: bool, rivals: bool) -> float:
    """Whether the columns without a partner are extras, or the answer itself."""
    shared = ([link.left for link in links], [link.right for link in links])
    spare = [
        [column for column in side if column not in used] for side, used in zip((left, right), shared, strict=True)
    ]
    if {column.measure for column in spare[0]} & {column.measure for column in spare[1]}:
        return 0.0
    for used, extras in zip(shared, spare, strict=True):
        measures = [column for column in used if column.measure]
        figures = [column for column in extras if column.measure]
        if figures and not measures:
            # "Which drug is the most common?" is answered by the name alone; "how many by sex?" is not.
            picks = ranked or len(used[0].values) == 1 or any(column.kind == "person" for column in used)
            if all(spare) or not picks:
                return APART
        elif figures and all(_is_denominator(c, figures) or _outgrows_answer(c, measures, figures) for c in measures):
            return APART
        if measures and any(_is_computed_answer(figure, measures, rivals=rivals) for figure in figures):
            return APART
    return SAME


def _is_computed_answer(figure: _Column, counts: list[_Column], *, rivals: bool) -> bool:
    """A rate is not its own numerator, nor a mean its number of patients. A share after a count only supports it."""
    leads = all(figure.index < count.index for count in counts)
    computed = figure.kind == "ratio" or figure.decimals > 0 or (figure.kind == "number" and leads)
    main = rivals or leads or not _RATE_WORDS.isdisjoint(figure.name.split("_"))
    return computed and main and all(count.exact for count in counts)


def _outgrows_answer(column: _Column, measures: list[_Column], extras: list[_Column]) -> bool:
    """The first figure is the answer. A larger count after it is what it was counted among, whatever its name."""
    answer = min([*measures, *extras], key=lambda figure: figure.index)
    if answer in measures or column.kind == "ratio" or column.decimals or answer.decimals:
        return False
    pairs = [(a or 0, b) for a, b in zip(answer.values, column.values, strict=True)]
    numbers = [(a, b) for a, b in pairs if isinstance(a, int | float) and isinstance(b, int | float)]
    return all(a <= b for a, b in numbers) and any(a < b for a, b in numbers)


def _is_denominator(column: _Column, extras: list[_Column]) -> bool:
    if column.kind == "ratio" or column.decimals:
        return False
    size = len(column.values)
    if size > 1 and len(set(column.values)) == 1 and any(len(set(extra.values)) > 1 for extra in extras):
        return True
    complete = [extra for extra in extras if len(extra.numbers) == len(column.numbers) == size]
    if any(word in column.name for word in _TOTAL_WORDS):
        if any(extra.kind == "ratio" for extra in extras):
            return True
        if any(extra.exact and all(map(_at_most, extra.numbers, column.numbers)) for extra in complete):
            return True
    return any(
        all(
            not whole or abs(scale * part / whole - share) <= 0.51 * 10.0 ** -min(ratio.decimals, 6)
            for part, whole, share in zip(parts.numbers, column.numbers, ratio.numbers, strict=True)
        )
        for parts, ratio in permutations(complete, 2)
        if not ratio.exact and parts.values != column.values
        for scale in (1, 100, 1_000, 100_000)
    )


def _at_most(a: float, b: float) -> bool:
    return a <= b


def _same_ranking(links: list[_Link]) -> bool:
    """Rows that tie on the figure they are ranked by may come in any order."""
    in_step = [link for link in links if link.likeness(link.left.values, link.right.values)]
    measures = [link for link in links if link.left.measure]
    if len(in_step) == len(links) or (measures and all(link in in_step for link in measures)):
        return True
    steps = ({a < b for a, b in pairwise(link.left.numbers) if a != b} for link in in_step if link.left.measure)
    return any(len(directions) == 1 for directions in steps)
