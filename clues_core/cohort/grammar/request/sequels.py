"""Questions that lean on an earlier one."""

from collections.abc import Sequence
from itertools import takewhile

from clues_core.cohort.grammar.phrases import end_of, matcher
from clues_core.cohort.grammar.request.idioms import has, row
from clues_core.cohort.grammar.tokens import Token
from clues_core.cohort.grammar.unread import Unanswerable


class FollowsNothing(Unanswerable):
    """The question speaks of patients that it does not name."""


def check_stands_alone(tokens: Sequence[Token]) -> None:
    """Answered for the whole database, "And in men?" would give a plausible wrong number."""
    words = row(tokens)
    named = next((at for at in range(len(words)) if matcher("<names_a_group>")(words, at)), len(words))
    said = next((words[at:end] for at in range(named + 1) if (end := _points_back(words, at))), None)
    start = max(matcher("[ok|okay|so|great|thanks] [,|.|!]")(words, 0))
    if said is None and (end := end_of("<sequel>", words, start)):
        opens = has("<own_question>|just (following|checking|confirming|asking|a <counted>)", tokens)
        said = None if opens else words[start:end]
    if said and not _is_of_the_list(tokens):
        raise FollowsNothing(
            f"“{' '.join(said)}” refers to an earlier question. Ask it as a follow-up, or name the patients.",
            words=[" ".join(said)],
        )


def _is_of_the_list(tokens: Sequence[Token]) -> bool:
    """ "What share of these died?", above a list. "How many of these have:" leads into it."""
    above = list(takewhile(lambda token: token.text != "§include", tokens))
    asked = has("<earlier> [ever] (<verb_ahead>|~end|~die)|count for these", above) and above[-1].text != ":"
    whole = has("<term>|<dead>|count for these", above) and not has("<restricted>|following|below|and", above)
    return len(above) < len(tokens) and asked and whole


def _points_back(words: list[str], at: int) -> int:
    end = end_of("<earlier>", words, at)
    if (
        not end
        or words[end - 2 : end] == ["same", "person"]
        or words[at - 1 : at] in (["meet"], ["meets"], ["meeting"], ["break"], ["between"])
    ):
        return 0
    if words[at] in ("those", "these") and matcher(
        "<own_clause>" if words[at] == "those" else "[<quantity>] (<restricted>|<nouns>|<term>|:)"
    )(words, end):
        return 0
    alone = end == at + 1 and words[at] != "them" and words[at - 1 : at] not in (["of"], ["among"], ["for"], ["in"])
    return (
        0 if alone or matcher("such as|the same")(words, at) == {end} or words[at : at + 2] == ["such", "as"] else end
    )
