"""Token-entropy vagueness: of a pair, of a file of pairs, and of a run's question against an interpretation."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from clues_core.errors import Cancelled, CluesError, Refused
from clues_core.jobs import keys
from clues_core.jobs.runner import Kind, Task
from clues_core.llm import local as local_models
from clues_core.llm.endpoint import Endpoint, endpoint_of
from clues_core.llm.local import extra
from clues_core.llm.responses import storable
from clues_core.records import Progress, Review
from clues_core.records.vagueness import Findings, Pair, Study, Trace
from clues_core.store import studies
from clues_core.vagueness import examples
from clues_core.vagueness.pairs import pair_of
from clues_core.vagueness.reading import read_pairs
from clues_core.vagueness.report import findings_of
from clues_core.vagueness.tracing import Tracer
from clues_core.workbench.context import Context

if TYPE_CHECKING:
    from clues_core.llm.forcing import Forcer

# A download cannot be interrupted, so closing waits only so long.
_STUDY = Kind("study", "It was stopped. What is scored so far is saved.", patience=10)
_LOCAL_SECONDS = 600


class Vagueness:
    """An `add` method checks and saves pairs, and returns a study's id for `run` or `start`.

    With `local`, the model of CLUES_VAGUENESS_MODEL is served for as long as the work takes. Otherwise the named
    model's endpoint scores. Nothing else here calls a model.
    """

    def __init__(self, context: Context) -> None:
        self._context, self._store = context, context.store
        self._lock, self._one_server = threading.Lock(), threading.Lock()
        self._findings = lru_cache(8)(self._read)

    def add_file(self, content: bytes | str, *, name: str = "The input", local: bool = False) -> str:
        """A file whose scoring stopped short gets its old id back, and goes on from there."""
        name = storable(name)[-200:]
        pairs, notes = read_pairs(content, name)
        return self._add(name, pairs, local, notes)

    def add_pair(self, fields: Mapping[str, Any], *, local: bool = False) -> str:
        """`fields` are those of a line in a file."""
        pair = pair_of(fields, "The pair")
        return self._add(pair.vague[:200], [pair], local)

    def add_run(self, run_id: str, index: int, *, local: bool = False) -> str:
        """The question is the vague wording and the interpretation the clear one. `index` counts from 0."""
        review = self._context.review(run_id)
        run, queries = review.run, _queries(review)
        if not 0 <= index < len(queries):
            raise Refused(f"There is no interpretation {index + 1}. Choose one from 1 to {len(queries)}.")
        if not (sql := queries.pop(index)):
            raise Refused(f"No query of interpretation {index + 1} ran, so there is no SQL to score. Choose another.")
        if (clear := run.interpretations[index].text).split() == run.question.split():
            raise Refused("This interpretation is the question itself, so there are no two wordings to compare.")
        if not any(queries) and run.parent:  # choosing an interpretation leaves its rivals in the parent
            queries = [query for query in _queries(self._context.review(run.parent)) if query != sql]
        fields = {"clear": clear, "vague": run.question, "sql": sql, "other_sql": queries, "dialect": run.dialect}
        pair = pair_of(fields, f"Interpretation {index + 1}")
        id = self._add(f"{run.question[:200]} (run {run.id}, interpretation {index + 1})", [pair], local)
        with self._store.writing() as connection:
            studies.link(connection, run.id, index, id)
        return id

    def of_run(self, run_id: str, index: int) -> str | None:
        with self._store.reading() as connection:
            return studies.linked(connection, run_id, index)

    def run(self, id: str, *, progress: Progress | None = None) -> Findings:
        """Scores what is missing, and waits."""
        self._context.runner.run(_STUDY, id, self._work, progress)
        return self.findings(id)

    def start(self, id: str) -> str:
        """The same in the background."""
        with self._lock:
            if not self.task(id):
                self._context.runner.start(_STUDY, id, self._work)
        return id

    def task(self, id: str) -> Task[None] | None:
        """The work on this study, while this process is at it."""
        return next(iter(self._context.runner.running(_STUDY, id)), None)

    def cancel(self, id: str) -> None:
        self._context.runner.cancel(_STUDY, id)

    def close(self) -> None:
        self._context.runner.close(_STUDY)

    def findings(self, id: str) -> Findings:
        """Of a study, or of the recorded `"examples"`."""
        return examples.recorded() if id == examples.EXAMPLES else self._findings(self._get(id))

    def newest(self) -> list[Study]:
        with self._store.reading() as connection:
            return studies.newest(connection)

    def scorers(self) -> dict[bool, str]:
        """Who could score here, by the value of `local` that chooses it."""
        usable = {False: bool(self._context.settings.model), True: not extra.missing()}
        return {local: self._scorer(local) for local in usable if usable[local]}

    def check_endpoint(self, cancel: threading.Event | None = None) -> None:
        """Refuses a named model that cannot score. Nothing of the user's is sent."""
        with self._forcer(False, lambda _: None, cancel or threading.Event()) as forcer:
            forcer.check()

    def _scorer(self, local: bool) -> str:
        settings = self._context.settings
        if local:
            extra.require()
            return f"{settings.vagueness_model}, on this machine"
        if not settings.model:
            raise Refused(
                "Vagueness needs a model's log-probabilities, and no model is named. Add --local to use a small one "
                "on this machine, or set CLUES_MODEL and OPENAI_BASE_URL to a llama.cpp or vLLM server."
            )
        return f"{settings.model}, at {endpoint_of(settings).name}"

    def _add(self, name: str, pairs: Sequence[Pair], local: bool, notes: Sequence[str] = ()) -> str:
        scorer = self._scorer(local)
        setup = keys.study(scorer, name, pairs)
        if stopped := next((old for old in self.newest() if old.setup in setup and not old.finished), None):
            return stopped.id
        study = Study(name=name, scorer=scorer, local=local, setup=setup.current, total=len(pairs), notes=tuple(notes))
        with self._store.writing() as connection:
            studies.add(connection, study, pairs)
        return study.id

    def _get(self, id: str) -> Study:
        with self._store.reading() as connection:
            return studies.get(connection, id)

    def _read(self, study: Study) -> Findings:
        with self._store.reading() as connection:
            return findings_of(study, studies.traces(connection, study.id)[: study.done])

    def _save(self, study: Study, trace: Trace | None = None) -> Study:
        with self._store.writing() as connection:
            studies.save(connection, study, trace)
        return study

    def _work(self, task: Task[None]) -> None:
        from clues_core.llm.forcing import Unscorable  # openai takes a second to import

        if (study := self._get(task.id)).finished:
            return
        with self._store.reading() as connection:
            pairs = studies.pairs(connection, study.id)

        def say(message: str, share: float = 0) -> None:
            task.report(round(100 * (study.done + share)), 100 * study.total, message)

        study = self._save(study.replace(problem=""))
        try:
            if self._scorer(study.local) != study.scorer:
                raise Refused(f"This was begun with {study.scorer}, and ratios of two models do not mix. Score anew.")
            with self._forcer(study.local, say, task.cancelled) as forcer:
                tracer = Tracer(forcer)
                for pair in pairs[study.done :]:
                    try:
                        trace = tracer.trace(pair, partial(say, f"Scoring pair {study.done + 1} of {study.total}"))
                    except Unscorable as error:
                        trace = Trace(pair=pair, error=str(error))
                    study = self._save(study.replace(done=study.done + 1), trace)
        except CluesError as error:
            self._save(study.replace(problem=_STUDY.cancelled if isinstance(error, Cancelled) else str(error)))
            raise

    @contextmanager
    def _forcer(self, local: bool, say: Callable[[str], None], cancel: threading.Event) -> Iterator["Forcer"]:
        from clues_core.llm.forcing import Forcer

        settings = self._context.settings
        endpoint, model, seconds = endpoint_of(settings), settings.model or "", settings.model_seconds
        with ExitStack() as stack:
            if local:
                while not self._one_server.acquire(timeout=0.5):  # each would hold its own copy of the weights
                    say("Waiting for the local model, which is scoring other pairs")
                stack.callback(self._one_server.release)
                file = local_models.fetch(settings.vagueness_model, settings.home / "models", say)
                say(f"Loading {file.name}")
                server = stack.enter_context(local_models.serve(file))
                endpoint, model, seconds = Endpoint(server.base_url), server.model, max(seconds, _LOCAL_SECONDS)
            forcer = Forcer(endpoint, model, cancel, seconds=seconds, retries=settings.model_retries)
            yield stack.enter_context(closing(forcer))


def _queries(review: Review) -> list[str]:
    """Each interpretation's approved query, else that of its majority. Empty where none ran."""
    labels = [answer.sample for answer in review.answers]
    if review.approval:
        labels[review.run.owners[review.approval.sample]] = review.approval.sample
    return [review.sample(label).sql if label else "" for label in labels]
