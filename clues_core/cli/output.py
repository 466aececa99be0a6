"""Prints results as JSON or as plain text. Nothing here reads markup, so a user's text appears as typed."""

from __future__ import annotations

import io
import json
import logging
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from clues_core.records import Assessment, Cell, Diff, Review, Table
    from clues_core.records.comparisons import Described
    from clues_core.records.models import Rewording

_SHOWN_ROWS = 20
_REGIMES = {"I": "I (confident)", "II": "II (ambiguity)", "III": "III (instability)", "IV": "IV (compound)"}
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # a terminal would obey these


def tolerate_any_text() -> None:
    """A Windows pipe cannot encode every letter."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def either(as_json: bool, fields: Mapping[str, object], lines: Iterable[str]) -> None:
    print(json.dumps(fields, allow_nan=False) if as_json else _plain("\n".join(lines)))


def progress(done: int, total: int, message: str) -> None:
    if sys.stderr.isatty():
        print(_plain(message), file=sys.stderr)


def show_indexing() -> None:
    """Any command can be the first to need the term index, which takes minutes on a full vocabulary."""
    log = logging.getLogger("clues_core.omop.index")
    log.setLevel(logging.INFO)
    log.handlers, log.propagate = [logging.StreamHandler()], False


def error(message: str, suggestions: Sequence[str]) -> None:
    lines = [message, *(f"Try: {suggestion}" for suggestion in suggestions if suggestion not in message)]
    print(_plain("\n".join(lines)), file=sys.stderr)


def rewording(found: Rewording, as_json: bool) -> None:
    def bracketed(text: str, spans: Sequence[tuple[int, int]]) -> str:
        for start, end in reversed(spans):
            text = f"{text[:start]}[{text[start:end]}]{text[end:]}"
        return text

    lines = [f"Asked:    {bracketed(found.question, found.dropped)}", f"Reworded: {bracketed(found.text, found.added)}"]
    lines += [f"Read as:  {found.reading}"] * (found.reading != found.text)
    either(as_json, found.model_dump(mode="json"), [*lines, f"Changed words are in brackets. {found.numbers}".strip()])


def review(found: Review, as_json: bool, *, with_sql: bool = False, described: Sequence[Described] = ()) -> None:
    fields = found.to_json()
    for reading, own in zip(fields["interpretations"], described, strict=False):
        reading["described"] = own.model_dump(mode="json")
    either(as_json, fields, _review_lines(found, with_sql, described))


def earlier_approvals(found: Sequence[Review]) -> None:
    for earlier in found:
        stale = ", though the approval is stale" if earlier.status == "stale" else ""
        stale = ", though on other data" if earlier.data_changes else stale
        offer = f"This question has been approved before{stale}: see `clues show {earlier.id}`."
        print(_plain(" There, ".join([offer, *earlier.approved_caveats])), file=sys.stderr)


def assessment(found: Assessment, as_json: bool) -> None:
    placement = found.placement
    fields = {
        "scores": found.scores.model_dump(),
        "regime": placement.regime,
        "regime_by_scores": placement.by_scores,
        "remarks": placement.remarks,
    }
    either(as_json, fields, _score_lines(found, placement.remarks))


def diff(found: Diff, as_json: bool) -> None:
    lines = [text for text in found.meaning if not any(text in change.meaning for change in found.changes)]
    lines += [f"{change.clause}: {change.summary}" for change in found.changes]
    changes = [change.model_dump(include={"clause", "summary"}) for change in found.changes]
    either(as_json, {"same": found.same, "changes": changes}, lines or ["The same query, spelling aside."])


def _review_lines(found: Review, with_sql: bool, described: Sequence[Described]) -> Iterator[str]:
    from clues_core.review.timeline import entry_of, objection_of, status_name
    from clues_core.review.verdict import remarks_beside

    run = found.run
    yield run.question
    if run.replay:
        yield f"{run.replay.label}. No model was called; the SQL was run afresh on the demo database."
    yield f"{found.verdict.headline} {found.verdict.next_step}"
    if approval := found.approval:
        yield f"{approval.reviewer} approved query {approval.sample} on {approval.at:%Y-%m-%d at %H:%M} UTC."
        if approval.note:
            yield f"Their note: {approval.note}"
    elif found.decision:
        yield entry_of(found.decision)
    yield from (f"Earlier on this question. {objection_of(event)}" for event in found.objections)
    yield from (f"Audit trail altered: {fault}" for fault in found.faults)
    yield from (f"Stale ({cause.code}): {cause.message}" for cause in found.causes)
    yield from found.cohort_changes
    yield from (f"Other data is connected now. {change}" for change in found.data_changes)
    if found.superseded_by:
        yield f"The newer run is {found.superseded_by}."
    if found.claimed_by:
        yield f"Claimed by {found.claimed_by}."
    yield from (f"{'Note' if n.note else 'Warning'} ({n.code}): {n.message}" for n in run.notices)
    yield from run.matches
    titles = [flaw.title for flaw in run.flaws]
    for title in dict.fromkeys(titles):
        yield f"To mend “{title}”: clues rerun {run.id} --mend {titles.index(title) + 1}"
    for number, (interpretation, answer) in enumerate(zip(run.interpretations, found.answers, strict=True), start=1):
        yield f"\n{number}. " + interpretation.text.replace("\n", "\n   ")
        if interpretation.ours:
            yield "   Added by the workbench."
        for term in interpretation.terms:
            yield f"   '{term.text}' matched {', '.join(c.name for c in term.concepts)} (by {term.matched_by})"
        yield from (f"   {change}" for change in interpretation.set_changes)
        yield f"   {answer.agreement}."
        # Where samples disagree, one number would pass for the answer.
        every = with_sql or answer.agreeing < answer.samples
        for position, sample in enumerate(interpretation.samples, start=1):
            label = f"{number}.{position}"
            if every or label == answer.sample or (approval and label == approval.sample):
                yield f"   Query {label}" + (f" ({sample.route})" if sample.route else "")
                body = [sample.sql] if with_sql else []
                body += _table_lines(sample.result) if sample.result else []
                body += [f"Failed: {sample.failure.message}"] if sample.failure else []
                yield textwrap.indent("\n".join(body), "     ")
        if (opinion := interpretation.opinion) and opinion.sample.result and not opinion.agrees:
            source = "From the model's own definition" if opinion.stated else "It reads"
            yield f"   The planner gets another answer. {source}: {opinion.text}"
            body = [*([opinion.sample.sql] if with_sql else []), *_table_lines(opinion.sample.result)]
            yield textwrap.indent("\n".join(body), "     ")
        for own in described[number - 1 : number]:
            yield from (f"   {line}".rstrip() for line in _described_lines(own))
    yield ""
    yield from _score_lines(run.assessment, remarks_beside(found))
    author = "the planner (deterministic, no model)" if run.traits.planned else "another system"
    if run.replay:
        author = f"the model {run.replay.model}, from a recording"
    if use := run.model:
        defined = any(sample.route for sample in run.samples.values())
        author = f"{'the planner, from definitions by ' * defined}the model {use.name}"
        tokens = "{:,} tokens read and {:,} written".format(*use.tokens) if use.tokens else "tokens not reported"
        sent = "Masked results were sent." if use.sent_results else "No result was sent."
        yield f"{len(use.calls)} calls to {use.endpoint}, {tokens}, {use.seconds:.1f} s. {sent}"
    yield f"Data: {run.data.name}{' (synthetic)' if run.data.synthetic else ''}. SQL by {author}."
    if run.edit:
        yield f"Edited by hand by {run.edit.editor}, from query {run.edit.sample} of run {run.edit.run}."
    if with_sql:
        yield from (f"{event.at:%Y-%m-%d %H:%M} UTC  {entry_of(event)}" for event in found.events)
    aside = f" ({status_name(found).lower()})" if found.superseded_by or found.returned else ""
    yield f"Run {run.id}: {found.status}{aside * (aside != f' ({found.status})')}"


def _score_lines(found: Assessment, remarks: Sequence[str]) -> Iterator[str]:
    scores, placement = found.scores, found.placement
    yield f"Regime: {_REGIMES[placement.regime] if placement.regime else 'none'}"
    yield from remarks
    yield (
        f"Ambiguity {scores.ambiguity:.4f}, instability {scores.instability:.4f}, "
        f"result entropy {scores.result_entropy:.4f}, joint entropy {scores.joint_entropy:.4f}, "
        f"naive instability {scores.naive_instability:.4f} ({scores.convention})"
    )


def _table_lines(table: Table) -> Iterator[str]:
    kinds = table.kinds or ("label",) * len(table.columns)
    grid = [table.columns, *(tuple(map(_cell, row, kinds)) for row in table.rows[:_SHOWN_ROWS])]
    yield from _aligned(grid)
    if not table.rows:
        yield "(patient-level rows are hidden; CLUES_PATIENT_ROWS=true shows them)" if table.withheld else "(no rows)"
    if len(table.rows) > _SHOWN_ROWS:
        yield f"({len(table.rows) - _SHOWN_ROWS:,} more rows; --json prints them)"
    yield from table.reasons
    if table.truncated:
        yield "(cut at the row cap)"


def _described_lines(found: Described) -> Iterator[str]:
    from clues_core.review.group_tables import baseline_rows, comparison_rows

    if found.comparison:
        yield "Groups side by side, with 95% intervals"
        yield from (f"  {line}" for line in _aligned([row for row, _ in comparison_rows(found.comparison)]))
        yield from (f"  {remark}" for remark in found.comparison.remarks)
    if found.baseline:
        yield "Table 1"
        yield from (f"  {line}" for line in (*_aligned(baseline_rows(found.baseline)), *found.baseline.remarks))
    if found.problem:
        yield f"The patients were not described further. {found.problem}"


def _aligned(grid: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip_longest(*grid, fillvalue="")]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in grid)


def _cell(cell: Cell, kind: str) -> str:
    if cell is None:
        return "NULL"
    if isinstance(cell, float):  # --json has every digit
        return str(round(cell, 4)) if abs(cell) >= 1 else f"{cell:.4g}"
    return f"{cell:,}" if kind == "count" and isinstance(cell, int) else str(cell)


def _plain(text: str) -> str:
    return _CONTROLS.sub(lambda match: repr(match[0])[1:-1], text)
