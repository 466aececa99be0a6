"""One result as the masking sees it: its counts, shown or behind other cells, and what each cell rests on."""

from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import accumulate, combinations, permutations

from clues_core.records import Cell, Table
from clues_core.records.results import Provenance, Role
from clues_core.review.masking import inference
from clues_core.review.masking.inference import is_small
from clues_core.review.masking.unmeasured import Place, Unmeasured
from clues_core.sql.parsing import excerpt

WITHHELD = "masked"

_ROLES: dict[str, Role] = {"count": "count", "ratio": "figure", "number": "figure"}
_MOST_LABELS = 4  # whose every combination may have a subtotal
_REASONS = {
    "unknown": "the query could not be followed back to its tables, so it is not known whom this describes",
    "private": "these are values of single patients",
    "value": "too few patients share these values",
    "unmeasured": "the number of patients behind this could not be measured",
}


class Sheet:
    """A table without provenance is the planner's, or an older one. Its figures rest on all the counts in their row."""

    def __init__(self, table: Table, min_cell: int, *, patient_rows: bool = False) -> None:
        self.table, self._min, self._patient_rows = table, min_cell, patient_rows
        kinds = table.kinds or ("count",) * len(table.columns)  # a column of unknown kind may be a count
        self._known = table.provenance or Provenance(roles=tuple(_ROLES.get(k, "open") for k in kinds), stacked=True)
        self.stacked = self._known.stacked and bool(table.provenance or self._with("open"))
        self._rows = range(len(table.rows))
        self._values = [[inference.number(row[c]) for row in table.rows] for c in range(len(table.columns))]
        # Columns past the last are counts that the table does not show.
        self.counts = {c: self._values[c] for c in self._with("count")}
        self.steps: set[int] = set()
        self.earlier: set[int] = set()
        self._resting = {c: set() if table.provenance else set(self._with("figure")) for c in self.counts}
        growing: list[tuple[int, int]] = []
        for place, behind in enumerate(self._known.behind, start=len(table.columns)):
            if behind.kind == "size":
                continue
            c = next((c for c, values in self.counts.items() if tuple(values) == behind.counts), place)
            self.counts.setdefault(c, list(behind.counts))
            self._resting.setdefault(c, set()).update(() if behind.kind == "step" else [behind.column])
            growing += [(c, behind.column)] * (behind.kind == "step")
            if c == place and behind.kind != "count":
                (self.steps if behind.kind == "step" else self.earlier).add(c)
        # Pairs of a count and its running total.
        self.running = [(n, c) for n, own in growing for c in self.counts if c != n and own in {c, *self._resting[c]}]
        if not table.provenance and len(table.rows) > 1:
            sums = {n: list(accumulate(count or 0 for count in counts)) for n, counts in self.counts.items()}
            self.running = [(n, c) for n, c in permutations(self.counts, 2) if sums[n] == self.counts[c]]
        self.small = {(r, c) for c, values in self.counts.items() for r in self._rows if is_small(values[r], min_cell)}
        self._wholes = dict(self._complements())

    @property
    def secret(self) -> set[Place]:
        """The counts that are small, or a few short of their whole."""
        wholes = {(r, c) for (r, _), c in self._wholes.items() if (self.counts[c][r] or 0) < 2 * self._min}
        return self.small | set(self._wholes) | wholes  # a bound on those would leave so few values that it told which

    @cached_property
    def labels(self) -> list[frozenset[Cell]]:
        return [frozenset(row[c] for c in self._with("open", "category", "value")) for row in self.table.rows]

    @cached_property
    def groupings(self) -> list[list[list[int]]]:
        """The ways to split the rows by their labels, from all in one group to each by itself."""
        labels = self._with("open", "category", "value")
        sizes = range(len(labels) + 1) if len(labels) <= _MOST_LABELS else (0, 1, len(labels) - 1)
        found: list[list[list[int]]] = []
        for chosen in (chosen for size in sizes for chosen in combinations(labels, size)):
            groups: dict[tuple[Cell, ...], list[int]] = {}
            for r, row in enumerate(self.table.rows):
                groups.setdefault(tuple(row[c] for c in chosen), []).append(r)
            found.append(list(groups.values()))
        found.append([[r] for r in self._rows])
        return [grouping for at, grouping in enumerate(found) if grouping not in found[:at]]

    def totals_told(self) -> Iterator[float]:
        """Shares that add up to one tell the total, also where the counts behind them were not measured."""
        ratios = [c for c in self._with("figure") if not self.table.provenance and self.table.kinds[c] == "ratio"]
        if len(self._rows) > 1 and any(inference.is_shares(self._values[c]) for c in ratios):
            yield from (sum(filter(None, values)) for values in self.counts.values())

    def masked(self, hidden: Collection[Place]) -> Table:
        """The table without the hidden counts and whatever rests on them."""
        table = self.table
        masks = {(r, figure): WITHHELD for r, c in hidden for figure in self._resting[c]}
        masks |= {(r, c): self._mask(r, c, hidden) for r, c in hidden if c < len(table.columns)}
        why = dict(self._by_origin())
        masks = dict.fromkeys(why, WITHHELD) | masks
        if not table.provenance:
            masks = dict.fromkeys(Unmeasured(table, self._values, self._min).masked(set(masks)), WITHHELD) | masks
        for r, c in [place for place, mask in masks.items() if mask == WITHHELD and place not in why]:
            if table.kinds[c : c + 1] == ("count",) and is_small(table.rows[r][c], self._min):
                masks[r, c] = f"<{self._min}" if isinstance(self._values[c][r], int) else WITHHELD
        masks = {(r, c): mask for (r, c), mask in masks.items() if table.rows[r][c] is not None}
        named: dict[str, list[str]] = {}
        for c, reason in sorted({(c, reason) for (r, c), reason in why.items() if reason and (r, c) in masks}):
            named.setdefault(reason, []).append(excerpt(table.columns[c], 40))
        if not (masks or table.support or self._known.behind):
            return table
        return table.replace(
            rows=tuple(tuple(masks.get((r, c), v) for c, v in enumerate(row)) for r, row in enumerate(table.rows)),
            reasons=tuple(f"Masked in {', '.join(names)}: {_REASONS[reason]}." for reason, names in named.items()),
            # These are counts too.
            provenance=table.provenance and Provenance(roles=table.provenance.roles),
            support=(),
        )

    def _with(self, *roles: Role) -> list[int]:
        return [c for c, role in enumerate(self._known.roles) if role in roles]

    def _mask(self, row: int, column: int, hidden: Collection[Place]) -> str:
        if (row, column) in self.small:
            return f"<{self._min}"
        whole = self._wholes.get((row, column))
        if whole is None or (row, whole) in hidden or whole >= len(self.table.columns):
            return WITHHELD
        return f">{int(self.counts[whole][row] or 0) - self._min}"

    def _complements(self) -> Iterator[tuple[Place, int]]:
        width = len(self.table.columns)
        counts = {c: values for c, values in self.counts.items() if c not in self.steps | self.earlier}
        for part, whole in inference.parts_and_wholes(counts):
            together = self._resting[part] & self._resting[whole]
            if not (together or max(part, whole) < width) or tuple(sorted((part, whole))) in self._known.apart:
                continue
            for r, (some, every) in enumerate(zip(counts[part], counts[whole], strict=True)):
                if some and every and (r, part) not in self.small and is_small(every - some, self._min):
                    yield (r, part), whole

    def _by_origin(self) -> Iterator[tuple[Place, str]]:
        """The cells that are masked whatever the counts, with a key of the reason where the rule needs telling."""
        known, own = self._known, not self._patient_rows
        for behind in (behind for behind in known.behind if behind.kind == "size"):
            is_key = known.roles[behind.column] == "value"
            for r in (r for r in self._rows if is_small(behind.counts[r], self._min)):
                if not is_key:
                    yield (r, behind.column), ""
                elif own and self.table.rows[r][behind.column] is not None:
                    yield from (((r, c), "value") for c in (behind.column, *self._with("category")))
        unchecked = self._with("figure", "value") if own else self._with("figure")
        yield from (((r, c), "unmeasured") for r in known.unmeasured for c in unchecked)
        for c in self._with("unknown", "private") if own else ():
            yield from (((r, c), known.roles[c]) for r in self._rows)
        for c in () if own else self._with("unknown"):  # it may still be a count
            yield from (((r, c), "unknown") for r in self._rows if is_small(self._values[c][r], self._min))
