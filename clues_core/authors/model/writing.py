"""One run by a model. The samples, the judge of interpretations and the planner all work at the same time."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import combinations, product

from clues_core.authors.model.notices import notices_about
from clues_core.authors.model.opinion import SecondOpinion
from clues_core.authors.model.parallel_calls import in_parallel
from clues_core.authors.model.sampling import Sampler
from clues_core.authors.model.schema import compact
from clues_core.authors.model.sentences import MOST_ROWS, verbalise
from clues_core.authors.model.terms import Terms
from clues_core.authors.planner.planner import Planner
from clues_core.llm.conversation import Conversation, Unusable
from clues_core.llm.requests import Request
from clues_core.llm.templates import prompt
from clues_core.records import Draft, Example, Interpretation, ModelUse, Notice, Run, Sample
from clues_core.settings import Settings
from clues_core.similarity.judge import Judge, Pairs
from clues_core.similarity.results import result_similarity
from clues_core.sql.guard import Schema
from clues_core.uncertainty.regimes import AGREE, DIFFER

_PROMPTS = "clues_core.authors.model"
_ORDER = ("judge-interpretations", "sql", "repair", "verbalise", "judge-answers")


@dataclass(frozen=True)
class Site:
    """What the model's author knows of the database. The last two need the OMOP tables."""

    schema: Schema
    dialect: str
    filled: Callable[[str], bool]
    defaults: Mapping[str, str]
    terms: Terms | None
    planner: Planner | None


