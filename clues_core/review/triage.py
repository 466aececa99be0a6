"""Whether a run waits for a reviewer, how urgently, and why."""

from collections import Counter
from contextlib import suppress
from enum import IntEnum

from clues_core.errors import SqlRefused
from clues_core.records import Diff, Run, Standing
from clues_core.review.answers import answers_of
from clues_core.review.chain import digest
from clues_core.sql.diff import diff
from clues_core.sql.parsing import excerpt
from clues_core.sql.transpile import Schema
from clues_core.uncertainty.regimes import AGREE

_MOST_COMPARED = 5


class Urgency(IntEnum):
    """The order of the queue. The numbers are saved."""

    STALE = 1  # somebody may be using its answer
    COMPOUND = 2
    UNSTABLE = 3
    NO_REGIME = 4
    FLAGGED = 5
    SPOT_CHECK = 8  # in the queue only if it is drawn
    RETURNED = 9  # waits for its asker


def draw_of(run_id: str) -> float:
    """From 0 to under 1. Ids are random, so this is a fair draw that gives the same on every look."""
    return int(digest(run_id)[:12], 16) / 16**12


def place_of(run: Run, standing: Standing) -> tuple[Urgency | None, str]:
    """No urgency means that nobody is waited for."""
    urgency, reason = _place(run, standing)
    changes = dict.fromkeys(change for reading in run.interpretations for change in reading.set_changes)
    return urgency, f"{excerpt(' '.join(changes), 200)} {reason}" if urgency and changes else reason


def _place(run: Run, standing: Standing) -> tuple[Urgency | None, str]:
    step, regime = standing.decision, run.assessment.placement.regime
    if standing.superseded_by or standing.status in ("approved", "rejected"):
        return None, ""
    if standing.status == "stale":
        return Urgency.STALE, " ".join(["The approval is stale.", *(cause.message for cause in standing.causes)])
    if step and step.kind == "returned":
        return Urgency.RETURNED, f"{step.actor} returned it: {excerpt(step.note, 300)}"
    if standing.status != "needs-review":
        return Urgency.SPOT_CHECK, "Drawn for a spot check. Queries that agree can all be wrong."
    lead = ""
    if step and step.kind == "endorsed":
        lead = f"{step.actor} approved query {step.sample}, and a second person must follow."
    elif step:
        lead = f"{step.actor} {'replied' if step.kind == 'replied' else 'withdrew the approval'}."
    urgency = {"IV": Urgency.COMPOUND, "III": Urgency.UNSTABLE, None: Urgency.NO_REGIME}.get(regime, Urgency.FLAGGED)
    return urgency, f"{lead} {_reason(run)}".strip()


def dissent_of(run: Run, schema: Schema) -> tuple[str, tuple[str, str] | None]:
    """How the first interpretation whose samples disagree is split, and the two queries that show it.

    A diff is slow, so the run keeps this.
    """
    labels, samples, assessment = list(run.samples), run.samples, run.assessment
    answers = list(enumerate(answers_of(run)))
    split = [(number, answer) for number, answer in answers if answer.agreeing < answer.samples]
    if not split:
        return "", None
    ran_in = Counter(run.owners[label] for label in labels if samples[label].result)
    # Answers that differ come before a mere failure.
    number, answer = min(split, key=lambda found: found[1].agreeing == ran_in[found[0]])
    lead = f"{f'Interpretation {number + 1}: ' if len(answers) > 1 else ''}{answer.agreement}."
    if answer.sample is None:
        return lead, None
    alike = dict(zip(labels, assessment.w_rr[labels.index(answer.sample)], strict=True))
    ran = [label for label in labels if run.owners[label] == number and samples[label].result]
    if (rival := next((label for label in ran if alike[label] < AGREE), None)) is None:
        return lead, None
    if (route := samples[rival].route) and (leading := samples[answer.sample].route):
        return f"{lead} Query {rival} uses {route}, and query {answer.sample} {leading}.", None
    # What sets the rival apart from one right query may be shared by another, and so be harmless.
    agreeing = {samples[label].sql: label for label in reversed(ran) if alike[label] >= AGREE}
    diffs: dict[str, Diff] = {}
    for label in sorted(agreeing.values(), key=labels.index)[:_MOST_COMPARED]:
        with suppress(SqlRefused):
            diffs[label] = diff(
                samples[label].sql, samples[rival].sql, dialect=run.dialect, schema=schema, left_name=label
            )
    if not diffs:
        return lead, None
    closest = min(diffs, key=lambda label: (len(diffs[label].changes), len(diffs[label].meaning)))
    found = diffs[closest]
    return f"{lead} {_difference(found, closest, rival)}", (closest, rival) if found.changes else None


def _difference(found: Diff, leading: str, rival: str) -> str:
    if not found.changes:
        return f"Query {rival} is the same query as {leading}, yet gave another answer."
    # A changed filter or join says more than the SELECT list that comes before it.
    changes = found.meaning or [c.summary for c in sorted(found.changes, key=lambda c: c.clause == "SELECT")]
    more = f" And {len(changes) - 1} more." if len(changes) > 1 else ""
    return f"Query {rival} against {leading}: {excerpt(changes[0], 200).rstrip('.')}.{more}"


def _reason(run: Run) -> str:
    placement = run.assessment.placement
    parts = [notice.message for notice in run.notices if not notice.note][:2]
    if run.edit and any(sample.result for sample in run.samples.values()):
        parts = [f"{run.edit.editor} edited the SQL by hand.", *parts]
    elif placement.regime in ("III", "IV") and run.dissent:
        parts = [run.dissent, *(n.message for n in run.notices if not n.note and n.code != "routes-disagree")][:2]
    elif placement.regime not in ("I", "II"):
        parts = [*(placement.remarks or ["The instability score is high."]), *parts]
    return " ".join(["The question has several readings."] * (placement.regime == "IV") + parts)
