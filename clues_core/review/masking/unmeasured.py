"""The figures to mask in a result whose counts were not measured: the planner's, or an older one."""

from collections.abc import Iterator, Sequence

from clues_core.records import Cell, Table
from clues_core.review.masking import inference
from clues_core.review.masking.inference import Column, is_small

Place = tuple[int, int]
_MOST_COMPARED = 200


class Unmeasured:
    def __init__(self, table: Table, values: Sequence[Column], min_cell: int) -> None:
        self._table, self._values, self._min = table, values, min_cell
        self._counts, self._ratios, self._labels = (self._of(kind) for kind in ("count", "ratio", "label"))
        self._figures = self._of("ratio", "number")
        self._rows = range(len(table.rows))

    def masked(self, known: set[Place]) -> set[Place]:
        """With those that are known already."""
        found = known | set(self._few_behind())
        found |= set(self._curve(found))
        found |= set(self._lone_share(found))
        return found | set(self._changes(found))

    def _of(self, *kinds: str) -> list[int]:
        return [c for c, kind in enumerate(self._table.kinds) if kind in kinds]

    def _few_behind(self) -> Iterator[Place]:
        for c, values in enumerate(self._values):
            scale = 100 if c in self._ratios and any(value and value > 1 for value in values) else 1
            for r in self._rows:
                count = self._table.support[r][c] if self._table.support else None
                if is_small(count, self._min) or (count is None and c in self._figures and self._suspect(r, c, scale)):
                    yield r, c

    def _suspect(self, row: int, column: int, scale: int) -> bool:
        figure, is_ratio = self._values[column][row], column in self._ratios
        if not figure or len(self._counts) > 1 or self._table.curve:
            return False
        if not self._counts:
            return is_ratio and inference.may_be_small_fraction(figure, self._min)
        count = self._values[self._counts[0]][row] or 0
        return inference.implies_small_count(figure / scale, count, self._min, is_share=is_ratio)

    def _curve(self, known: set[Place]) -> Iterator[Place]:
        """Survival beside the number at risk, where it rests on a few patients or has fallen by a few events."""
        is_older = self._table.kinds[len(self._labels) :] == ("ratio", "count") and not self._table.support
        if not (self._ratios and len(self._counts) == 1 and (self._table.curve or is_older)):
            return
        shares, at_risk = self._values[self._ratios[0]], self._values[self._counts[0]]
        top = 100 if any(share and share > 1 for share in shares) else 1
        timed = bool(self._labels and self._rows) and self._table.rows[0][self._labels[-1]] == 0
        shown: dict[tuple[Cell, ...], tuple[float, float]] = {}
        for r, row in enumerate(self._table.rows):
            group = tuple(row[label] for label in self._labels[:-1]) if timed else (r,)
            before, were_left = shown.get(group, (top, 0))
            share, left = shares[r] or 0, at_risk[r] or 0
            if not (left or were_left):  # nothing tells how many there were
                yield from ((r, c) for c in self._figures)
            elif any(inference.few_events(earlier, share, left, self._min) for earlier in (top, before)):
                yield from ((r, c) for c in self._ratios)
            elif (r, self._ratios[0]) not in known:
                shown[group] = share, left

    def _lone_share(self, known: set[Place]) -> Iterator[Place]:
        """Of shares that add up to one, a lone masked one is what is left over."""
        for c in (c for c in self._ratios if not self._counts and inference.is_shares(self._values[c])):
            shown = [r for r in self._rows if self._values[c][r] and (r, c) not in known]
            if shown and sum((r, c) in known for r in self._rows) == 1:
                yield min(shown, key=lambda r: self._values[c][r] or 0), c

    def _changes(self, known: set[Place]) -> Iterator[Place]:
        """A change from a masked value, beside the value that it led to."""
        for source in (*self._counts, *self._figures):
            values = self._values[source]
            hidden = list({old for r, old in enumerate(values) if old and (r, source) in known})[:_MOST_COMPARED]
            for c in (c for c in self._ratios if hidden and c != source):
                for r, (change, value) in enumerate(zip(self._values[c], values, strict=True)):
                    if change and value is not None and inference.is_change_from(change, value, hidden):
                        yield r, c
