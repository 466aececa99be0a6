"""Finds the counts of a run that add up to others: subtotals, totals, running totals and the same count twice."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from clues_core.records import Cell
from clues_core.review.masking.sheet import Sheet

Count = tuple[int, int, int]  # a sheet, a row and a column
Sum = tuple[Count, tuple[Count, ...]]  # a total and its parts

_MOST_TERMS = 12  # of which every subset is tried; of more, only neighbours
_MOST_STACKED = 100  # rows of which every run of neighbours is tried
_MOST_ALIKE = 3
_MOST_NEAR = 10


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
    found = [*_across(sheets, values), *_repeated(sheets, values)]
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
            wanted = Counter(totals)
            for (t, c), holding in columns.items():
                if (t, c) == (s, blocks[0][0][2]) or any(len(holding.get(n, ())) < k for n, k in wanted.items()):
                    continue
                pairs = list(zip(blocks, totals, strict=True))
                if t != s or c in sheet.earlier or blocks[0][0][2] in sheet.earlier:
                    yield from ((n, tuple(b)) for b, total in pairs for n in _nearest(holding[total], b[0], sheets))
                    continue
                # In its own table, a total stands in the rows of its block.
                beside = [[n for _, r, _ in b if values.get(n := (t, r, c)) == total] for b, total in pairs]
                for block, own in zip(blocks, beside, strict=True) if all(beside) else ():
                    yield own[0], tuple(block)
                    yield from ((other, (own[0],)) for other in own[1:])


def _repeated(sheets: Sequence[Sheet], values: dict[Count, float]) -> Iterator[Sum]:
    """The same count under the same labels, in results that differ elsewhere."""
    first: dict[tuple[frozenset[Cell], float], Count] = {}
    for count, value in values.items():
        if (other := first.setdefault((sheets[count[0]].labels[count[1]], value), count))[0] != count[0]:
            yield count, (other,)


def _nearest(alike: list[Count], to: Count, sheets: Sequence[Sheet]) -> list[Count]:
    """Of the cells that hold a value, those in a nearby row that share the most labels with this one."""
    at = bisect_left(alike, to[1], key=lambda count: count[1])
    near = alike[max(at - _MOST_NEAR, 0) : at + _MOST_NEAR]
    own, theirs = sheets[to[0]].labels[to[1]], sheets[alike[0][0]].labels
    distances = [abs(r - to[1]) if s == to[0] else -len(own & theirs[r]) for s, r, _ in near]
    least = min(distances)
    return [count for count, far in zip(near, distances, strict=True) if far == least][:_MOST_ALIKE]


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
    """Each running total is another one plus the count of its row, or those of the rows that tie with it."""
    for step, running in sheet.running:
        steps, totals = sheet.counts[step], sheet.counts[running]
        rows_with: dict[float, list[int]] = defaultdict(list)
        for r in (r for r, count in enumerate(steps) if count):
            rows_with[totals[r] or 0].append(r)
        for total, tied in list(rows_with.items()):
            for rows in [*([r] for r in tied), *([tied] if len(tied) > 1 else ())]:
                rest, parts = total - sum(steps[r] or 0 for r in rows), [(s, r, step) for r in rows]
                at = bisect_left(before := rows_with.get(rest, []), rows[0])
                if near := before[max(at - 1, 0) : at + 1]:
                    parts.append((s, min(near, key=lambda r: abs(r - rows[0])), running))
                if near or not rest:
                    yield (s, rows[0], running), tuple(parts)
                    yield from (((s, r, running), ((s, rows[0], running),)) for r in rows[1:])


def _subtotals(s: int, sheet: Sheet, values: dict[Count, float]) -> Iterator[Sum]:
    """Rows that are the sum of other rows."""
    for c in sheet.counts:
        runs: list[list[Count]] = []
        for grouping in sheet.groupings:
            blocks = [[(s, r, c) for r in rows if (s, r, c) in values] for rows in grouping if len(rows) > 1]
            ordered = [sorted(block, key=values.__getitem__) for block in blocks if block]
            found = [(top, tuple(rest)) for *rest, top in ordered if values[top] == sum(values[n] for n in rest)]
            # Where the query is not known to have subtotals, a few would be chance.
            yield from found if sheet.table.provenance or len(found) == len(ordered) else ()
            runs += blocks
        column = [(s, r, c) for r in range(len(sheet.table.rows)) if (s, r, c) in values]
        if sheet.table.provenance and 0 < len(column) <= _MOST_STACKED:
            # Several breakdowns of one total, one below the other.
            runs += [column[a : b + 1] for a, b in combinations(range(len(column)), 2)]
            top = max(column, key=values.__getitem__)
            yield from ((top, tuple(run)) for run in runs)
