"""Evaluation against gold answers or review decisions, and calibration of the thresholds."""

import threading
from collections.abc import Callable, Sequence
from functools import partial

from clues_core.authors.replay import library
from clues_core.errors import CluesError, Refused
from clues_core.evaluation import calibration, inputs
from clues_core.evaluation.inputs import Item, OpenQuestion, Scored, SqlQuestion
from clues_core.evaluation.pool import PAPER_TAU, Pool
from clues_core.evaluation.report import report_of
from clues_core.jobs import keys
from clues_core.jobs.runner import Kind, Task
from clues_core.llm.conversation import Unusable
from clues_core.omop.database import Database
from clues_core.records import Convention, DataVersion, Progress
from clues_core.records.evaluation import Case, Evaluation, Proposal, Report, Skipped
from clues_core.settings import Settings
from clues_core.store import evaluations
from clues_core.workbench import history
from clues_core.workbench.benchmarking import Compare, Examiner, configurations
from clues_core.workbench.context import Context

REVIEWS = "reviews"  # in place of an evaluation's id: the store's own decisions
Step = tuple[str, Item, dict[str, str], Settings]
Work = Callable[[Task[None]], None]

_EVALUATION = Kind("evaluation", "The evaluation was cancelled.")
_STARTING = threading.Lock()  # so that two clicks at once make one evaluation
_BIAS = (
    "The labels are review decisions. Reviewers mostly see the runs that the scores flag, so errors in Regime I are "
    "undercounted. Spot checks reduce that bias."
)


