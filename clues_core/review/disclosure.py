"""The one rule for small cells. The store keeps true values; every result that leaves the Workbench passes here."""

import re

from clues_core.records import Cell, ColumnKind, DataVersion, Failure, Interpretation, Run, Sample, Table
from clues_core.review import inference

WITHHELD = "masked"
_MASK = re.compile(rf"[<>]\d+|{WITHHELD}")
_FIGURES = ("ratio", "number")
_PERSON_TIME = re.compile(r"(person|patient)[_ -]?(year|month|week|day|time)|(days|years|time)_at_risk", re.IGNORECASE)
_SURVIVAL = re.compile("surviv", re.IGNORECASE)
_PER = re.compile(r"per_?(10+)|percent|pct", re.IGNORECASE)
_TOTAL = re.compile(r"\b(total|all|overall)\b", re.IGNORECASE)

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
    """The run as anybody may see it. A `min_cell` of 0 or 1 hides nothing."""
    # What a model was shown, and said, was masked by the rule of its day.
    lax = run.model is not None and run.model.min_cell < min_cell
    if run.model and lax:
        calls = (c.replace(messages=(), reply=WITHHELD) if c.holds_results else c for c in run.model.calls)
        run = run.replace(model=run.model.replace(calls=tuple(calls)))
    interpretations = tuple(
        _disclosed(interpretation, min_cell, lax, patient_rows) for interpretation in run.interpretations
    )
    return run.replace(interpretations=interpretations, data=masked_data(run.data, min_cell))


def masked_sample(sample: Sample, min_cell: int, *, patient_rows: bool = False) -> Sample:
    if min_cell <= 1:
        return sample
    if sample.result:
        sample = sample.replace(result=masked_table(sample.result, min_cell, patient_rows=patient_rows))
    if patient_rows:
        return sample
    attempts = tuple(tried.replace(failure=_failure(tried.failure)) for tried in sample.attempts)
    return sample.replace(failure=_failure(sample.failure), attempts=attempts)


def masked_table(table: Table, min_cell: int, *, patient_rows: bool = False) -> Table:
    """Masks counts from 1 to under `min_cell` and the cells that give one away, and hides rows about one patient."""
    if min_cell <= 1:
        return table
    if table.patient_level:
        return table if patient_rows else table.replace(rows=(), withheld=True, truncated=False)
    masks = _Masks(table, min_cell).found()
    return table.replace(
        rows=tuple(tuple(masks.get((r, c), cell) for c, cell in enumerate(row)) for r, row in enumerate(table.rows)),
        # These are counts too. What is left says only that they are not small.
        support=tuple(
            tuple(None if n is None or (r, c) in masks else min_cell for c, n in enumerate(row))
            for r, row in enumerate(table.support)
        ),
    )


def has_masks(table: Table) -> bool:
    """A label such as "<18" is no mask."""
    figures = [c for c in range(len(table.columns)) if not table.kinds or table.kinds[c] != "label"]
    return any(isinstance(cell := row[c], str) and _MASK.fullmatch(cell) for row in table.rows for c in figures)


def masked_count(count: Cell, min_cell: int) -> Cell:
    return f"<{min_cell}" if is_small(count, min_cell) else count


def masked_data(data: DataVersion, min_cell: int) -> DataVersion:
    return data.replace(sizes=tuple((table, masked_count(size, min_cell)) for table, size in data.sizes))


def is_small(count: Cell, min_cell: int) -> bool:
    value = inference.number(count)
    return value is not None and 0 < abs(value) < min_cell


def _disclosed(interpretation: Interpretation, min_cell: int, lax: bool, patient_rows: bool) -> Interpretation:
    def masked(sample: Sample) -> Sample:
        return masked_sample(sample.replace(sentence="") if lax else sample, min_cell, patient_rows=patient_rows)

    opinion = interpretation.opinion and interpretation.opinion.replace(sample=masked(interpretation.opinion.sample))
    return interpretation.replace(samples=tuple(map(masked, interpretation.samples)), opinion=opinion)


def _failure(failure: Failure | None) -> Failure | None:
    """An error can hold any cell, quoted or not, so none of its own words are kept."""
    if failure is None or failure.kind != "failed" or failure.about in ("text", "limit"):
        return failure
    if failure.about is None and _ABOUT_THE_TEXT.match(failure.message):
        return failure
    known = _ERROR_CLASS.match(failure.message)
    cause = f"{known[0]}: {_CAUSES.get(known[0], '')}".strip() if known else "The database stopped the query."
    return failure.replace(message=f"{cause} Its message may quote a patient's data; CLUES_PATIENT_ROWS=true shows it.")


