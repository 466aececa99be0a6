"""The stages from a draft to a finished run, in order."""

from functools import partial

from clues_core.authors.dispatch import author_of
from clues_core.authors.protocol import Means
from clues_core.evidence.logic import inspected
from clues_core.pipeline.design import design_checked
from clues_core.pipeline.execution import Executor
from clues_core.pipeline.scoring import scored
from clues_core.pipeline.variants import variants_of
from clues_core.records import Draft, Run, Thresholds
from clues_core.review.notices import has_one_answer, notices_of
from clues_core.review.triage import dissent_of


def run_draft(run_id: str, draft: Draft, means: Means, thresholds: Thresholds) -> Run:
    author, warehouse, cancel = author_of(draft.author, means), means.database.warehouse, means.cancel
    written = author.write(draft, partial(Executor, warehouse, cancel=cancel))
    interpretations = tuple(
        interpretation.replace(samples=tuple(samples))
        for interpretation, samples in zip(draft.interpretations, written.samples, strict=True)
    )
    total = sum(map(len, written.samples))
    means.progress(total, total, "Comparing the answers")
    run = Run(
        id=run_id,
        question=draft.question,
        author=draft.author,
        parent=draft.parent,
        edit=draft.edit,
        given=draft.given,
        follows=draft.follows,
        data=means.database.version,
        dialect=warehouse.dialect,
        interpretations=tuple(one.replace(unread=draft.unread or one.unread) for one in interpretations),
        assessment=scored(interpretations, author, written, thresholds, cancel, single_route_ok=draft.traits.planned),
    )
    run = run.replace(variants=variants_of(run, warehouse))
    run = written.finish(run)
    run = inspected(run, means.database)
    run = design_checked(run.replace(one_answer=has_one_answer(run)), means)
    dissent, dissenters = dissent_of(run, warehouse.tables)
    return run.replace(notices=notices_of(run), dissent=dissent, dissenters=dissenters)
