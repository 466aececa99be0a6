"""Runs a benchmark's questions through the pipeline and labels them. Nothing here writes to the store."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

from clues_core.authors.dispatch import asked_under, author_of
from clues_core.authors.model.errors import shareable
from clues_core.authors.protocol import Means
from clues_core.authors.replay.recording import Recording
from clues_core.errors import Refused
from clues_core.evaluation import labels
from clues_core.evaluation.inputs import OpenQuestion, SqlQuestion
from clues_core.evaluation.open_questions import open_case
from clues_core.omop.database import Database
from clues_core.pipeline.execution import Executor
from clues_core.pipeline.stages import run_draft
from clues_core.records import Draft, Example, Interpretation, Sample, Table
from clues_core.records.evaluation import Case
from clues_core.settings import Settings
from clues_core.sql.diff.canonical import canonical
from clues_core.sql.guard import guard
from clues_core.store import runs
from clues_core.workbench.context import Context

Compare = Mapping[str, Sequence[object]]

_SETTINGS = {"model": "model", "temperature": "temperature", "disambiguation": "disambiguate", "retrieval": "examples"}
_MOST_CONFIGURATIONS = 40


def configurations(settings: Settings, compare: Compare) -> list[tuple[dict[str, str], Settings]]:
    """Every combination, with its label. The model `planner` is no model, and so has no other settings."""
    if unknown := sorted(compare.keys() - _SETTINGS.keys()):
        raise Refused(f"{unknown[0][:40]!r} cannot be compared. Use: {', '.join(_SETTINGS)}.")
    compare = {factor: values for factor, values in compare.items() if values}
    found: dict[object, tuple[dict[str, str], Settings]] = {}
    for values in product(*compare.values()):
        own = Settings(**settings.model_dump() | {_SETTINGS[f]: v for f, v in zip(compare, values, strict=True)})
        label = {factor: _shown(getattr(own, _SETTINGS[factor])) for factor in compare}
        if own.model in (None, "planner"):
            if compare.keys() - {"model"} and "model" not in compare:
                raise Refused("Temperature, disambiguation and retrieval belong to a model. Name one as well.")
            own, label = own.model_copy(update={"model": None}), {}
        label = {"model": own.model or "planner"} | label
        found[tuple(label.items())] = label, own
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


class Examiner:
    """It keeps no checkpoints, and hides a question's own gold query from retrieval."""

    def __init__(
        self,
        context: Context,
        cancel: threading.Event,
        eta: float | None,
        database: Callable[[], Database],
        recordings: Mapping[str, Recording],
    ) -> None:
        self._context, self._cancel, self._eta = context, cancel, eta
        self._database, self._recordings = database, recordings

    def case(self, item: SqlQuestion | OpenQuestion, settings: Settings) -> Case:
        context = self._context
        if isinstance(item, OpenQuestion):
            conversation = context.clients.conversation(settings, self._cancel) if settings.model else None
            return open_case(item, settings, conversation, self._eta or labels.ETA_TEXT)
        database = self._database()
        golds = [self._gold(sql, item.dialect, database) for sql in item.golds]  # first, to waste no model call
        hides = partial(self._gives_away, item, [sql for sql, _ in golds], database)
        means = replace(context.means(lambda: database), settings=settings, cancel=self._cancel, hides=hides)
        recording, tables = self._recordings.get(item.question), [table for _, table in golds]
        draft = recording.to_draft() if recording else _draft_of(item, means)
        run = run_draft(draft.id, draft, means, context.thresholds.active())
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

    def _gives_away(self, item: SqlQuestion, golds: Sequence[str], database: Database, example: Example) -> bool:
        texts = [example.question]
        if example.run_id:
            with self._context.store.reading() as connection:
                texts.append(runs.get(connection, example.run_id).question)
        asked = {runs.wording_of(text) for text in (item.question, *(r.text for r in item.interpretations))}
        if not asked.isdisjoint(map(runs.wording_of, texts)):
            return True
        return _form(example.sql, database) in {_form(sql, database) for sql in golds} - {None}


def _draft_of(item: SqlQuestion, means: Means) -> Draft:
    given = item.interpretations
    if item.is_written:
        interpretations = tuple(Interpretation(text=r.text, samples=tuple(Sample(sql=q) for q in r.sql)) for r in given)
        return Draft(question=item.question, interpretations=interpretations, author="external", dialect=item.dialect)
    draft = Draft(question=item.question, interpretations=(), author=asked_under(means.settings))
    author = author_of(draft.author, means)
    return draft.replace(interpretations=tuple(author.read(r.text) for r in given)) if given else author.propose(draft)


def _form(sql: str, database: Database) -> str | None:
    schema, dialect = database.warehouse.tables, database.warehouse.dialect
    try:
        bound = guard(sql, schema, dialect=dialect, target=dialect, resolve=database.resolve)
        return canonical(bound.sql, dialect=dialect, schema=schema)
    except Refused:
        return None