class Writing:
    def __init__(
        self, draft: Draft, conversation: Conversation, site: Site, examples: Sequence[Example], settings: Settings
    ) -> None:
        assert settings.model
        self._draft, self._conversation, self._site, self._settings = draft, conversation, site, settings
        self._model, self._examples = settings.model, tuple(examples)
        self._judge = Judge(conversation, settings.judge_model or settings.model, settings.model_tokens)
        self._notices = list(draft.notices)
        self._started = time.monotonic()
        self._alike: Pairs = {}
        self._second: SecondOpinion | None = None
        self._prepared: list[list[Interpretation]] = []

    def write(
        self,
        interpretations: Sequence[Interpretation],
        execute: Callable[[Sample], Sample],
        progress: Callable[[int, int, str], None],
    ) -> list[list[Sample]]:
        site, settings, each = self._site, self._settings, self._draft.samples or self._settings.samples
        sampler = Sampler(self._conversation, execute, site.schema, site.dialect, settings.repairs)
        places = list(product(range(len(interpretations)), range(each)))
        requests = self._requests(interpretations)
        self._second = SecondOpinion(site.planner, execute) if site.planner and settings.second_opinion else None

        def draw(i: int, m: int) -> Sample:
            return sampler.sample(requests(i, f"{i + 1}.{m + 1}"), interpretations[i].text)

        def report(done: int) -> None:
            done = min(done, len(places))
            progress(done, len(places), f"{self._model} has written {done} of {len(places)} queries")

        report(0)
        tasks: list[Callable[[], Sample | None]] = [partial(draw, i, m) for i, m in places]
        tasks.append(partial(self._judge_interpretations, interpretations))
        with ThreadPoolExecutor(1) as aside:
            prepared = aside.submit(self._second.prepare, self._draft) if self._second else None
            try:
                samples = [s for s in in_parallel(tasks, settings.concurrency, self._conversation.cancel, report) if s]
            except BaseException:
                self._conversation.cancel.set()  # or an outage would be reported only after the planner's queries
                raise
            self._prepared = prepared.result() if prepared else []
        if settings.answers != "tables":
            progress(len(places), len(places), "Putting the answers into words")
            samples = self._verbalised(samples, [interpretations[i].text for i, _ in places], each)
        return [samples[start : start + each] for start in range(0, len(samples), each)]

    def judged(self, interpretations: Sequence[Interpretation]) -> tuple[Pairs, Pairs]:
        """The judge's figures for interpretations and for answers. Other pairs are compared on this machine."""
        if self._settings.answers != "judge":
            return self._alike, {}
        samples = [sample for interpretation in interpretations for sample in interpretation.samples]
        try:
            answers = self._judge.answers(self._draft.question, [sample.sentence for sample in samples])
        except Unusable as error:
            message = f"The answer judge gave nothing usable ({error}), so the result tables were compared instead."
            self._notices.append(Notice(code="judge-failed", message=message, note=True))
            return self._alike, {}
        for (a, left), (b, right) in combinations(enumerate(sample.result for sample in samples), 2):
            if left and right and answers.get((a, b), 0) >= DIFFER and result_similarity(left, right) < DIFFER:
                message = "The judge rates two answers as alike, but their result tables differ. Compare them."
                self._notices.append(Notice(code="judge-lenient", message=message, note=answers[a, b] < AGREE))
        return self._alike, answers

    def finish(self, run: Run) -> Run:
        site, draft = self._site, self._draft
        if terms := site.terms:
            annotated = (terms.annotate(r, run.question, self._examples, site.dialect) for r in run.interpretations)
            run = run.replace(interpretations=tuple(annotated))
        if self._second:
            run = self._second.add_to(run, self._prepared)
        calls = sorted(self._conversation.calls, key=lambda call: (_ORDER.index(call.purpose), call.label))
        heeded = all(call.temperature is not None for call in calls if call.purpose == "sql")
        use = ModelUse(
            name=self._model,
            endpoint=self._conversation.endpoint.name,
            temperature=self._settings.temperature if heeded else None,
            rounds=draft.rounds,
            examples=self._examples,
            calls=(*draft.calls, *calls),
            seconds=sum(call.seconds for call in draft.calls) + time.monotonic() - self._started,
            min_cell=self._settings.min_cell,
        )
        run = run.replace(model=use)
        # Once the user has added a rival, ambiguity is measured after all.
        own = [n for n in self._notices if n.code != "ambiguity-not-measured" or len(run.interpretations) == 1]
        return run.replace(notices=(*own, *notices_about(run, site.filled)))

    def _requests(self, interpretations: Sequence[Interpretation]) -> Callable[[int, str], Request]:
        site, settings, question = self._site, self._settings, self._draft.question
        tables, others = compact(site.schema, " ".join([question, *(r.text for r in interpretations)]), site.filled)
        # The same for every sample and first in each, so that a server can read it once.
        system = prompt(
            _PROMPTS,
            "sql_system",
            "system",
            dialect=site.dialect,
            omop=site.terms is not None,
            tables=tables,
            other_tables=others,
            defaults=site.defaults,
            examples=self._examples,
        )
        asks = [
            prompt(_PROMPTS, "sql", question=question, interpretation=interpretation.text)
            for interpretation in interpretations
        ]
        return lambda i, label: Request(
            "sql", self._model, (system, asks[i]), settings.temperature, settings.model_tokens, label=label
        )

    def _judge_interpretations(self, interpretations: Sequence[Interpretation]) -> None:
        if not self._settings.judge:
            return
        try:
            self._alike = self._judge.interpretations([interpretation.text for interpretation in interpretations])
        except Unusable as error:
            message = (
                f"The judge of interpretations gave nothing usable ({error}). They were compared by the planner "
                "where it reads them, and otherwise count as different."
            )
            self._notices.append(Notice(code="judge-failed", message=message, note=True))

    def _verbalised(self, samples: Sequence[Sample], texts: Sequence[str], each: int) -> list[Sample]:
        settings = self._settings
        keys = [(text, sample.result) for text, sample in zip(texts, samples, strict=True)]
        firsts = {key: keys.index(key) for key in keys if key[1]}  # equal results share one sentence
        say = partial(verbalise, model=self._model, max_tokens=settings.model_tokens, min_cell=settings.min_cell)
        tasks = [
            partial(say, self._conversation, samples[j], texts[j], label=f"{j // each + 1}.{j % each + 1}")
            for j in firsts.values()
        ]
        sentences = in_parallel(tasks, settings.concurrency, self._conversation.cancel, lambda _: None)
        if not all(sentences):
            message = (
                f"Some answers have no sentence, and were compared as tables. Only aggregates of up to {MOST_ROWS} "
                "rows are sent, and a sentence is dropped if it has a number that its result lacks."
            )
            self._notices.append(Notice(code="not-verbalised", message=message, note=True))
        said = dict(zip(firsts, sentences, strict=True))
        return [sample.replace(sentence=said.get(key, "")) for sample, key in zip(samples, keys, strict=True)]
