"""A cohort as the files that other tools read. They hold its definition, and no patient's rows."""

from collections.abc import Callable
from typing import Literal

from clues_core.authors.planner.exporting import as_atlas, as_select
from clues_core.errors import CluesError, QueryFailed, Refused, Unreachable
from clues_core.omop.database import Database
from clues_core.records import Review
from clues_core.records.named_cohorts import CohortFile
from clues_core.sql.ohdsi import ohdsi_sql
from clues_core.sql.transpile import translated
from clues_core.workbench.cohort_sources import Taken, of_run

Form = Literal["atlas", "sql", "ohdsi-sql", "definition"]
ENDINGS: dict[Form, str] = {"atlas": "atlas.json", "sql": "sql", "ohdsi-sql": "ohdsi.sql", "definition": "json"}


def written(taken: Taken, form: Form, connect: Callable[[], Database]) -> CohortFile:
    if form not in ENDINGS:
        raise Refused(f"A cohort cannot be exported as {str(form)[:40]!r}. Choose one of: {', '.join(ENDINGS)}.")
    words = ", ".join(f"“{words}”" for words in taken.unread)
    warnings = [f"Not understood in its question, and left out of this cohort: {words}."] * bool(words)
    if form == "definition":
        text = taken.definition.model_dump_json(indent=1)
    elif form == "atlas":
        try:
            found = as_atlas(taken.definition, connect(), taken.route)
        except QueryFailed:  # its message could quote a patient's data
            raise Unreachable("The database could not check the ATLAS cohort against this one.") from None
        text, warnings = found.json, [*warnings, *(notice.message for notice in found.notices)]
    else:
        tree, warehouse = as_select(taken.definition, database := connect(), taken.route), database.warehouse
        own = form == "sql"
        text = (
            translated(tree, warehouse.tables, warehouse.dialect, pretty=True)
            if own
            else ohdsi_sql(tree, warehouse.tables)
        )
    return CohortFile(text=f"{text}\n", warnings=tuple(warnings))


def for_package(review: Review, connect: Callable[[], Database]) -> dict[str, bytes]:
    """The cohort of each interpretation and group, with any warnings, and the reason for each file that is absent."""
    files, notes = dict[str, str](), list[str]()
    for index, reading in enumerate(review.run.interpretations):
        groups: list[str | None] = [group.name for group in reading.definition.groups] if reading.definition else []
        for number, group in enumerate(groups or [None], 1):
            stem = f"cohorts/{index + 1}" + f"-group-{number}" * bool(group)
            try:
                taken = of_run(review, index, group)
            except Refused as error:
                notes.append(f"{stem}.* are absent. {error}")
                continue
            for form, ending in ENDINGS.items():
                try:
                    file = written(taken, form, connect)
                except CluesError as error:
                    reason = str(error) if isinstance(error, Refused) else "The database could not be read."
                    notes.append(f"{stem}.{ending} is absent. {reason}")
                else:
                    files[f"{stem}.{ending}"] = file.text
                    notes += [f"{stem}.{ending}: {warning}" for warning in file.warnings]
    if notes:
        files["cohorts/notes.txt"] = "".join(f"{line}\n" for line in notes)
    return {name: text.encode(errors="replace") for name, text in files.items()}
