"""Questions with text answers, as in the paper's section 4."""

from collections.abc import Sequence
from functools import partial

from clues_core.authors.model.parallel_calls import in_parallel
from clues_core.evaluation.inputs import OpenQuestion, Pair
from clues_core.evaluation.labels import case_of, plain_answer, too_few_right
from clues_core.llm.conversation import Conversation, without_thinking
from clues_core.llm.requests import Request
from clues_core.llm.templates import prompt
from clues_core.records import Interpretation, Thresholds
from clues_core.records.evaluation import Case
from clues_core.settings import Settings
from clues_core.similarity.interpretations import interpretation_similarity
from clues_core.similarity.judge import Judge
from clues_core.uncertainty.regimes import AGREE, assess

_MOST_ALIASES = 5  # shown to the judge


def open_case(item: OpenQuestion, settings: Settings, conversation: Conversation | None, eta: float) -> Case:
    """Without a judge, two answers are the same only where their words are."""
    pairs = item.pairs[: settings.interpretations]
    answers = [pair.samples for pair in pairs]
    judge = None
    if conversation and settings.model:
        answers = answers if item.is_written else _sampled(pairs, settings.model, settings, conversation)
        if settings.judge:
            judge = Judge(conversation, settings.judge_model or settings.model, settings.model_tokens)
    texts = [text for own in answers for text in own]
    words = list(map(plain_answer, texts))
    judged = judge.answers(item.question, texts) if judge and len(set(words)) > 1 else {}

    def alike(a: int, b: int) -> float:
        return 1.0 if a == b or (words[a] and words[a] == words[b]) else judged.get((min(a, b), max(a, b)), 0.0)

    interpretations = [Interpretation(text=pair.question) for pair in pairs]
    broken = [position for position, text in enumerate(texts) if not text]
    found = assess(
        [[interpretation_similarity(a, b, None) for b in interpretations] for a in interpretations],
        [[alike(a, b) for b in range(len(texts))] for a in range(len(texts))],
        [number for number, own in enumerate(answers) for _ in own],
        thresholds=Thresholds(),  # a case keeps no placement
        failed=broken,
    )
    right = [mark for pair, own in zip(pairs, answers, strict=True) for mark in _marks(pair, own, judge)]
    return case_of(item.question, found, broken).replace(failed=too_few_right(right, eta))


def _sampled(pairs: Sequence[Pair], model: str, settings: Settings, conversation: Conversation) -> list[list[str]]:
    def draw(pair: Pair, label: str) -> str:
        message = prompt("clues_core.evaluation", "answer", question=pair.question)
        request = Request("answer", model, (message,), settings.temperature, settings.model_tokens, label=label)
        call = conversation.ask(request)
        return without_thinking(call.reply).strip() if call.ending == "stop" else ""

    each = settings.samples
    tasks = [partial(draw, pair, f"{i + 1}.{m + 1}") for i, pair in enumerate(pairs) for m in range(each)]
    texts = in_parallel(tasks, settings.concurrency, conversation.cancel, lambda _: None)
    return [texts[start : start + each] for start in range(0, len(texts), each)]


def _marks(pair: Pair, texts: Sequence[str], judge: Judge | None) -> list[bool]:
    """The gold answers go to the judge in a request of their own, so that they cannot shape the scores."""
    gold = {plain_answer(alias) for alias in pair.answer} - {""}
    exact = [plain_answer(text) in gold for text in texts]
    if judge is None or all(exact):
        return exact
    aliases = pair.answer[:_MOST_ALIASES]
    rated = judge.answers(pair.question, [*aliases, *texts])
    return [
        is_exact or any(rated.get((a, len(aliases) + t), 0) >= AGREE for a in range(len(aliases)))
        for t, is_exact in enumerate(exact)
    ]
