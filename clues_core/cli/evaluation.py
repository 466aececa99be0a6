"""`clues evaluate` and `clues calibrate`."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from clues_core.cli import output
from clues_core.cli.options import Json
from clues_core.errors import Refused

if TYPE_CHECKING:
    from clues_core.workbench import Workbench


class ConventionName(StrEnum):
    normalised = "normalised"
    combinatorial = "combinatorial"


class Switch(StrEnum):
    on = "on"
    off = "off"


Rescore = Annotated[ConventionName | None, Option(help="Score the runs again under this convention.")]


def evaluate(
    file: Annotated[Path | None, Argument(help="JSON Lines. With no source, saved evaluations are listed.")] = None,
    example: Annotated[bool, Option("--example", help="Use the questions for the demo database.")] = False,
    reviews: Annotated[bool, Option("--reviews", help="Use the review decisions as labels.")] = False,
    saved: Annotated[str | None, Option(metavar="ID", help="Report on a saved evaluation. Nothing is run.")] = None,
    model: Annotated[list[str] | None, Option(help="A model, or planner. Repeat it to compare.")] = None,
    temperature: Annotated[list[float] | None, Option(help="Repeat it to compare.")] = None,
    disambiguation: Annotated[list[Switch] | None, Option(help="Repeat it to compare.")] = None,
    retrieval: Annotated[list[int] | None, Option(help="Examples in the prompt. Repeat it to compare.")] = None,
    eta: Annotated[float | None, Option(help="The share of queries that must be right. 0.6; for text 0.8.")] = None,
    limit: Annotated[int | None, Option(help="Use only the first rows.")] = None,
    medians: Annotated[bool, Option("--medians", help="Split the regimes at pooled medians.")] = False,
    tau: Annotated[float, Option(help="Score the runs again at this tau.")] = 10.0,
    convention: Rescore = None,
    as_json: Json = False,
) -> None:
    """Measure how well the scores predict errors. Run it again to resume."""
    from clues_core.evaluation import tables
    from clues_core.files.text import read_bytes
    from clues_core.workbench import Workbench
    from clues_core.workbench.evaluations import REVIEWS

    compare: dict[str, Sequence[object]] = {
        "model": model or [],
        "temperature": temperature or [],
        "disambiguation": [switch == Switch.on for switch in disambiguation or []],
        "retrieval": retrieval or [],
    }
    if sum(map(bool, (file, example, reviews, saved))) > 1:
        raise Refused("Give one source only: a file, --example, --reviews or --saved.")
    if not (file or example) and (any(compare.values()) or eta is not None or limit is not None):
        raise Refused("Configurations, --eta and --limit shape a new evaluation. Give a file, or --example.")
    if not 0 < tau < float("inf"):
        raise Refused(f"Tau is {tau}. Give a finite number above 0; the paper uses 10.")
    with Workbench() as workbench:
        evaluations, id = workbench.evaluations, REVIEWS if reviews else saved
        if file or example:
            content, name = (read_bytes(file), file.name) if file else (evaluations.example(), "Example benchmark")
            id = evaluations.run(content, name=name, compare=compare, eta=eta, limit=limit, progress=_say)
        if not id:
            _list(workbench, as_json)
            return
        report = evaluations.report(id, medians=medians, tau=tau, convention=convention.value if convention else None)
    again = [] if reviews else [f"\n`clues evaluate --saved {id}` reports on these runs again."]
    output.either(as_json, {"id": id, **report.model_dump(mode="json")}, [*tables.lines(report), *again])


def calibrate(
    evaluation: Annotated[
        str | None, Option("--from", metavar="ID", help="A saved evaluation as the pool, in place of the saved runs.")
    ] = None,
    budget: Annotated[float | None, Option(help="The share of runs to review, such as 0.25. Else medians.")] = None,
    convention: Rescore = None,
    save: Annotated[str | None, Option(metavar="NAME", help="Save the thresholds, and place new runs by them.")] = None,
    use: Annotated[str | None, Option(metavar="NAME", help="Go back to a saved set, or to starting.")] = None,
    listing: Annotated[bool, Option("--list", help="List the saved sets.")] = False,
    as_json: Json = False,
) -> None:
    """Preview new thresholds for the regimes. Nothing changes without --save or --use."""
    from clues_core.evaluation import tables
    from clues_core.workbench import Workbench

    with Workbench() as workbench:
        sets = workbench.thresholds
        if use is not None or listing:
            if any(given is not None for given in (evaluation, budget, convention, save)):
                raise Refused("--use and --list compute nothing. Give them without the other options.")
            if use is not None:
                sets.use(use)
            found = [(one, one == sets.active(one.convention)) for one in sets.saved()]
            fields = {"sets": [one.model_dump() | {"active": active} for one, active in found]}
            output.either(as_json, fields, [tables.described(one) + ": in use" * active for one, active in found])
            return
        proposal = workbench.evaluations.calibrate(
            evaluation, budget=budget, convention=convention.value if convention else None
        )
        new = proposal.after.thresholds if save is None else sets.save(proposal.after.thresholds, save)
    last = "Nothing was saved. Add --save NAME to use these." if save is None else f"In use: {tables.described(new)}."
    output.either(
        as_json,
        {"thresholds": new.model_dump(), "saved": save is not None, **proposal.model_dump()},
        [*proposal.notes, *tables.effect(proposal).lines(), last],
    )


def _list(workbench: "Workbench", as_json: bool) -> None:
    found = workbench.evaluations.newest()
    lines = [f"{one.id}  {one.created:%Y-%m-%d %H:%M}  {one.done} of {one.total}  {one.name}" for one in found]
    fields = {"evaluations": [one.model_dump(mode="json", exclude={"setup"}) for one in found]}
    output.either(as_json, fields, lines or ["No evaluations yet. Give a file, or try --example."])


def _say(done: int, total: int, message: str) -> None:
    """Also into a log, since an evaluation can take hours."""
    output.error(message, ())
