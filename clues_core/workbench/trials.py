"""Runs a benchmark's questions through the pipeline and labels them. Nothing here writes to the store."""

import json
import threading
from collections.abc import Mapping, Sequence
from itertools import islice, product
from typing import TYPE_CHECKING

from clues_core.authors.model.errors import shareable
from clues_core.authors.model.examples import starters
from clues_core.authors.model.writing import Site
from clues_core.errors import Refused
from clues_core.evaluation import labels
from clues_core.evaluation.inputs import OpenQuestion, SqlQuestion
from clues_core.evaluation.open_questions import open_case
from clues_core.llm.conversation import Memo
from clues_core.pipeline import Executor, run_draft
from clues_core.records import Draft, Example, Interpretation, Run, Sample, Table
from clues_core.records.evaluation import Case
from clues_core.settings import Settings
from clues_core.sql.diff.canonical import canonical
from clues_core.sql.guard import guard
from clues_core.store import runs
from clues_core.workbench.database import Database
from clues_core.workbench.model import Models
from clues_core.workbench.writers import writer_for

if TYPE_CHECKING:
    from clues_core.workbench.wiring import Wiring

Compare = Mapping[str, Sequence[object]]

_SETTINGS = {"model": "model", "temperature": "temperature", "disambiguation": "disambiguate", "retrieval": "examples"}
_MOST_CONFIGURATIONS = 40


def configurations(settings: Settings, compare: Compare) -> list[tuple[dict[str, str], Settings]]:
    """Every combination, with its label. The model `planner` is no model, and so has no other settings."""
    if unknown := sorted(compare.keys() - _SETTINGS.keys()):
        raise Refused(f"{unknown[0][:40]!r} cannot be compared. Use: {', '.join(_SETTINGS)}.")
    compare = {factor: values for factor, values in compare.items() if values}
    found: dict[str, tuple[dict[str, str], Settings]] = {}
    for values in product(*compare.values()):
        own = Settings(**settings.model_dump() | {_SETTINGS[f]: v for f, v in zip(compare, values, strict=True)})
        label = {factor: _shown(getattr(own, _SETTINGS[factor])) for factor in compare}
        if own.model in (None, "planner"):
            if compare.keys() - {"model"} and "model" not in compare:
                raise Refused("Temperature, disambiguation and retrieval belong to a model. Name one as well.")
            own, label = own.model_copy(update={"model": None}), {}
        label = {"model": own.model or "planner"} | label
        found[repr(label)] = label, own
        if len(found) > _MOST_CONFIGURATIONS:
            raise Refused(f"That makes over {_MOST_CONFIGURATIONS} configurations. Compare fewer values at once.")
    return list(found.values())


def _shown(value: object) -> str:
    return (
        ("on" if value else "off")
        if isinstance(value, bool)
        else f"{value:g}"
        if isinstance(value, float)
        else f"{value}"
    )


class Trials(Models):
    """One question at a time. It keeps no checkpoints, and hides a question's own gold query from retrieval."""

    def __init__(self, wiring: "Wiring", cancel: threading.Event, eta: float | None) -> None:
        super().__init__(wiring._store)
        self._wiring, self._cancel, self._eta = wiring, cancel, eta
        self._own_wordings: set[str] = set()
        self._own_queries: list[str] = []

    def case(self, item: SqlQuestion | OpenQuestion, settings: Settings) -> Case:
        if isinstance(item, OpenQuestion):
            conversation = self._conversation(settings, self._cancel, "") if settings.model else None
            return open_case(item, settings, conversation, self._eta or labels.ETA_TEXT)
        database = self._wiring._database()
        golds = [self._gold(sql, item.dialect, database) for sql in item.golds]  # first, to waste no model call
        self._own_queries = [sql for sql, _ in golds]
        self._own_wordings = {
            runs.wording_of(text) for text in (item.question, *(r.text for r in item.interpretations))
        }
        run, tables = self._run(item, settings, database), [table for _, table in golds]
        if item.gold_per_interpretation:
            failed = labels.fails_paths(run, tables, self._eta or labels.ETA_SQL)
        else:
            failed = labels.fails_majority(run, tables[0])
        return labels.case_of_run(run).replace(failed=failed)

    def _gold(self, sql: str, dialect: str | None, database: Database) -> tuple[str, Table]:
        warehouse = database.warehouse
        gold = Executor(warehouse, dialect or warehouse.dialect, database.resolve, self._cancel)(Sample(sql=sql))
        if gold.result is None:
            raise Refused(
                f"The gold query did not run: {shareable(gold.failure, sql, warehouse.tables) if gold.failure else ''}"
            )
        if gold.result.truncated:
            raise Refused("The gold result is cut at the row cap, so nothing can be matched. Raise CLUES_MAX_ROWS.")
        return gold.sql, gold.result

    def _run(self, item: SqlQuestion, settings: Settings, database: Database) -> Run:
        draft, given = Draft(question=item.question, interpretations=()), item.interpretations
        if item.is_written:
            readings = tuple(Interpretation(text=r.text, samples=tuple(Sample(sql=q) for q in r.sql)) for r in given)
            draft = draft.replace(author="external", dialect=item.dialect, interpretations=readings)
        elif settings.model:
            draft = draft.replace(author="model", interpretations=tuple(self.reading(r.text, database) for r in given))
            draft = draft if given else self.propose(draft, database, settings, _unheard, self._cancel)
        else:
            readings = tuple(database.planner.read(reading.text) for reading in given)
            readings = readings or database.planner.interpret(item.question, settings.interpretations)
            draft = draft.replace(interpretations=readings)
        if draft.author == "model":
            writer = self.writer(draft.id, draft, database, settings, self._cancel)
        else:
            writer = writer_for(draft, database, settings.samples)
        return run_draft(
            draft.id,
            draft,
            writer,
            warehouse=database.warehouse,
            resolve=database.resolve,
            data=database.version,
            thresholds=self._wiring.thresholds.active(),
            progress=_unheard,
            cancel=self._cancel,
        )

    def _memo(self, job_id: str) -> Memo:
        return lambda _, make: make()

    def _examples(self, draft: Draft, site: Site, settings: Settings) -> str:
        if not settings.examples:
            return "[]"
        roomy = settings.model_copy(update={"examples": settings.examples + len(starters())})
        offered = [Example(**example) for example in json.loads(super()._examples(draft, site, roomy))]
        own = {self._form(sql, site) for sql in self._own_queries} - {None}
        others = (e for e in offered if not self._is_asked(e) and self._form(e.sql, site) not in own)
        return json.dumps([example.model_dump() for example in islice(others, settings.examples)])

    def _is_asked(self, example: Example) -> bool:
        texts = [example.question]
        if example.run_id:
            with self._store.reading() as connection:
                texts.append(runs.get(connection, example.run_id).question)
        return not self._own_wordings.isdisjoint(map(runs.wording_of, texts))

    def _form(self, sql: str, site: Site) -> str | None:
        resolve = self._wiring._database().resolve
        try:
            bound = guard(sql, site.schema, dialect=site.dialect, target=site.dialect, resolve=resolve)
            return canonical(bound.sql, dialect=site.dialect, schema=site.schema)
        except Refused:
            return None


def _unheard(done: int, total: int, message: str) -> None:
    """An evaluation counts questions, not their samples."""
