"""The `clues` command. Each command imports what it needs when it runs, so that the others start fast."""

import gc
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from clues_core.cli import batch, cohorts, evaluation, importing, model, output, review, vagueness
from clues_core.cli.evaluation import ConventionName
from clues_core.cli.options import Json, TableOne
from clues_core.errors import CluesError, Declined, Refused, SqlRefused

if TYPE_CHECKING:
    from clues_core.records import Review
    from clues_core.records.comparisons import Described
    from clues_core.workbench import Workbench

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.add_typer(model.app, name="model")
app.add_typer(cohorts.app, name="cohort")
app.add_typer(review.app)
app.command()(batch.batch)
app.command()(evaluation.evaluate)
app.command()(evaluation.calibrate)
app.command()(vagueness.vagueness)
app.command("import")(importing.import_files)

RunId = Annotated[str, Argument(metavar="RUN", help="The id of a saved run.")]


@app.callback(invoke_without_command=True)
def open_workbench(
    context: typer.Context,
    port: Annotated[int, Option(min=1, max=65535, help="The port of the app.")] = 8501,
    browser: Annotated[bool, Option(help="Open the app in a browser.")] = True,
    address: Annotated[str, Option(help="Where to listen. Beyond this machine needs sign-in.")] = "127.0.0.1",
    host_name: Annotated[list[str] | None, Option(help="A name in the team's URL. May be repeated.")] = None,
    without_sign_in: Annotated[bool, Option("--without-sign-in", help="Serve other machines all the same.")] = False,
) -> None:
    """Tells an ambiguous clinical question from an unstable SQL author. With no command, opens the workbench."""
    if context.invoked_subcommand is None:
        from clues_core.settings import Settings
        from clues_core.ui.launch import launch

        Settings()  # a bad value is refused here, not on the first page
        launch(port, browser, address, host_name or (), without_sign_in)


@app.command()
def ask(
    question: Annotated[str | None, Argument(help="Optional with --definition.")] = None,
    interpretation: Annotated[list[str] | None, Option(help="Replaces the proposed ones. May be repeated.")] = None,
    samples: Annotated[int | None, Option(help="The most queries per interpretation.")] = None,
    definition: Annotated[Path | None, Option(metavar="FILE", help="Runs this definition, given as JSON.")] = None,
    after: Annotated[str | None, Option(metavar="RUN", help="Asks a follow-up to this run.")] = None,
    closest: Annotated[bool, Option("--closest", help="Leaves out words that are not understood.")] = False,
    as_json: Json = False,
    table1: TableOne = False,
) -> None:
    """Run one question, or one definition."""
    from clues_core.files.text import read_text
    from clues_core.workbench import Workbench

    if question is None and definition is None:
        raise Refused("Give a question, or --definition FILE.")
    given = read_text(definition) if definition else None
    with Workbench() as workbench:
        if question and not (definition or after):
            output.earlier_approvals(workbench.library.matching(question))
        review = workbench.ask(
            question or "",
            interpretation or (),
            samples,
            definition=given,
            name=str(definition),
            after=after,
            closest=closest,
            progress=output.progress,
        )
        output.review(review, as_json, described=_described(workbench, review, table1))


@app.command()
def reword(question: str, as_json: Json = False) -> None:
    """Have the model reword a question that the planner declines, and run it if you accept the wording."""
    from clues_core.workbench import Workbench

    with Workbench() as workbench:
        found = workbench.reworded(question)
        output.rewording(found, as_json)
        if not as_json and typer.confirm("Run the new wording?"):
            draft = workbench.accept_rewording(found)
            output.review(workbench.run(draft.id, progress=output.progress), as_json)


@app.command()
def resume(run: Annotated[str, Argument(metavar="RUN")], as_json: Json = False) -> None:
    """Finish a run that stopped. A model is asked only for the replies that are missing."""
    from clues_core.workbench import Workbench

    with Workbench() as workbench:
        output.review(workbench.finish(run, progress=output.progress), as_json)


@app.command()
def connection(as_json: Json = False) -> None:
    """Test the model's endpoint, and say what it supports."""
    from clues_core.workbench import Workbench

    with Workbench() as workbench:
        findings = workbench.check_connection()
    lines = [f"{found.feature}: {'yes' if found.supported else 'no'}. {found.detail}" for found in findings]
    output.either(as_json, {"findings": [found.model_dump() for found in findings]}, lines)


