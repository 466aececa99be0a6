"""Finds the counts of a run that add up to others: subtotals, totals, running totals and the same count twice."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, permutations

from clues_core.review.sheet import Sheet

Count = tuple[int, int, int]  # a sheet, a row and a column
Sum = tuple[Count, tuple[Count, ...]]  # a total and its parts

_MOST_TERMS = 12  # of which every subset is tried; of more, only neighbours
_MOST_STACKED = 100  # rows of which every run of neighbours is tried
_MOST_ALIKE = 3


def values_of(sheets: Sequence[Sheet]) -> dict[Count, float]:
    """Zeros are left out, since they are never masked and add nothing."""
    return {
        (s, r, c): value
        for s, sheet in enumerate(sheets)
        for c, values in sheet.counts.items()
        for r, value in enumerate(values)
        if value and (c not in sheet.steps or (r, c) in sheet.small)
    }


def sums_of(sheets: Sequence[Sheet], values: dict[Count, float]) -> list[Sum]:
    found = list(_across(sheets, values))
    for s, sheet in enumerate(sheets):
        rows = range(len(sheet.table.rows))
        found += _in_rows([[(s, r, c) for c in sheet.counts if c not in sheet.steps] for r in rows], values)
        found += _running(s, sheet)
        found += _subtotals(s, sheet, values) if sheet.stacked else ()
    single = [count for count in values if len(sheets[count[0]].table.rows) == 1]
    found += _in_rows([single], values) if len(single) <= _MOST_TERMS else ()
    kept = ((total, tuple(part for part in parts if part in values)) for total, parts in found if total in values)
    return [
        (total, parts)
        for total, parts in dict.fromkeys(kept)
        if total not in parts and sum(map(values.__getitem__, parts)) == values[total]
    ]


def blocks_of(s: int, sheet: Sheet, values: dict[Count, float]) -> Iterator[list[list[Count]]]:
    """The ways in which a reader could add up a sheet, each as the blocks that it gives."""
    columns = [c for c in sheet.counts if c not in sheet.steps]
    ways = [[[(s, r, c) for r in rows] for rows in grouping] for c in columns for grouping in sheet.groupings]
    if len(columns) > 1:
        ways += [[[(s, r, c) for r in rows for c in columns] for rows in sheet.groupings[at]] for at in (0, -1)]
    for way in ways:
        yield list(filter(None, ([count for count in block if count in values] for block in way)))


def _across(sheets: Sequence[Sheet], values: dict[Count, float]) -> Iterator[Sum]:
    """A column that holds the sum of every block is taken for their totals, however its rows are labelled."""
    columns: dict[tuple[int, int], dict[float, list[Count]]] = defaultdict(lambda: defaultdict(list))
    for count, value in values.items():
        columns[count[0], count[2]][value].append(count)
    for s, sheet in enumerate(sheets):
        for blocks in filter(None, blocks_of(s, sheet, values)):
            totals = [sum(values[count] for count in block) for block in blocks]
            for (t, c), holding in columns.items():
                if (t, c) == (s, blocks[0][0][2]) or not all(total in holding for total in totals):
                    continue
                for block, total in zip(blocks, totals, strict=True):
                    if beside := [n for _, r, _ in block if values.get(n := (t, r, c)) == total and t == s]:
                        yield from ((other, (beside[0],)) for other in beside[1:])
                    near = beside[:1] or _nearest(holding[total], block[0], sheets)
                    yield from ((count, tuple(block)) for count in near)


def _nearest(alike: list[Count], to: Count, sheets: Sequence[Sheet]) -> list[Count]:
    if len(alike) == 1:
        return alike
    own = set(sheets[to[0]].table.rows[to[1]])

    def distance(count: Count) -> tuple[int, int]:
        if count[0] == to[0]:
            return 0, abs(count[1] - to[1])
        return -len(own.intersection(sheets[count[0]].table.rows[count[1]])), 0

    distances = list(map(distance, alike))
    least = min(distances)
    return [count for count, far in zip(alike, distances, strict=True) if far == least][:_MOST_ALIKE]


def _in_rows(rows: list[list[Count]], values: dict[Count, float]) -> Iterator[Sum]:
    """Columns that add up to another in every row."""
    width = len(rows[0]) if rows else 0
    columns = [[values.get(row[c], 0) for row in rows] for c in range(width)]
    totals = [sum(column) for column in columns]
    used = [c for c in range(width) if totals[c]]
    if len(used) <= _MOST_TERMS:
        subsets = [parts for size in range(2, len(used)) for parts in combinations(used, size)]
    else:
        subsets = [tuple(used[a : b + 1]) for a, b in combinations(range(len(used)), 2)]
    for parts in subsets:
        whole = sum(totals[c] for c in parts)
        for total in (c for c in used if totals[c] == whole):
            if all(sum(columns[c][r] for c in parts) == columns[total][r] for r in range(len(rows))):
                yield from ((row[total], tuple(row[c] for c in parts)) for row in rows)


def _running(s: int, sheet: Sheet) -> Iterator[Sum]:
    """Each running total is another one plus the counts of its row, or of the rows that tie with it."""
    for step, running in permutations(sheet.counts, 2):
        steps, totals = sheet.counts[step], sheet.counts[running]
        rows_with: dict[float, list[int]] = defaultdict(list)
        for r, total in enumerate(totals):
            rows_with[total or 0] += [r] if steps[r] else []
        tied = {total: sum(steps[r] or 0 for r in rows) for total, rows in rows_with.items()}
        found: list[Sum] = []
        for r in (r for r in range(len(totals)) if steps[r]):
            total = totals[r] or 0
            for rows, added in (([r], steps[r] or 0), (rows_with[total], tied[total])):
                if before := rows_with.get(total - added):
                    previous = min(before, key=lambda other: abs(other - r))
                    found.append(((s, r, running), ((s, previous, running), *((s, n, step) for n in rows))))
                elif total == added and len(rows) == 1:
                    found.append(((s, r, running), ((s, r, step),)))
                else:
                    continue
                break
        # A filter may have cut off the first rows.
        if step in sheet.steps or len(found) >= max(2, 0.75 * sum(map(bool, steps))):
            yield from found


def _subtotals(s: int, sheet: Sheet, values: dict[Count, float]) -> Iterator[Sum]:
    """Rows that are the sum of other rows."""
    for c in sheet.counts:
        column = [(s, r, c) for r in range(len(sheet.table.rows)) if (s, r, c) in values]
        if sheet.table.provenance or len(column) <= _MOST_STACKED:
            for rows in (rows for grouping in sheet.groupings for rows in grouping if len(rows) > 1):
                block = [(s, r, c) for r in rows if (s, r, c) in values]
                if block and 2 * values[top := max(block, key=values.__getitem__)] == sum(
                    map(values.__getitem__, block)
                ):
                    yield top, tuple(count for count in block if count != top)
        if sheet.table.provenance and len(column) <= _MOST_STACKED:
            # Several breakdowns of one total, one below the other.
            top = max(column, key=values.__getitem__, default=None)
            runs = [column[a : b + 1] for a, b in combinations(range(len(column)), 2)]
            runs += [[(s, r, c) for r in rows] for grouping in sheet.groupings for rows in grouping]
            yield from ((top, tuple(run)) for run in runs if top)
