"""One run by a model. The samples, the judge of interpretations and the planner all work at the same time."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import combinations, product

from clues_core.authors.model.defining import Definer, stated
from clues_core.authors.model.notices import notices_about
from clues_core.authors.model.opinion import Basis, SecondOpinion
from clues_core.authors.model.our_rivals import readings_of, unheeded
from clues_core.authors.model.parallel_calls import in_parallel
from clues_core.authors.model.sampling import Sampler
from clues_core.authors.model.schema import compact
from clues_core.authors.model.sentences import MOST_ROWS, verbalise
from clues_core.authors.model.terms import Terms
from clues_core.authors.planner.planner import Planner
from clues_core.llm.conversation import Conversation, Unusable
from clues_core.llm.requests import Request
from clues_core.llm.templates import prompt
from clues_core.records import Draft, Example, Interpretation, Message, ModelUse, Notice, Run, Sample
from clues_core.records.models import Meaning, Purpose
from clues_core.settings import Settings
from clues_core.similarity.judge import Judge, Pairs
from clues_core.similarity.results import result_similarity
from clues_core.sql.guard import Schema
from clues_core.uncertainty.regimes import AGREE, DIFFER

_PROMPTS = "clues_core.authors.model"
_ORDER = ("terms", "judge-interpretations", "sql", "definition", "repair", "define", "verbalise", "judge-answers")


@dataclass(frozen=True)
class Site:
    """What the model's author knows of the database. The last two need the OMOP tables."""

    schema: Schema
    dialect: str
    filled: Callable[[str], bool]
    defaults: Mapping[str, str]
    meanings: Sequence[Meaning]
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
        self._prepared: list[Basis] = []
        self._definer: Definer | None = None

    def write(
        self,
        interpretations: Sequence[Interpretation],
        execute: Callable[[Sample], Sample],
        progress: Callable[[int, int, str], None],
    ) -> list[list[Sample]]:
        site, settings, each = self._site, self._settings, self._draft.samples or self._settings.samples
        if site.planner and settings.model_writes == "definitions":
            self._definer = Definer(self._conversation, execute, site.planner, settings.repairs)
        sampler = self._definer or Sampler(self._conversation, execute, site.schema, site.dialect, settings.repairs)
        written = "definitions" if self._definer else "queries"
        places = list(product(range(len(interpretations)), range(each)))
        requests = self._requests(interpretations)
        self._second = SecondOpinion(site.planner, execute) if site.planner else None

        def draw(i: int, m: int) -> Sample:
            return sampler.sample(requests(i, f"{i + 1}.{m + 1}"), interpretations[i].text)

        def report(done: int) -> None:
            done = min(done, len(places))
            progress(done, len(places), f"{self._model} has written {done} of {len(places)} {written}")

        report(0)
        tasks: list[Callable[[], Sample | None]] = [partial(draw, i, m) for i, m in places]
        tasks.append(partial(self._judge_interpretations, interpretations))
        with ThreadPoolExecutor(1) as aside:
            # Where the samples are definitions, one more would be no second opinion.
            second, state = settings.second_opinion and self._second, None if self._definer else self._stated
            prepared = aside.submit(second.prepare, self._draft, state) if second else None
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
        self._alike = {pair: value for pair, value in self._alike.items() if not self._is_ours(interpretations, pair)}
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
        if self._second and self._prepared:
            run = self._second.add_to(run, self._prepared)
        run = run.replace(interpretations=tuple(self._completed(i, r) for i, r in enumerate(run.interpretations)))
        calls = sorted(self._conversation.calls, key=lambda call: (_ORDER.index(call.purpose), call.label))
        heeded = all(call.temperature is not None for call in calls if call.purpose in ("sql", "definition"))
        use = ModelUse(
            name=self._model,
            endpoint=self._conversation.endpoint.name,
            temperature=self._settings.temperature if heeded else None,
            rounds=draft.rounds,
            examples=self._examples,
            calls=(*draft.calls, *calls),
            seconds=sum(call.seconds for call in draft.calls) + time.monotonic() - self._started,
            min_cell=self._settings.min_cell,
            unchecked=tuple("" if basis.readings else basis.lack for basis in self._prepared),
        )
        run = run.replace(model=use)
        # Once the user has added a rival, ambiguity is measured after all.
        own = [n for n in self._notices if n.code != "ambiguity-not-measured" or len(run.interpretations) == 1]
        proposed = {draft.question, *(text for step in draft.rounds for text in step.candidates)}
        first, *others = run.interpretations
        chosen = not others and (draft.proposed > 1 or first.text not in proposed)
        return run.replace(notices=(*(unheeded(n, run, chosen=chosen) for n in own), *notices_about(run, site.filled)))

    def _completed(self, index: int, reading: Interpretation) -> Interpretation:
        """With its terms, and with a definition where one gives its answer."""
        site, question = self._site, self._draft.question
        if not (site.terms and self._second):
            return reading
        candidates = list(self._prepared[index].readings) if self._prepared else []
        if self._definer:
            labels = (f"{index + 1}.{m}" for m, sample in enumerate(reading.samples, start=1) if sample.result)
            own = [self._definer.readings[label] for label in labels]
            return self._second.defined(site.terms.defined_by(reading, question, own), [*candidates, *own[:1]])
        return self._second.defined(site.terms.annotate(reading, question, self._examples, site.dialect), candidates)

    def _is_ours(self, readings: Sequence[Interpretation], pair: tuple[int, int]) -> bool:
        """Whether the workbench compares the pair itself, so that a judge cannot close a decision that it opened."""
        planner, two = self._site.planner, [readings[index] for index in pair]
        return any(one.ours for one in two) and all(planner and readings_of(planner, one.text, 1) for one in two)

    def _defining(self) -> Message:
        return prompt(_PROMPTS, "define_system", "system", defaults=self._site.defaults, meanings=self._site.meanings)

    def _stated(self, texts: Mapping[int, str]) -> Mapping[int, str]:
        request = Request("define", self._model, (self._defining(),), 0, self._settings.model_tokens)
        return stated(self._conversation, request, self._draft.question, texts)

    def _requests(self, interpretations: Sequence[Interpretation]) -> Callable[[int, str], Request]:
        settings, question = self._settings, self._draft.question
        purpose: Purpose = "definition" if self._definer else "sql"
        system = self._defining() if self._definer else self._sql_system(interpretations)
        asks = [prompt(_PROMPTS, purpose, question=question, interpretation=one.text) for one in interpretations]
        return lambda i, label: Request(
            purpose, self._model, (system, asks[i]), settings.temperature, settings.model_tokens, label=label
        )

    def _sql_system(self, interpretations: Sequence[Interpretation]) -> Message:
        site, question = self._site, self._draft.question
        tables, others = compact(site.schema, " ".join([question, *(r.text for r in interpretations)]), site.filled)
        # The same for every sample and first in each, so that a server can read it once.
        return prompt(
            _PROMPTS,
            "sql_system",
            "system",
            dialect=site.dialect,
            omop=site.terms is not None,
            tables=tables,
            other_tables=others,
            defaults=site.defaults,
            meanings=site.meanings,
            fixed=site.terms.fixed_ids() if site.terms else {},
            examples=self._examples,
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
