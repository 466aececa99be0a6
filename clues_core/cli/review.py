"""The commands of the review desk."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from clues_core.cli import output
from clues_core.cli.options import Json

if TYPE_CHECKING:
    from clues_core.records import RunSummary, Verification
    from clues_core.workbench import Workbench

app = typer.Typer()

RunId = Annotated[str, Argument(metavar="RUN", help="The id of a saved run.")]
Label = Annotated[str, Option(metavar="I.M", help="Interpretation and query, both counted from 1.")]
Name = Annotated[str, Option(help="Who acts. It is recorded as self-declared.")]
Why = Annotated[str, Option(help="Why.")]
Search = Annotated[str, Option(help="Words that must all be in the question.")]
Group = Literal["stale", "IV", "III", "no-regime", "flagged", "spot-check", "returned"]


@app.command()
def queue(
    search: Search = "",
    only: Annotated[Group | None, Option(help="One part of the queue.")] = None,
    claimed_by: Annotated[str | None, Option(help="Only this reviewer's claims; '' for the unclaimed.")] = None,
    limit: Annotated[int | None, Option(min=1, max=10**9, help="The most runs to list.")] = None,
    as_json: Json = False,
) -> None:
    """List the runs that wait for review, most urgent first."""
    from clues_core.records import QueueFilter

    with _opened() as workbench:
        runs = workbench.queue.waiting(QueueFilter(search=search, group=only, claimed_by=claimed_by), limit)
        followed = {run.id: workbench.queue.followed(run.id) for run in runs}
    entries = [run.model_dump(mode="json") | {"followed": followed[run.id]} for run in runs]
    lines = [line for run in runs for line in _waiting(run, followed[run.id])]
    output.either(as_json, {"runs": entries}, lines or ["No run is waiting."])


@app.command()
def approve(
    run: RunId,
    sample: Label,
    reviewer: Name,
    note: Annotated[str, Option(help="Why. Regimes III and IV need one.")] = "",
    as_json: Json = False,
) -> None:
    """Approve one query of a run, and with it its interpretation."""
    with _opened() as workbench:
        output.review(workbench.approve(run, sample, reviewer, note), as_json)


@app.command()
def reject(run: RunId, reviewer: Name, note: Why, as_json: Json = False) -> None:
    """Reject all queries of a run."""
    with _opened() as workbench:
        output.review(workbench.decisions.reject(run, reviewer, note), as_json)


@app.command("return")
def send_back(run: RunId, reviewer: Name, note: Why, as_json: Json = False) -> None:
    """Return a run to its asker with a comment."""
    with _opened() as workbench:
        output.review(workbench.decisions.send_back(run, reviewer, note), as_json)


@app.command()
def reply(run: RunId, asker: Name, note: Annotated[str, Option(help="The reply.")], as_json: Json = False) -> None:
    """Answer the comment on a returned run, which puts it back in the queue."""
    with _opened() as workbench:
        output.review(workbench.decisions.reply(run, asker, note), as_json)


@app.command()
def withdraw(run: RunId, reviewer: Name, note: Why, as_json: Json = False) -> None:
    """Withdraw a run's approval."""
    with _opened() as workbench:
        output.review(workbench.decisions.withdraw(run, reviewer, note), as_json)


@app.command()
def claim(
    run: RunId,
    reviewer: Name,
    take_over: Annotated[bool, Option("--take-over", help="Even if somebody else has claimed it.")] = False,
    as_json: Json = False,
) -> None:
    """Tell the others that you are reviewing a run."""
    with _opened() as workbench:
        output.review(workbench.decisions.claim(run, reviewer, take_over=take_over), as_json)


@app.command()
def release(run: RunId, reviewer: Name, as_json: Json = False) -> None:
    """Give up your claim on a run."""
    with _opened() as workbench:
        output.review(workbench.decisions.release(run, reviewer), as_json)


@app.command()
def edit(
    run: RunId,
    sample: Label,
    sql: Annotated[Path, Option(metavar="FILE", help="The edited query.")],
    reviewer: Name,
    note: Why = "",
    interpretation: Annotated[str | None, Option(help="What the query now means, if that changed.")] = None,
    as_json: Json = False,
) -> None:
    """Run hand-edited SQL in a query's place, as a child run."""
    from clues_core.files.text import read_text

    text = read_text(sql)
    with _opened() as workbench:
        draft = workbench.decisions.edit(run, sample, text, reviewer, note, interpretation=interpretation)
        output.review(workbench.run(draft.id, progress=output.progress), as_json)


