"""The one rule for small cells. The store keeps true values; every result that leaves the Workbench passes here."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache, partial

from clues_core.records import Cell, DataVersion, Failure, Interpretation, Run, Sample, Table
from clues_core.records.results import steady
from clues_core.review.masking.inference import is_exposed, is_small, number
from clues_core.review.masking.protection import protected
from clues_core.review.masking.sheet import WITHHELD, Sheet
from clues_core.review.masking.sums import Count, blocks_of, sums_of, values_of
from clues_core.review.said_counts import masked_decision, masked_notices

__all__ = [
    "WITHHELD", "Beside", "disclose", "has_masks", "is_small", "masked_count", "masked_data", "masked_like",
    "masked_sample", "masked_table",
]  # fmt: skip

_MASK = re.compile(rf"[<>]\d+|{WITHHELD}")
_MOST_GROUPS = 4  # rows, each of which may be the end of an attrition
_MOST_SUBTOTALS = 50  # of a breakdown; beyond that, other counts would equal one of them by chance

# For failures that were saved without what they are about.
_ABOUT_THE_TEXT = re.compile(r"(Binder|Parser|Catalog|Syntax) Error: ")
_ERROR_CLASS = re.compile(r"(Conversion|Out of Range|Out of Memory|Invalid Input|Not implemented) Error(?=: )")
_CAUSES = {
    "Conversion Error": "A value could not be converted to the type that the query needs.",
    "Out of Range Error": "A number or date went out of range.",
    "Out of Memory Error": "The query ran out of memory.",
    "Invalid Input Error": "A function got a value that it does not accept, or a scalar subquery gave several rows.",
}


def disclose(run: Run, min_cell: int, *, patient_rows: bool = False) -> Run:
    """The run as anybody may see it, with all its results masked together. A `min_cell` of 0 or 1 hides nothing."""
    tables = _results_of(run)
    shown = dict(zip(tables, _of_a_run(tuple(tables), _sizes(run), min_cell, patient_rows), strict=True))
    # What a model was shown, and said, was masked by the rule of its day, and one result at a time.
    lax = run.model is not None and run.model.min_cell < min_cell
    if run.model and run.model.sent_results and not lax:
        lax = any(masked_table(t, min_cell, patient_rows=patient_rows).rows != shown[t].rows for t in tables)
    if run.model and lax:
        calls = (c.replace(messages=(), reply=WITHHELD) if c.holds_results else c for c in run.model.calls)
        run = run.replace(model=run.model.replace(calls=tuple(calls)))

    beside = cache(partial(Beside.run, run, min_cell))

    def tells(count: int) -> bool:
        return beside()(Table(columns=("patients",), rows=((count,),), kinds=("count",))).rows != ((count,),)

    def masked(sample: Sample) -> Sample:
        if sample.result and (seen := shown[sample.result]) != sample.result:
            sample = sample.replace(result=seen)
        sample = sample.replace(sentence="") if lax else sample
        return sample if patient_rows or min_cell <= 1 else _without_quotes(sample)

    def disclosed(reading: Interpretation) -> Interpretation:
        opinion = reading.opinion and reading.opinion.replace(sample=masked(reading.opinion.sample))
        decisions = tuple(masked_decision(decision, min_cell, tells) for decision in reading.decisions)
        reading = reading.replace(decisions=decisions, notices=masked_notices(reading.notices, min_cell, tells))
        return reading.replace(samples=tuple(map(masked, reading.samples)), opinion=opinion)

    run = run.replace(notices=masked_notices(run.notices, min_cell, tells))
    return run.replace(interpretations=tuple(map(disclosed, run.interpretations)), data=masked_data(run.data, min_cell))


def _results_of(run: Run) -> list[Table]:
    opinions = (reading.opinion.sample for reading in run.interpretations if reading.opinion)
    return list(dict.fromkeys(sample.result for sample in (*run.samples.values(), *opinions) if sample.result))


def masked_sample(sample: Sample, min_cell: int, *, patient_rows: bool = False) -> Sample:
    if sample.result:
        sample = sample.replace(result=masked_table(sample.result, min_cell, patient_rows=patient_rows))
    return sample if patient_rows or min_cell <= 1 else _without_quotes(sample)


def masked_table(table: Table, min_cell: int, *, patient_rows: bool = False) -> Table:
    """Masks counts from 1 to under `min_cell` and the cells that give one away, and hides what is about one patient."""
    return _together((table,), (), min_cell, patient_rows)[0]


def masked_like(table: Table, shown: Table) -> Table:
    """The table with the masks of `shown`, in each row that could be one of its rows."""
    if shown.withheld:
        return _withheld(table)
    if table.columns != shown.columns:
        return table
    rows, whole = list(table.rows), {_rounded(row, ()) for row in shown.rows}
    free = [r for r, row in enumerate(rows) if _rounded(row, ()) not in whole]
    by_masks: dict[tuple[int, ...], list[tuple[Cell, ...]]] = {}
    for row in shown.rows:
        by_masks.setdefault(tuple(c for c in range(len(row)) if _is_mask(shown, row, c)), []).append(row)
    for masks in sorted(filter(None, by_masks), key=len):
        alike: dict[tuple[Cell, ...], list[int]] = {}
        for r in free:
            alike.setdefault(_rounded(rows[r], masks), []).append(r)
        for row in sorted(by_masks[masks], key=lambda row: row.count(WITHHELD)):
            fitting = alike.get(_rounded(row, masks), [])
            if (found := next((r for r in fitting if all(_fits(rows[r][c], row[c]) for c in masks)), None)) is not None:
                rows[found] = row
                fitting.remove(found)
        free = [r for fitting in alike.values() for r in fitting]
    return table.replace(rows=tuple(rows))


def has_masks(table: Table) -> bool:
    return any(_is_mask(table, row, c) for row in table.rows for c in range(len(row)))


def masked_count(count: Cell, min_cell: int) -> Cell:
    return f"<{min_cell}" if is_small(count, min_cell) else count


def masked_data(data: DataVersion, min_cell: int) -> DataVersion:
    return data.replace(sizes=tuple((table, masked_count(size, min_cell)) for table, size in data.sizes))


class Beside:
    """Masks further figures, such as attrition, so that they give away nothing that these true results hide."""

    def __init__(self, tables: Iterable[Table], min_cell: int, sizes: Iterable[float] = ()) -> None:
        self._min, self._sizes = min_cell, set(sizes)
        sheets = [Sheet(table, min_cell) for table in dict.fromkeys(tables) if not table.patient_level]
        values, hidden = values_of(sheets), _hidden(sheets, self._sizes, min_cell)
        self._own = {sheet.table.rows: (sheet, _places(hidden, s)) for s, sheet in enumerate(sheets)}
        self._shown: set[float] = set()  # totals that the reader has
        self._telling = {values[count] for count in hidden if count in values}
        for s, sheet in enumerate(sheets):
            for blocks in blocks_of(s, sheet, values):
                for block in blocks if len(blocks) <= _MOST_SUBTOTALS else ():
                    if is_exposed([values[count] for count in block if count in hidden], min_cell):
                        self._telling.add(sum(values[count] for count in block))
            for c, counts in sheet.counts.items():
                if c < len(sheet.table.columns):
                    seen = [n or 0 for r, n in enumerate(counts) if (s, r, c) not in hidden]
                    self._shown.update([sum(seen), *(seen if len(counts) <= _MOST_GROUPS else ())])
        self._shown.discard(0)
        self._telling -= self._sizes

    @classmethod
    def run(cls, run: Run, min_cell: int) -> "Beside":
        return cls(_results_of(run), min_cell, _sizes(run))

    def __call__(self, table: Table) -> Table:
        return self._masked(table, ())

    def in_series(self, table: Table) -> Table:
        """For one of several counts of the same patients, with a rule more or less. No two may be a few apart."""
        count = number(table.rows[0][0]) if len(table.rows) == 1 and table.kinds[0] == "count" else None
        known = not count or count in self._shown or count in self._sizes
        near = not known and any(is_small((count or 0) - other, self._min) for other in self._shown)
        masked = self._masked(table, [0] * near)
        if count and masked.rows:
            (self._shown if masked.rows[0][0] == count else self._telling).add(count)
        return masked

    def _masked(self, table: Table, columns: Iterable[int]) -> Table:
        if self._min <= 1 or table.patient_level:
            return masked_table(table, self._min)
        sheet = Sheet(table, self._min)
        own, places = self._own.get(table.rows, (None, set()))
        if own and own.table.columns == table.columns:
            return own.masked(places)
        telling = {count for count, value in values_of([sheet]).items() if value in self._telling}
        hidden = _hidden([sheet], self._shown | self._sizes, self._min, telling | {(0, 0, c) for c in columns})
        return sheet.masked(_places(hidden, 0))


def _sizes(run: Run) -> tuple[int, ...]:
    return tuple(size for _, size in run.data.sizes if isinstance(size, int))


def _together(tables: Sequence[Table], totals: Iterable[float], min_cell: int, patient_rows: bool) -> list[Table]:
    if min_cell <= 1:
        return list(tables)
    sheets = [Sheet(table, min_cell, patient_rows=patient_rows) for table in tables if not table.patient_level]
    hidden = _hidden(sheets, totals, min_cell)
    masked = (sheet.masked(_places(hidden, s)) for s, sheet in enumerate(sheets))
    return [
        next(masked) if not table.patient_level else table if patient_rows else _withheld(table) for table in tables
    ]


_of_a_run = lru_cache(8)(_together)  # a page reads its run many times


def _places(hidden: Iterable[Count], sheet: int) -> set[tuple[int, int]]:
    return {(r, c) for s, r, c in hidden if s == sheet}


def _withheld(table: Table) -> Table:
    return table.replace(rows=(), withheld=True, truncated=False)


def _hidden(sheets: Sequence[Sheet], totals: Iterable[float], min_cell: int, more: Iterable[Count] = ()) -> set[Count]:
    """`totals` are counts that the reader has from elsewhere."""
    secret = {(s, r, c) for s, sheet in enumerate(sheets) for r, c in sheet.secret}.union(more)
    if not secret:
        return secret
    values = values_of(sheets)
    sums = sums_of(sheets, values)
    known = {*totals, *(total for sheet in sheets for total in sheet.totals_told())}
    public: set[Count] = set()
    for s, sheet in enumerate(sheets):
        for block in (blocks[0] for blocks in blocks_of(s, sheet, values) if len(blocks) == 1 and len(blocks[0]) > 1):
            if (total := sum(values[count] for count in block)) in known:
                public.add(name := (-1, 0, len(public)))
                values[name] = total
                sums.append((name, tuple(block)))
    return protected(secret, sums, values, public, min_cell)


def _is_mask(table: Table, row: Sequence[Cell], column: int) -> bool:
    """A label such as "<18" is none."""
    cell, is_label = row[column], table.kinds[column : column + 1] == ("label",)
    return isinstance(cell, str) and (cell == WITHHELD if is_label else bool(_MASK.fullmatch(cell)))


def _rounded(row: Sequence[Cell], masks: Sequence[int]) -> tuple[Cell, ...]:
    return steady([cell for c, cell in enumerate(row) if c not in masks])


def _fits(cell: Cell, mask: Cell) -> bool:
    value, text = number(cell), str(mask)
    if value is None or mask == WITHHELD:
        return cell is not None
    return is_small(value, int(text[1:])) if text[0] == "<" else value > int(text[1:])


def _without_quotes(sample: Sample) -> Sample:
    attempts = tuple(tried.replace(failure=_failure(tried.failure)) for tried in sample.attempts)
    return sample.replace(failure=_failure(sample.failure), attempts=attempts)


def _failure(failure: Failure | None) -> Failure | None:
    """An error can hold any cell, quoted or not, so none of its own words are kept."""
    if failure is None or failure.kind != "failed" or failure.about in ("text", "limit"):
        return failure
    if failure.about is None and _ABOUT_THE_TEXT.match(failure.message):
        return failure
    known = _ERROR_CLASS.match(failure.message)
    cause = f"{known[0]}: {_CAUSES.get(known[0], '')}".strip() if known else "The database stopped the query."
    return failure.replace(message=f"{cause} Its message may quote a patient's data; CLUES_PATIENT_ROWS=true shows it.")
