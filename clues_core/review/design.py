"""A run's flaws and untried decisions as a reader sees them: masked, and in words."""

from collections.abc import Callable, Iterator

from clues_core.records import Cell, Notice, Run, Table
from clues_core.records.design import Figure, Flaw, Shift, Untried
from clues_core.review.labels import column_label, interpretations_named
from clues_core.review.masking.sheet import WITHHELD

FLAW, UNTRIED = "design", "open-decision"  # the codes of their notices
Mask = Callable[[Table], Table]


def masked_design(run: Run, mask: Mask) -> Run:
    """Each figure keeps only its own cells. The notices, which are saved without figures, gain the masked ones."""

    def figure(whole: Figure) -> Figure:
        table = mask(whole.table)
        cells = (WITHHELD,) * len(whole.columns) if table.withheld else whole.replace(table=table).cells
        names, kinds = (tuple(part[c] for c in whole.columns) for part in (table.columns, table.kinds))
        cut = Table(columns=names, rows=(cells,), kinds=kinds)
        return whole.replace(table=cut, row=None if whole.row is None else 0, columns=tuple(range(len(cells))))

    def shift(whole: Shift) -> Shift:
        before, after = figure(whole.before), figure(whole.after)
        (a,), (b,) = whole.before.cells, whole.after.cells
        if before.table.kinds == after.table.kinds == ("count",) and isinstance(a, int) and isinstance(b, int):
            # Side by side, two counts tell their difference.
            apart = before.table.replace(rows=((abs(a - b),),))
            if mask(apart).rows != apart.rows:
                after = after.replace(table=after.table.replace(rows=((WITHHELD,),)))
        return whole.replace(before=before, after=after)

    shown = run.replace(
        flaws=tuple(f.replace(shift=shift(f.shift), beside=tuple(map(figure, f.beside))) for f in run.flaws),
        untried=tuple(option.replace(shift=shift(option.shift)) for option in run.untried),
    )
    others = (notice for notice in run.notices if notice.code not in (FLAW, UNTRIED))
    return shown.replace(notices=tuple(sorted([*design_notices(shown, figures=True), *others], key=lambda n: n.note)))


def design_notices(run: Run, *, figures: bool = False) -> Iterator[Notice]:
    for title, text, flaw in told_flaws(run, figures=figures):
        yield Notice(code=FLAW, message=f"{title} {text}", note=flaw.note)
    for option in run.untried if figures else ():
        yield Notice(code=UNTRIED, message=f"{option.question} {otherwise(option)}", note=True)


def told_flaws(run: Run, *, figures: bool = True) -> Iterator[tuple[str, str, Flaw]]:
    """Each with its heading and its text. A warning that is the same in several interpretations is told once."""
    alike: dict[tuple[str, int | None], list[Flaw]] = {}
    for flaw in run.flaws:
        text = f"{flaw.cause} {_measured(flaw)}" if figures else flaw.cause
        alike.setdefault((text, flaw.interpretation if flaw.note else None), []).append(flaw)
    for (text, _), flaws in alike.items():
        where = interpretations_named(flaw.interpretation for flaw in flaws)
        yield flaws[0].title + (f", in {where}." if len(run.interpretations) > 1 else "."), text, flaws[0]


def _measured(flaw: Flaw) -> str:
    touched = [f"{_text(figure)} {figure.label}." for figure in flaw.beside if len(figure.columns) > 1]
    others = [f"{figure.label}, it is {_text(figure)}." for figure in flaw.beside if len(figure.columns) == 1]
    return " ".join([*touched, flaw.remedy, f"Then {_move(flaw.shift)}.", *others])


def otherwise(option: Untried) -> str:
    return f"With “{option.option}”, {_move(option.shift, ' of interpretation 1')}."


def _move(shift: Shift, whose: str = "") -> str:
    where = f" for {shift.where}" if shift.where else ""
    names = [figure.table.columns[figure.columns[0]] for figure in (shift.before, shift.after)]
    once = names[0] == names[1] and "percent" not in names[0] and isinstance(shift.after.cells[0], int | float)
    once = once and shift.after.row is not None
    before, after = _text(shift.before, bare=once), _text(shift.after)
    if before == after == WITHHELD:
        return f"the figure{whose}{where} changes, but is masked either way"
    before, after = ("a masked value" if text == WITHHELD else text for text in (before, after))
    return f"the figure{whose}{where} goes from {before} to {after}"


def _text(figure: Figure, *, bare: bool = False) -> str:
    if figure.row is None:
        return "not listed"
    name, first = figure.table.columns[figure.columns[0]], figure.cells[0]
    text = " of ".join(map(_number, figure.cells))
    if len(figure.columns) > 1 or not isinstance(first, int | float) or bare:
        return text
    if "percent" in name:
        return f"{text}%"
    return f"{text} {column_label(name)}" if name.startswith("per_") or isinstance(first, int) else text


def _number(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:,.2f}" if abs(cell) >= 1 else f"{cell:.3g}"
    return "no value" if cell is None else f"{cell:,}" if isinstance(cell, int) else cell
