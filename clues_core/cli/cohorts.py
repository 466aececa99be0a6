"""The commands for named cohorts, and for taking a cohort to other tools."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from clues_core.cli import output
from clues_core.cli.options import Json
from clues_core.errors import Conflict

if TYPE_CHECKING:
    from clues_core.records import Definition
    from clues_core.records.named_cohorts import NamedCohort
    from clues_core.workbench.cohorts import Cohorts

app = typer.Typer(help="Save, compare and export cohorts.", no_args_is_help=True)

Name = Annotated[str, Option(help="What later questions will call it.")]
Number = Annotated[int | None, Option(metavar="N", min=1, help="The default is the approved, or else the first.")]
Group = Annotated[str | None, Option(help="Which one, where groups are compared.")]
Replace = Annotated[str | None, Option(metavar="VERSION", help="Saves over this version of the name.")]
Side = Annotated[str, Argument(help="A name, a run's id or a file.")]


@app.command()
def save(
    run: Annotated[str, Argument(metavar="RUN")],
    name: Name,
    interpretation: Number = None,
    group: Group = None,
    replace: Replace = None,
    as_json: Json = False,
) -> None:
    """Save a run's cohort under a name."""
    index = interpretation - 1 if interpretation else None
    _saving(lambda cohorts: cohorts.save(run, name, index=index, group=group, replace=replace), as_json)


@app.command("import")
def import_file(file: Path, name: Name, group: Group = None, replace: Replace = None, as_json: Json = False) -> None:
    """Save a definition, or an ATLAS cohort's JSON, under a name."""
    from clues_core.files.text import read_text

    text = read_text(file)
    _saving(lambda cohorts: cohorts.import_json(text, name, source=str(file), group=group, replace=replace), as_json)


@app.command("list")
def list_saved(as_json: Json = False) -> None:
    """List the named cohorts."""
    from clues_core.workbench import Workbench

    with Workbench() as workbench:
        entries = [(one, workbench.cohorts.words(one.name)) for one in workbench.cohorts.saved()]
    fields = [one.model_dump(mode="json") | {"text": "\n".join(words)} for one, words in entries]
    lines = [line for one, words in entries for line in _lines(one, words)]
    output.either(as_json, {"cohorts": fields}, lines or ["No cohort is saved."])


@app.command()
def compare(old: Side, new: Side, as_json: Json = False) -> None:
    """Say what changed between two cohorts, and count the patients gained and lost."""
    from clues_core.workbench import Workbench

    with Workbench() as workbench:
        found = workbench.cohorts.compare(_side(old), _side(new))
    output.either(as_json, found.model_dump(mode="json"), [*found.in_words, found.patients_said])


@app.command()
def export(
    cohort: Annotated[str, Argument(metavar="RUN_OR_NAME")],
    form: Annotated[Literal["atlas", "sql", "ohdsi-sql", "definition"], Option("--as")],
    to: Annotated[Path, Option(help="The file to write. It must not exist.")],
    interpretation: Number = None,
    group: Group = None,
    as_json: Json = False,
) -> None:
    """Write a cohort's definition for another tool. No patient's rows are written."""
    from clues_core.files.writing import write_new
    from clues_core.workbench import Workbench

    with Workbench() as workbench:
        index = interpretation - 1 if interpretation else None
        file = workbench.cohorts.export(cohort, form, index=index, group=group)
        words = workbench.cohorts.words(cohort, index, group)
    write_new(to, file.text.encode())
    fields = {"cohort": cohort, "as": form, "path": str(to), "text": "\n".join(words), "warnings": file.warnings}
    lines = [f"Wrote {to}.", *(f"   {line}" for line in words), *(f"Warning: {text}" for text in file.warnings)]
    output.either(as_json, fields, lines)


def _side(given: str) -> "str | Definition":
    from clues_core.cohort.atlas import definition_in
    from clues_core.files.text import read_text

    is_file = given.lower().endswith(".json") or Path(given[:200]).is_file()
    return definition_in(read_text(Path(given)), given) if is_file else given


def _saving(step: Callable[["Cohorts"], "NamedCohort"], as_json: bool) -> None:
    from clues_core.workbench import Workbench
    from clues_core.workbench.cohorts import NameTaken

    with Workbench() as workbench:
        cohorts = workbench.cohorts
        try:
            saved = step(cohorts)
        except NameTaken as clash:
            found = cohorts.compare(clash.saved.name, clash.new)
            advice = f"Choose another name, or save over it with --replace {clash.saved.version}."
            raise Conflict("\n".join([str(clash), *found.in_words, found.patients_said, advice])) from None
        words, notes = cohorts.words(saved.name), cohorts.notes(saved.name)
    fields = saved.model_dump(mode="json") | {"text": "\n".join(words), "notes": notes}
    output.either(as_json, fields, [*_lines(saved, words), *(f"Note: {note}" for note in notes)])


def _lines(cohort: "NamedCohort", words: list[str]) -> list[str]:
    return [f"{cohort.name}: {cohort.origin}", *(f"   {line}" for line in words)]