class _Masks:
    """What to show in place of each cell of a table of groups, by row and column."""

    def __init__(self, table: Table, min_cell: int) -> None:
        self._table, self._min = table, min_cell
        self._rows = range(len(table.rows))
        self._values = [[inference.number(row[c]) for row in table.rows] for c in range(len(table.columns))]
        kinds = [self._kind(c) for c in range(len(table.columns))]
        self._counts = [c for c, kind in enumerate(kinds) if kind == "count"]
        self._ratios = [c for c, kind in enumerate(kinds) if kind == "ratio"]
        self._figures = [c for c, kind in enumerate(kinds) if kind in _FIGURES]
        self._labels = [c for c, kind in enumerate(kinds) if kind == "label"]
        self._scales: dict[int, int] = {}
        self._masks: dict[tuple[int, int], str] = {}

    def found(self) -> dict[tuple[int, int], str]:
        self._small_counts()
        self._small_support()
        self._complements()
        self._survival()
        self._totals()
        self._changes()
        return self._masks

    def _kind(self, column: int) -> ColumnKind:
        table, name = self._table, self._table.columns[column]
        kind = table.kinds[column] if table.kinds else "count"  # a column of unknown kind may be a count
        fractional = any(isinstance(value, float) for value in self._values[column])
        is_statistic = _PERSON_TIME.search(name) or (_SURVIVAL.search(name) and fractional)
        return "number" if is_statistic and (kind == "count" or (kind == "label" and fractional)) else kind

    def _hide(self, row: int, column: int, mask: str = WITHHELD) -> None:
        if self._table.rows[row][column] is not None:
            self._masks.setdefault((row, column), mask)

    def _hide_count(self, row: int, column: int, mask: str = WITHHELD) -> None:
        self._hide(row, column, mask)
        for figure in self._figures:
            self._hide(row, figure)

    def _small_counts(self) -> None:
        for c in self._counts:
            for r, count in enumerate(self._values[c]):
                if is_small(count, self._min):
                    self._hide_count(r, c, f"<{self._min}")
        for c in set(self._figures) - set(self._ratios):
            # Whole person-years could as well be a count of patients and years.
            if not self._table.kinds or self._table.kinds[c] == "count":
                for r in (r for r in self._rows if is_small(self._values[c][r], self._min)):
                    self._hide_count(r, c, f"<{self._min}")

    def _complements(self) -> None:
        for part, whole in inference.parts_and_wholes({c: self._values[c] for c in self._counts}):
            for r, (some, every) in enumerate(zip(self._values[part], self._values[whole], strict=True)):
                if not some or not every or (r, part) in self._masks or not is_small(every - some, self._min):
                    continue
                if every >= 2 * self._min:
                    self._hide_count(r, part, f">{every - self._min}")
                else:  # a bound would leave so few values that it told which
                    self._hide_count(r, part)
                    self._hide(r, whole)

    def _small_support(self) -> None:
        for r in self._rows:
            support = self._table.support[r] if self._table.support else [None] * len(self._values)
            for c, count in enumerate(support):
                if is_small(count, self._min) or (count is None and c in self._figures and self._suspect(r, c)):
                    self._hide(r, c)

    def _suspect(self, row: int, column: int) -> bool:
        """A figure whose counts were not measured is judged by its value."""
        figure, is_ratio = self._values[column][row], column in self._ratios
        if not figure or len(self._counts) > 1:
            return False
        if not self._counts:
            return is_ratio and inference.may_be_small_fraction(figure, self._min)
        count = self._values[self._counts[0]][row] or 0
        return inference.implies_small_count(figure / self._scale(column), count, self._min, is_share=is_ratio)

    def _scale(self, column: int) -> int:
        """What the ratios of a column are out of."""
        if column not in self._scales:
            named = _PER.search(self._table.columns[column])
            above_one = any(value and value > 1 for value in self._values[column])
            self._scales[column] = int(named[1] or 100) if named else 100 if above_one else 1
        return self._scales[column] if column in self._ratios else 1

    def _survival(self) -> None:
        curves = [c for c in self._ratios if _SURVIVAL.search(self._table.columns[c])]
        for c in curves if len(self._counts) == 1 else ():
            top = self._scale(c)
            shown: dict[tuple[Cell, ...], float] = {}
            for r, row in enumerate(self._table.rows):
                group = tuple(row[label] for label in self._labels[:-1])  # the last label is the time
                value, at_risk = self._values[c][r] or 0, self._values[self._counts[0]][r] or 0
                if any(inference.few_events(v, value, at_risk, self._min) for v in (top, shown.get(group, top))):
                    self._hide(r, c)
                elif len(self._labels) > 1 or isinstance(row[self._labels[0]] if self._labels else "", int):
                    shown[group] = value

    def _totals(self) -> None:
        """Where the table tells its total, a lone masked cell is what is left over. So a second is masked."""
        shares = [c for c in self._ratios if inference.is_shares(self._values[c])]
        for c in self._counts or shares:
            values = self._values[c]
            whole = sum(value or 0 for value in values)
            totals = [r for r in self._rows if self._is_total(r) and values[r] == whole / 2]
            beside = any(set(self._values[other]) == {whole} for other in self._counts if other != c)
            hidden = [values[r] or 0 for r in self._rows if (r, c) in self._masks]
            shown = [r for r in self._rows if values[r] and (r, c) not in self._masks and r not in totals]
            exposed = len(hidden) == 1 or (c in self._counts and is_small(sum(hidden), self._min))
            if exposed and shown and (shares or totals or beside):
                self._hide_count(min(shown, key=lambda r: values[r] or 0), c)

    def _is_total(self, row: int) -> bool:
        labels = (self._table.rows[row][c] for c in self._labels)
        return any(label is None or _TOTAL.search(str(label)) for label in labels)

    def _changes(self) -> None:
        """A change from a masked value, beside the value that it led to."""
        for source in (*self._counts, *self._figures):
            values = self._values[source]
            hidden = list({old for r, old in enumerate(values) if old and (r, source) in self._masks})[:200]
            for c in (c for c in self._ratios if hidden and c != source):
                for r, (change, value) in enumerate(zip(self._values[c], values, strict=True)):
                    if change and value is not None and inference.is_change_from(change, value, hidden):
                        self._hide(r, c)
