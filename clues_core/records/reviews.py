"""A run as a reviewer sees it, and what was decided about it."""

from datetime import datetime
from typing import Any, Literal

from clues_core.errors import Refused
from clues_core.records.authors import AuthorName
from clues_core.records.base import Record
from clues_core.records.events import Event, Standing
from clues_core.records.interpretations import Opinion, Sample
from clues_core.records.models import ModelUse, Replay
from clues_core.records.results import Table
from clues_core.records.runs import Edit, Run, Status
from clues_core.records.scores import Convention, Regime

QueueGroup = Literal["stale", "IV", "III", "no-regime", "flagged", "spot-check", "returned"]


class QueueFilter(Record):
    search: str = ""  # every word must be in the question
    group: QueueGroup | None = None  # None is all that wait for a reviewer, so not the returned
    claimed_by: str | None = None  # empty for the unclaimed


class RunSummary(Record):
    """A line in a list of runs."""

    id: str
    created: datetime
    question: str
    author: AuthorName
    regime: Regime | None
    status: Status
    ambiguity: float
    instability: float
    convention: Convention
    parent: str | None = None
    replay: Replay | None = None
    reason: str = ""  # why it waits, if it does
    claimed_by: str | None = None
    superseded_by: str | None = None
    returned: bool = False
    edit: Edit | None = None


class Answer(Record):
    """What most samples of one interpretation returned. There is no table when all of them failed."""

    sample: str | None
    table: Table | None
    agreeing: int
    samples: int
    agreement: str
    intervals: tuple[tuple[float, float] | None, ...] = ()  # 95%, for each row that is a proportion or a rate


class Verdict(Record):
    """The outcome in plain words. It holds no user text, so it is safe to show as Markdown."""

    headline: str
    next_step: str


class Variant(Record):
    """Samples whose SQL differs in spelling at most."""

    samples: tuple[str, ...]
    sql: str


class Review(Standing):
    """A run with its small cells masked, its answers and its history."""

    run: Run
    verdict: Verdict
    answers: tuple[Answer, ...]
    events: tuple[Event, ...]
    last_event: int
    children: tuple[str, ...] = ()
    data_changes: tuple[str, ...] = ()  # how the connected data differs from the run's
    objections: tuple[Event, ...] = ()  # to the earlier runs of its line, with the replies
    cohort_changes: tuple[str, ...] = ()  # of the named cohorts that it used

    @property
    def id(self) -> str:
        return self.run.id

    @property
    def approved_set_changes(self) -> tuple[str, ...]:
        return self.run.reading_of(self.approval.sample).set_changes if self.approval and not self.faults else ()

    @property
    def approved_caveats(self) -> tuple[str, ...]:
        return self.run.reading_of(self.approval.sample).caveats if self.approval and not self.faults else ()

    def sample(self, label: str) -> Sample:
        """The sample labelled "I.M": interpretation, then sample, both from 1."""
        samples = self.run.samples
        if label.strip() not in samples:
            raise Refused(f"Run {self.id} has no query {label[:20]!r}. Choose one of: {', '.join(samples)}.")
        return samples[label.strip()]

    def to_json(self) -> dict[str, Any]:
        """The run as the commands print it."""
        run, placement = self.run, self.run.assessment.placement
        return {
            **run.model_dump(mode="json", include={"id", "created", "question", "author", "parent", "data", "dialect"}),
            **self.model_dump(mode="json", include={"status", "verdict", "approval", "children", "last_event"}),
            **self.model_dump(mode="json", include={"claimed_by", "superseded_by", "causes", "faults", "events"}),
            **self.model_dump(mode="json", include={"objections", "cohort_changes", "data_changes"}),
            "edit": run.edit and run.edit.model_dump(),
            "regime": placement.regime,
            "regime_by_scores": placement.by_scores,
            "remarks": list(placement.remarks),
            "scores": run.assessment.scores.model_dump(),
            "thresholds": placement.thresholds.model_dump(),
            "warnings": [notice.model_dump() for notice in run.notices],
            "planner_readings": list(run.matches),
            "design_checks": [flaw.to_json() for flaw in run.flaws],
            "open_decisions": [option.to_json() for option in run.untried],
            "model": _model_json(run.model) if run.model else None,
            "replay": run.replay and run.replay.model_dump(mode="json"),
            "interpretations": [
                {
                    **reading.model_dump(mode="json", include={"text", "definition", "terms", "ours"}),
                    "decisions": [
                        {"key": d.key, "label": d.label, "value": d.value, "chosen": d.chosen, "open": d.open}
                        for d in reading.decisions
                    ],
                    "set_changes": list(reading.set_changes),
                    "answer": answer.sample,
                    "agreement": answer.agreement,
                    "intervals": [list(bounds) if bounds else None for bounds in answer.intervals],
                    "samples": [_sample_json(sample) for sample in reading.samples],
                    "planner": reading.opinion and _opinion_json(reading.opinion),
                }
                for reading, answer in zip(run.interpretations, self.answers, strict=True)
            ],
        }


def _sample_json(sample: Sample) -> dict[str, Any]:
    table = sample.result
    return {
        "sql": sample.sql,
        "route": sample.route,
        "summary": sample.summary and sample.summary.model_dump(mode="json"),
        "columns": list(table.columns) if table else None,
        "rows": [list(row) for row in table.rows] if table else None,
        "truncated": bool(table and table.truncated),
        "rows_hidden": bool(table and table.withheld),
        "masked_because": list(table.reasons) if table else [],
        "error": sample.failure.message if sample.failure else None,
        "attempts": [
            {"reply": tried.reply, "sql": tried.sql, "error": tried.failure.message if tried.failure else None}
            for tried in sample.attempts
        ],
        "sentence": sample.sentence or None,
    }


def _opinion_json(opinion: Opinion) -> dict[str, Any]:
    return {"text": opinion.text, "agrees": opinion.agrees, "stated": opinion.stated, **_sample_json(opinion.sample)}


def _model_json(use: ModelUse) -> dict[str, Any]:
    read, written = use.tokens or (None, None)
    totals = {"input_tokens": read, "output_tokens": written, "sent_results": use.sent_results}
    return {**use.model_dump(mode="json", exclude={"min_cell"}), **totals, "adjustments": list(use.adjustments)}