@app.command()
def rerun(
    run: RunId,
    mend: Annotated[int | None, Option(metavar="N", min=1, help="Mend its Nth design flaw, counted from 1.")] = None,
    as_json: Json = False,
) -> None:
    """Run a run's interpretations again on today's data, as a child run."""
    with _opened() as workbench:
        draft = workbench.mend(run, mend - 1) if mend else workbench.decisions.revise(run)
        output.review(workbench.run(draft.id, progress=output.progress), as_json)


@app.command()
def library(
    search: Search = "",
    dialect: Annotated[str | None, Option(help="Translate the SQL into this dialect.")] = None,
    limit: Annotated[int, Option(min=1, max=10**9, help="The most approvals to list.")] = 50,
    as_json: Json = False,
) -> None:
    """List the approved queries, the latest first."""
    from clues_core.errors import SqlRefused
    from clues_core.sql.parsing import dialect_name

    dialect = dialect and dialect_name(dialect)
    entries, lines = [], []
    with _opened() as workbench:
        for found in workbench.library.search(search, limit):
            assert found.approval
            try:
                sql, error = None if found.faults else workbench.library.sql(found.id, dialect), " ".join(found.faults)
            except SqlRefused as refusal:
                sql, error = None, str(refusal)
            fields = {"status": found.status, "sql": sql, "dialect": dialect or found.run.dialect}
            entries.append(
                found.approval.model_dump(mode="json")
                | fields
                | {"error": error or None, "set_changes": found.approved_set_changes, "caveats": found.approved_caveats}
                | {"data_changes": found.data_changes, "edit": found.run.edit and found.run.edit.model_dump()}
            )
            lines += [
                f"{found.id}  {found.status}  {found.run.question}",
                *([found.run.reading_of(found.approval.sample).text] if found.run.follows else []),
                *found.approved_caveats,
                *found.data_changes,
                *([f"Edited by hand by {found.run.edit.editor}:"] if found.run.edit else []),
                *(f"  {change}" for change in workbench.library.changes(found.id)),
                sql or error,
                "",
            ]
    output.either(as_json, {"approvals": entries}, lines or ["No approved query was found."])


@app.command()
def export(
    run: RunId, to: Annotated[Path, Option(help="The zip to write. It must not exist.")], as_json: Json = False
) -> None:
    """Write a run's evidence package."""
    with _opened() as workbench:
        workbench.audit.export(run, to)
    output.either(as_json, {"id": run, "path": str(to)}, [f"Wrote {to}. Check it with `clues verify`."])


@app.command()
def verify(
    target: Annotated[str, Argument(metavar="RUN_OR_ZIP", help="A run's id, or an export.")],
    reviewer: Name = "",
    as_json: Json = False,
) -> None:
    """Rerun a run without a model. The exit status is 1 if something has changed."""
    from clues_core.workbench.audit import verify_package

    if not target.isalnum() or Path(target[:200]).is_file():
        found = verify_package(Path(target))
    else:
        with _opened() as workbench:
            found = workbench.audit.verify(target, reviewer)
    fields = {
        "id": found.run_id,
        "changed": found.changed,
        **found.model_dump(include={"samples", "causes", "unchecked"}),
    }
    output.either(as_json, fields, _findings(found))
    raise typer.Exit(int(found.changed))


def _waiting(run: "RunSummary", followed: list[str]) -> Iterator[str]:
    question, *earlier = (" ".join(text.split()) for text in (run.question, *followed))
    yield f"{run.id}  {run.regime or '-':<3}  {question}"
    if earlier:
        yield f"    Follows: {' → '.join(earlier)}"
    yield f"    {run.reason}" + (f" Claimed by {run.claimed_by}." if run.claimed_by else "")


def _findings(found: "Verification") -> Iterator[str]:
    yield from (f"Changed ({cause.code}): {cause.message}" for cause in found.causes)
    if not found.changed:
        yield f"Run {found.run_id} holds: same data, same concepts, same result (query {', '.join(found.samples)})."
    yield from found.unchecked


def _opened() -> "Workbench":
    from clues_core.workbench import Workbench

    return Workbench()