class Evaluations:
    def __init__(self, context: Context) -> None:
        self._context, self._store = context, context.store

    def run(
        self,
        content: bytes | str,
        *,
        name: str = "The input",
        compare: Compare | None = None,
        eta: float | None = None,
        limit: int | None = None,
        progress: Progress | None = None,
    ) -> str:
        """Runs, labels and saves a benchmark, and returns the id. One that stopped goes on where it was."""
        id, work = self._prepare(content, name, compare or {}, eta, limit)
        self._context.runner.run(_EVALUATION, id, work, progress)
        return id

    def start(
        self, content: bytes | str, *, name: str = "The input", compare: Compare | None = None, limit: int | None = None
    ) -> str:
        """The same in the background."""
        with _STARTING:
            id, work = self._prepare(content, name, compare or {}, None, limit)
            if not self.is_running(id):
                self._context.runner.start(_EVALUATION, id, work)
        return id

    def example(self) -> bytes:
        return inputs.example()

    def is_running(self, id: str) -> bool:
        return bool(self._context.runner.running(_EVALUATION, id))

    def cancel(self, id: str) -> None:
        self._context.runner.cancel(_EVALUATION, id)

    def close(self) -> None:
        self._context.runner.close(_EVALUATION)

    def get(self, id: str) -> Evaluation:
        with self._store.reading() as connection:
            return evaluations.get(connection, id)

    def newest(self) -> list[Evaluation]:
        with self._store.reading() as connection:
            return evaluations.newest(connection)

    def report(
        self, id: str, *, medians: bool = False, tau: float = PAPER_TAU, convention: Convention | None = None
    ) -> Report:
        """Of a saved evaluation, or of `REVIEWS`. It calls neither a model nor the clinical database."""
        name, outcomes, notes = self._outcomes(id)
        cases = [one for one in outcomes if isinstance(one, Case)]
        skipped = tuple(one for one in outcomes if isinstance(one, Skipped))
        convention = convention or (cases[0].convention if cases else "normalised")
        active = self._context.thresholds.active(convention)
        report = report_of(cases, active, name=name, medians=medians, tau=tau, convention=convention)
        if skipped:
            notes.append(f"{len(skipped):,} of {len(outcomes):,} are left out of every figure, accuracy included.")
        return report.replace(skipped=skipped, notes=(*notes, *report.notes))

    def calibrate(
        self, id: str | None = None, *, budget: float | None = None, convention: Convention | None = None
    ) -> Proposal:
        """From an evaluation, or else the saved runs. Nothing changes until `thresholds.save`."""
        outcomes: Sequence[Case | Skipped] = self._outcomes(id)[1] if id else history.recent(self._store)
        pool = Pool([one for one in outcomes if isinstance(one, Case)])
        pool = pool.rescored(PAPER_TAU, convention or pool.convention)
        return calibration.propose(pool, self._context.thresholds.active(pool.convention), budget)

    def _outcomes(self, id: str) -> tuple[str, Sequence[Case | Skipped], list[str]]:
        if id == REVIEWS:
            return "Review decisions", history.decided(self._store), [_BIAS]
        with self._store.reading() as connection:
            found, outcomes = evaluations.get(connection, id), evaluations.outcomes(connection, id)
        unfinished = f"Only {found.done:,} of {found.total:,} runs are done. Evaluate the same file again to go on."
        return found.name, outcomes, [*found.notes, *[unfinished] * (not found.finished)]

    def _prepare(
        self, content: bytes | str, name: str, compare: Compare, eta: float | None, limit: int | None
    ) -> tuple[str, Work]:
        if eta is not None and not 0 < eta <= 1:
            raise Refused(f"Eta is {eta:g}. Give the share of samples that must be right, above 0 and up to 1.")
        name = name.encode(errors="replace").decode().replace("\0", "")[-200:]
        benchmark, settings = inputs.read(content, name, limit), self._context.settings
        items, variants = benchmark.items, configurations(settings, compare)
        Pool([item.to_case() for item in items.values() if isinstance(item, Scored)])  # refuses mixed conventions
        fresh = [item for item in items.values() if not isinstance(item, Scored) and not item.is_written]
        notes = [*benchmark.notes, *_checked(list(items.values()), fresh, compare, [own for _, own in variants])]
        # The example's gold is written for the demo, and its recorded replies stand in for a model.
        is_example = content == inputs.example()
        database = self._context.databases.demo if is_example else self._context.database
        recordings = library.evaluated() if is_example and not (settings.model or any(compare.values())) else {}
        if recorded := next(iter(recordings.values()), None):
            content, variants = library.EVALUATED.read_bytes(), [({"model": recorded.model}, settings)]
        steps: list[Step] = [
            (place, item, label, own)
            for place, item in items.items()
            for label, own in ([(item.factors, settings)] if isinstance(item, Scored) or item.is_written else variants)
        ]
        self._context.databases.notice()
        data = database().version if any(isinstance(i, SqlQuestion) for i in items.values()) else None
        if data:
            notes.append(f"Data: {data.name}{' (synthetic)' if data.synthetic else ''}.")
        if fresh:
            notes.append(f"Written by: {', '.join(dict.fromkeys(label['model'] for label, _ in variants))}.")
        if recorded:
            notes.append("No model was called: its recorded replies were run and scored afresh.")
        if is_example:
            notes.append("The example's interpretations and gold queries are model-written.")
        setup = keys.evaluation(content, eta, limit, data, [own for _, own in variants])
        new = Evaluation(name=name, setup=setup.current, total=len(steps))
        stopped = (old for old in self.newest() if old.setup in setup and not old.finished)
        evaluation = next(stopped, new).replace(problem="", notes=tuple(notes))
        if not self.is_running(evaluation.id):
            self._save(evaluation)
        examiner = partial(Examiner, self._context, eta=eta, database=database, recordings=recordings)
        return evaluation.id, partial(
            self._work, evaluation, steps, examiner, partial(self._check_data, data, database)
        )

    def _work(
        self,
        state: Evaluation,
        steps: list[Step],
        examiner_of: Callable[[threading.Event], Examiner],
        check_data: Callable[[], None],
        task: Task[None],
    ) -> None:
        examiner = examiner_of(task.cancelled)
        new: list[Case | Skipped] = []
        try:
            for done, (place, item, label, settings) in enumerate(steps[state.done :], start=state.done + 1):
                if isinstance(item, Scored):
                    new.append(item.to_case())
                    if done < state.total:
                        continue  # they cost nothing, so they are saved together
                else:
                    task.report(done - 1, state.total, f"{done} of {state.total}: {item.question}")
                    check_data()
                    try:
                        new.append(examiner.case(item, settings).replace(configuration=label))
                    except (Refused, Unusable) as error:
                        reason = (
                            f"The judge gave nothing usable: {error}." if isinstance(error, Unusable) else f"{error}"
                        )
                        new.append(
                            Skipped(place=", ".join([place, *label.values()]), question=item.question, reason=reason)
                        )
                state, new = self._save(state.replace(done=done), new), []
        except CluesError as error:
            self._save(state.replace(problem=str(error)))
            raise

    def _check_data(self, data: DataVersion | None, database: Callable[[], Database]) -> None:
        self._context.databases.notice()
        if data and not data.same_as(database().version):
            raise Refused(
                "The data has changed since this evaluation began, so it stopped. "
                "Connect the earlier data to go on, or give the file again for a new one."
            )

    def _save(self, evaluation: Evaluation, new: Sequence[Case | Skipped] = ()) -> Evaluation:
        with self._store.writing() as connection:
            evaluations.save(connection, evaluation, new)
        return evaluation


def _checked(items: list[Item], fresh: Sequence[Item], compare: Compare, variants: list[Settings]) -> list[str]:
    """Refuses a comparison that could show nothing, and notes what limits the others."""
    if any(compare.values()) and not fresh:
        raise Refused("Every row brings its own answers or scores, so there is nothing for a configuration to write.")
    if any(isinstance(item, OpenQuestion) for item in fresh) and not all(own.model for own in variants):
        raise Refused("Open questions need a model. Set CLUES_MODEL, or give samples with each interpretation.")
    notes = []
    given = [item for item in fresh if not isinstance(item, SqlQuestion) or item.interpretations]
    if len(compare.get("disambiguation", ())) > 1 and given:
        notes.append(f"Disambiguation changes nothing for the {len(given):,} questions that bring interpretations.")
    if any(isinstance(item, OpenQuestion) for item in items):
        judged = all(own.model and own.judge for own in variants)
        notes.append(
            "A judge compared the text answers." if judged else "Text answers count as equal only word for word."
        )
    return notes
