"""What a batch's table says of a run: its figures, and why to trust them or not."""

from typing import NamedTuple

from clues_core.records import Review, Table
from clues_core.review.timeline import entry_of, objection_of


class Figure(NamedTuple):
    """One interpretation's answer. Without a table, the remark says why there is none."""

    number: int
    interpretation: str
    table: Table | None
    remark: str


def figures_of(review: Review) -> list[Figure]:
    """The approved answer alone, if there is one. A figure that was rejected, or has no majority, is not given."""
    run = review.run
    if review.faults or review.status == "rejected":
        return []
    texts = [" ".join([one.text, *one.caveats]) for one in run.interpretations]
    if approval := review.approval:
        index = run.owners[approval.sample]
        return [Figure(index + 1, texts[index], run.samples[approval.sample].result, f"Query {approval.sample}")]
    figures = []
    for number, (reading, answer) in enumerate(zip(run.interpretations, review.answers, strict=True), start=1):
        most = 2 * answer.agreeing > sum(sample.result is not None for sample in reading.samples)
        figures.append(Figure(number, texts[number - 1], answer.table if most else None, answer.agreement))
    return figures


def reasons_of(review: Review) -> list[str]:
    run = review.run
    errors = [] if run.has_answer else [sample.failure.message for sample in run.samples.values() if sample.failure]
    reasons = [
        review.verdict.headline,
        *([entry_of(review.decision)] if review.decision else []),
        *(cause.message for cause in review.causes),
        *review.data_changes,
        *errors[:1],
        *([] if review.approval else [run.dissent]),
        *(notice.message for notice in run.notices if not notice.note),
        *map(objection_of, review.objections),
    ]
    return list(dict.fromkeys(filter(None, reasons)))
