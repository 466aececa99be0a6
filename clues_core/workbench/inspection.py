"""What the database can add about a run's SQL: whom two queries share, and how large each step is."""

from functools import lru_cache

from clues_core.errors import Refused
from clues_core.evidence import causes, overlap, steps
from clues_core.records import Run, Sample
from clues_core.records.sql_evidence import Effect, Overlap, StepCounts
from clues_core.review.disclosure import Beside
from clues_core.sql.parsing import parse
from clues_core.store import runs
from clues_core.warehouse import Warehouse
from clues_core.workbench.comparison import concept_ids
from clues_core.workbench.context import Context


class Inspection:
    """Samples are named "I.M". Results are masked, and kept so that asking again costs no query."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._overlap = lru_cache(256)(self._count_overlap)
        self._effects = lru_cache(256)(self._measure_effects)
        self._steps = lru_cache(256)(self._count_steps)

    def overlap(self, run_id: str, left: str, right: str) -> Overlap:
        """The patients in both queries, and in only one."""
        self._warehouse(self._run(run_id))  # what was kept is not given out once the data has changed
        return self._overlap(run_id, left, right, self._context.settings.min_cell)

    def steps(self, run_id: str, sample: str) -> StepCounts:
        """Rows and persons in each WITH step."""
        self._warehouse(self._run(run_id))
        return self._steps(run_id, sample, self._context.settings.min_cell)

    def effects(self, run_id: str, left: str, right: str) -> dict[str, Effect]:
        """For the sentences of the two samples' diff: whether that difference is what moves the answer."""
        self._warehouse(self._run(run_id))
        return dict(self._effects(run_id, left, right))

    def why_no_overlap(self, run_id: str, left: str, right: str) -> str:
        """Empty where it is worth asking for one. No patient table is read."""
        run = self._run(run_id)
        return overlap.obstacle(_sample(run, left), _sample(run, right), self._warehouse(run))

    def why_no_steps(self, run_id: str, sample: str) -> str:
        run = self._run(run_id)
        return steps.obstacle(_sample(run, sample), run.dialect)

    def _measure_effects(self, run_id: str, left: str, right: str) -> dict[str, Effect]:
        run = self._run(run_id)
        pair, warehouse = (_sample(run, left), _sample(run, right)), self._warehouse(run)
        ids = {i for sample in pair if sample.result for i in concept_ids(parse(sample.sql, run.dialect))}
        return causes.effects(*pair, warehouse, self._context.database_of(run).names(ids))

    def _count_overlap(self, run_id: str, left: str, right: str, min_cell: int) -> Overlap:
        run = self._run(run_id)
        beside = Beside.run(run, min_cell)
        return overlap.overlap(_sample(run, left), _sample(run, right), self._warehouse(run), beside)

    def _count_steps(self, run_id: str, label: str, min_cell: int) -> StepCounts:
        run = self._run(run_id)
        return steps.step_counts(_sample(run, label), Beside.run(run, min_cell), self._warehouse(run))

    def _run(self, run_id: str) -> Run:
        """With its true values, which decide what must be masked."""
        with self._context.store.reading() as connection:
            return runs.get(connection, run_id)

    def _warehouse(self, run: Run) -> Warehouse:
        self._context.databases.notice(surely=False)
        database = self._context.database_of(run)
        if not run.data.same_as(database.version):
            raise Refused(
                "The connected data is not the data that this run saw, so new counts would not match its answers. "
                "Run the question again."
            )
        return database.warehouse


def _sample(run: Run, label: str) -> Sample:
    samples = run.samples
    if label.strip() not in samples:
        raise Refused(f"Run {run.id} has no query {label[:20]!r}. Choose one of: {', '.join(samples)}.")
    return samples[label.strip()]
