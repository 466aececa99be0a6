"""A sentence that states whom the question is about, as "Our cohort is …", "We study …" and "The numerator is …"."""

from clues_core.cohort.grammar.phrases import PEOPLE_ENDINGS, end_of
from clues_core.cohort.grammar.request.idioms import has, row, sentences, standing_for
from clues_core.cohort.grammar.request.parts.items import Words, say
from clues_core.cohort.grammar.tokens import typed
from clues_core.cohort.grammar.unread import Unread

_KIND = "study|target|analysis|analytic|base|source|exposed|eligible|final|patient|case|comparison|comparator|control"
_COHORT = (
    f"[the|our|my] [{_KIND}] (cohort|population|group|sample|denominator|cases|controls|participants|subjects)"
    f" [of interest]|(the|our|my) ({_KIND}) set|the (comparator|comparators)"
)
_IS = "[will|should|would] (<be> [(defined as|made up of|(limited|restricted) to)]|(consist|consists) of|~comprise|:|=)"
_OPENING = "[(for|in) (this|our|the|my) (analysis|study|project) [,]|here [,]]"
_DEFINED = f"({_COHORT}) ({_IS})|[i|we] (define|take) ({_COHORT}) as|(start|begin) (from|with)"
_STUDIED = "(i|we) [am|are|will|want to|would like to] [be] (~study|~look at|~follow|~analyse|~analyze|~examine)"
_STUDIED += "|take|look at"
_WHO = "[all|the|all the|any] [<new>|<term>|<race>] (<people>|initiators|starters|everybody|anybody)"
_NUMERATOR = "[the|our|my] numerator (is|=|:|consists of) [the number of] (<patients>|anybody) [among them|of them]"
_WHAT_IS_IT = "(what is|give [me]|calculate|report) the (<percentage>|ratio) [please] (?|.)"
_ANOTHER = "comparison|comparator|comparators|control group"
_THEM = "(this|that|the) (group|cohort|sample|set)"


def with_the_cohort(tokens: Words) -> Words:
    """The statement becomes a criterion, so that it is never set aside as talk about the work."""
    said = list(sentences(tokens))
    if len(said) < 2 or has("§include|§exclude", tokens):
        return tokens
    stated = {at: plain for at, one in enumerate(said) if (plain := _criterion(one, say(*said[at + 1 :])))}
    beside = [at for at in stated if has(_ANOTHER, said[at][:4]) and has("<term>", say(*said[:at], *said[at + 1 :]))]
    if beside or len(stated) > 1:
        second = said[(beside or list(stated))[-1]]
        words = typed(second).rstrip(".")
        raise Unread(f"“{words}” states a second cohort. Compare groups with “versus”.", [words], second)
    said = [stated.get(at, one) for at, one in enumerate(said)]
    return say(*_with_the_numerator(said)) if stated else tokens


def _criterion(sentence: Words, rest: Words) -> Words:
    words = row(sentence)
    opened = end_of(_OPENING, words, 0)
    if has("<measure>", sentence):
        return []
    # "We study diabetics. How many people have asthma?" could be about everyone.
    leans = not has("<people>", rest) or has(f"<earlier>|{_THEM}", rest)
    end = end_of(_DEFINED, words, opened) or end_of(_STUDIED, words, opened) * (leans and has("<measure>", rest))
    who = end_of(_WHO, words, end) or any(
        t.topics and t.text.endswith((*PEOPLE_ENDINGS, "smokers")) for t in sentence[end : end + 2]
    )
    return say(standing_for(sentence[:end], ["include"]), sentence[end:]) if end and who else []


def _with_the_numerator(said: list[Words]) -> list[Words]:
    for at, sentence in enumerate(said):
        words = row(sentence)
        if (end := end_of(_NUMERATOR, words, 0)) and words[end : end + 1] in (["who"], ["with"]):
            verb = "have" * (words[end] == "with")
            asked = say(
                standing_for(sentence[: end + 1], f"what percentage of them {verb}".split()), sentence[end + 1 :]
            )
            later = [one for one in said[at + 1 :] if end_of(_WHAT_IS_IT, row(one), 0) != len(one)]
            return [*said[:at], asked, *later]
    return said