@app.command()
def assess(file: Path, as_json: Json = False) -> None:
    """Run and score SQL written elsewhere."""
    from clues_core.files.text import read_text
    from clues_core.workbench import Workbench

    text = read_text(file)
    with Workbench() as workbench:
        output.review(workbench.assess(text, name=str(file), progress=output.progress), as_json)


@app.command()
def replay(
    recording: Annotated[
        str | None, Argument(help="A name, or a .json file. Without it, the names are listed.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Run and score a model's recorded SQL on the demo database. It needs no model."""
    from clues_core.workbench import Workbench

    with Workbench() as workbench:
        if recording is not None:
            output.review(workbench.replay(recording, progress=output.progress), as_json)
            return
        known = [{"name": n, "question": r.question, "model": r.model} for n, r in workbench.recordings().items()]
    output.either(as_json, {"recordings": known}, ["{name}: {question} ({model})".format(**one) for one in known])


@app.command()
def score(file: Path, convention: ConventionName = ConventionName.normalised, as_json: Json = False) -> None:
    """Score given similarity matrices."""
    from clues_core.files.documents import ScoreInput, load
    from clues_core.files.text import read_text
    from clues_core.uncertainty import regimes
    from clues_core.workbench import Workbench

    given = load(read_text(file), ScoreInput, str(file))
    with Workbench() as workbench:
        thresholds = workbench.thresholds.active(convention.value)
    try:
        found = regimes.assess(given.w_ii, given.w_rr, given.owner, thresholds=thresholds, convention=convention.value)
    except Refused as error:
        raise Refused(f"{file}: {error}") from None
    output.assessment(found, as_json)


@app.command()
def diff(
    left: Path,
    right: Path,
    dialect: Annotated[str, Option(help="The SQL dialect of both files.")] = "duckdb",
    as_json: Json = False,
) -> None:
    """Compare two queries, spelling aside."""
    from clues_core.files.text import read_text
    from clues_core.omop.schema import CDM
    from clues_core.sql.diff import diff as compare
    from clues_core.sql.parsing import parse

    texts = []
    for path in (left, right):
        texts.append(read_text(path))
        try:
            parse(texts[-1], dialect)
        except SqlRefused as error:
            raise Refused(f"{path}: {error}") from None
    output.diff(compare(texts[0], texts[1], dialect=dialect, schema=CDM), as_json)


@app.command()
def show(run: RunId, as_json: Json = False, table1: TableOne = False) -> None:
    """Print a saved run, with its SQL."""
    from clues_core.workbench import Workbench

    with Workbench() as workbench:
        review = workbench.review(run)
        output.review(review, as_json, with_sql=True, described=_described(workbench, review, table1))


@app.command()
def demo(
    to: Annotated[Path, Option(help="The DuckDB file to write. It must not exist.")],
    persons: int = 20_000,
    seed: int = 2024,
    as_json: Json = False,
    version: Annotated[int | None, Option(help="1 writes the first version again. The default is the newest.")] = None,
) -> None:
    """Write the synthetic OMOP database."""
    from clues_core.omop.demo import DEMO_VERSION, write_demo

    version = DEMO_VERSION if version is None else version
    write_demo(
        to, persons, seed, lambda share: output.progress(0, 0, f"Writing the demo: {share:.0%}"), version=version
    )
    fields = {"path": str(to), "persons": persons, "seed": seed, "version": version, "synthetic": True}
    output.either(as_json, fields, [f"Wrote {persons:,} synthetic persons to {to}."])


def _described(workbench: "Workbench", review: "Review", table1: bool) -> "list[Described]":
    if not (table1 or review.run.has_groups):
        return []
    return workbench.evidence.described(review.id, range(len(review.answers) if table1 else 0))


def main() -> None:
    gc.set_threshold(20_000)  # imports make many objects that last, and the default searches them again and again
    output.tolerate_any_text()
    output.show_indexing()
    try:
        app(prog_name="clues")
    except CluesError as error:
        output.error(str(error), error.suggestions if isinstance(error, Declined) else ())
        sys.exit(2 if isinstance(error, Refused) else 3)
