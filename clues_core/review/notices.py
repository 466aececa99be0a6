"""Warnings for what the scores cannot see. No message holds a result's value, so none needs masking."""

from collections.abc import Callable, Iterator
from itertools import combinations

from clues_core.records import Notice, Run, Table
from clues_core.review.answers import answers_of
from clues_core.review.design import design_notices
from clues_core.review.labels import interpretations_named
from clues_core.uncertainty.regimes import AGREE, DIFFER

_NON_FINITE = ("inf", "-inf", "nan")


def notices_of(run: Run) -> tuple[Notice, ...]:
    own = [notice for interpretation in run.interpretations for notice in interpretation.notices]
    found = dict.fromkeys(
        [
            *(Notice(code="unread-words", message=one.left_out) for one in run.interpretations if one.unread),
            *design_notices(run),
            *_across_interpretations(run),
            *_in_results(run),
            *_between_routes(run),
            *own,
            *run.notices,
        ]
    )
    # Where a design check has measured the same records, only their number is added.
    measured = any(flaw.check == "dirty-records" and not flaw.note for flaw in run.flaws)
    shown = (n.replace(note=True) if measured and n.code == "reversed-ends" else n for n in found)
    return tuple(sorted(dict.fromkeys(shown), key=lambda notice: notice.note))


def has_one_answer(run: Run) -> bool:
    """Exactly the same, since a similarity would let a small difference pass."""
    tables = [sample.result for sample in run.samples.values()]
    results = {(table.columns, table.rows) if table and not table.truncated else None for table in tables}
    return len(run.interpretations) > 1 and len(results) == 1 and None not in results


def _across_interpretations(run: Run) -> Iterator[Notice]:
    position = {label: number for number, label in enumerate(run.samples)}
    owner, w_ii, w_rr = run.assessment.owner, run.assessment.w_ii, run.assessment.w_rr
    ran = {label for label, sample in run.samples.items() if sample.result}
    sharing = [{owner[position[label]] for label in group if label in ran} for group in run.variants]
    # A choice is not called harmless on the word of samples that disagree.
    settled = [answer.sample if answer.agreeing == answer.samples else None for answer in answers_of(run)]
    for a, b in combinations(range(len(settled)), 2):
        if w_ii[a][b] >= AGREE:
            continue
        pair, left, right = f"Interpretations {a + 1} and {b + 1}", settled[a], settled[b]
        if any({a, b} <= owners for owners in sharing):
            message = f"{pair} differ but got the same SQL, so the distinction was ignored."
            yield Notice(code="mode-collapse", message=message)
        elif left and right and w_rr[position[left]][position[right]] >= AGREE:
            message = f"{pair} have different SQL and the same answer, so the choice is harmless on this data."
            yield Notice(code="same-answer", message=message, note=True)


def _in_results(run: Run) -> Iterator[Notice]:
    tables = {label: sample.result for label, sample in run.samples.items() if sample.result}

    def where(test: Callable[[Table], bool]) -> str:
        labels = [label for label, table in tables.items() if test(table)]
        return f"{'queries' if len(labels) > 1 else 'query'} {', '.join(labels)}" if labels else ""

    if tables and all(map(_is_empty, tables.values())):
        yield Notice(
            code="empty-agreement",
            message="Every answer is zero, null or empty. Queries that match nothing always agree, "
            "so check the concepts and filters before you trust it.",
        )
    if cut := where(lambda table: table.truncated):
        yield Notice(
            code="truncated",
            message=f"The result of {cut} was cut at the row cap, and the rest was not compared. "
            "Aggregate further, or ask an administrator to raise CLUES_MAX_ROWS.",
        )
    if broken := where(lambda table: any(cell in _NON_FINITE for row in table.rows for cell in row)):
        yield Notice(
            code="non-finite",
            message=f"The result of {broken} holds a value that is infinite or not a number. "
            "Look for a division by zero.",
        )


def _is_empty(table: Table) -> bool:
    """The first figure is the answer: a share of 0 is empty, whatever its denominator."""
    figures = [index for index, kind in enumerate(table.kinds) if kind in ("count", "ratio", "number")]
    return not any(row[index] for row in table.rows for index in figures[:1] or range(len(row)))


def _between_routes(run: Run) -> Iterator[Notice]:
    if not run.traits.planned:
        return
    samples, owner = list(run.samples.values()), run.assessment.owner
    split: dict[tuple[str, ...], list[int]] = {}
    for number in range(len(run.interpretations)):
        members = [position for position, sample in enumerate(samples) if owner[position] == number and sample.result]
        rivals = [(a, b) for a, b in combinations(members, 2) if run.assessment.w_rr[a][b] < DIFFER]
        if rivals:
            split.setdefault(tuple(samples[position].route for position in rivals[0]), []).append(number)
    for (a, b), indexes in split.items():
        yield Notice(
            code="routes-disagree",
            message=f"For {interpretations_named(indexes)}, two routes give different answers: “{a}” and “{b}”. "
            "This is a finding about the data: tables that should tell the same story do not.",
        )
