"""A follow-up that makes or changes the groups: "versus simvastatin", "by whether they have diabetes"."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from clues_core.cohort import amendments
from clues_core.cohort.arms import Unlike, with_and_without
from clues_core.cohort.grammar.phrases import end_of
from clues_core.cohort.grammar.request.idioms import has, row
from clues_core.cohort.grammar.sequel_records import is_all, sets_in, term_of, tokens_of
from clues_core.cohort.grammar.sequel_terms import TOO
from clues_core.cohort.grammar.tokens import Token, typed
from clues_core.errors import Declined
from clues_core.records.definition import Definition, Topic, Trait, find

Amend = Callable[[Definition, Sequence[Token]], Definition]
_OPENING = "[<once_more>] [(could|can) you] [please]"
_AGAINST = "<versus>|how (does|do) (that|it|this|they) compare (with|to)|compare [it|that|this|them] (with|to|against)"
_LACKING = "[<people>] (without|who (do|did) not (have|take)|not on) [it|one|<term>]|non <users>"
_BY_PRESENCE = (
    "(<by> [(that|it|this) by]|(split|stratify) [it|that|this] by) whether [or not] they <having> <term>"
    "|[compare] [<people>] with (and|<versus>) without <term>|[compare] <term> (with|and|<versus>) non <term>"
    "|[compare] [<people>] with <term> (and|<versus>) [<people>] without [it]"
)
_ANOTHER_EDIT = "limit|restrict|only|just|split|break|stratify|show|exclude|drop|remove|make|use|both sexes"
_ONE = "[in|for|among] [<people> (with|on|taking)|[new] <users> of] (<term>|<sex>) [<people>]"
_A_GROUP = "[in|for|among] [current] (<term> [<people>]|<people> (with|on) <term>|<compare> (§decade|§number))"


def regrouped(d: Definition, tokens: Sequence[Token], amend: Amend) -> Definition:
    """Any other follow-up changes each group alike. Two that are joined by "and" are made in turn."""
    try:
        return _regrouped(d, tokens, amend)
    except Declined:
        words = row(tokens)
        at = next((at for at in range(2, len(words)) if end_of(f"[,] and [then|also] ({_ANOTHER_EDIT})", words, at)), 0)
        if not at:
            raise
    return regrouped(_regrouped(d, tokens[:at], amend), tokens[end_of("[,] and [then|also]", words, at) :], amend)


def _regrouped(d: Definition, tokens: Sequence[Token], amend: Amend) -> Definition:
    words = [token for token in tokens if token.text not in ("?", ".", "!")]
    words = words[end_of(_OPENING, row(words), 0) :]
    arms = _changed(d, words, amend) if d.groups else _made(d, words, amend)
    return amendments.together(arms) if arms else amendments.each_group(d, lambda arm: amend(arm, tokens))


def _made(d: Definition, words: list[Token], amend: Amend) -> list[Definition]:
    terms, end = [token for token in words if token.topics], end_of(_AGAINST, row(words), 0)
    if any(topic in sets_in(d.measure) for token in terms for topic in token.topics):
        return []  # a group would be set apart by what is measured
    if is_all(_BY_PRESENCE, words) and len({token.topics for token in terms}) == 1:
        topic = terms[0].topics[0]
        having = d if topic in sets_in(d.cohort) else amend(d, [*tokens_of("only patients with"), terms[0]])
        return _with_and_without(having, topic)
    if end and is_all(_LACKING, words[end:]):
        meant = [topic for topic in sets_in(d.cohort) if not terms or topic in terms[0].topics]
        meant = [topic for topic in meant if topic.domain == "drug" or not has("<users>|take|on", words)]
        return _with_and_without(d, meant[0]) if len(meant) == 1 else []
    if end and is_all("<term> [, <term> [,]] and <term>", words[end:]):
        others = [amend(d, [*tokens_of("what about"), term]) for term in terms]
        return [_named(d, _apart(d, others[0])), *(_named(other, _apart(other, d)) for other in others)]
    if (end and is_all(_ONE, words[end:])) or is_all("put <term> [<people>] (next to|beside) (it|that)", words):
        other = amend(d, [*tokens_of("what about"), *(words[end:] if end else terms)])
        return [_named(d, _apart(d, other)), _named(other, _apart(other, d))]
    if is_all("[split|stratify] <by> <term> , <term> [, <term>] [, <term>] [,] and <term>", words):
        if any(topic.domain == terms[0].topics[0].domain for topic in sets_in(d.measure)):
            raise Unlike("Those could be groups of patients, or kinds of what is measured. Ask for each apart.")
        groups = [[*tokens_of("patients with"), term] for term in terms]
        return [_named(_as_a_group(d, group, terms, amend), group[-1].topics[0].name) for group in groups]
    start = end_of("[compare]", row(words), 0)
    groups = _parted(words[start:])
    if len(groups) > 1 and all(is_all(_A_GROUP, group) for group in groups):
        return [_named(_as_a_group(d, group, terms, amend), typed(group).removeprefix("in ")) for group in groups]
    return []


def _parted(words: list[Token]) -> list[list[Token]]:
    for at in range(1, len(words)):
        if end := end_of("<versus>", row(words), at):
            return [words[:at], *_parted(words[end:])]
    return [words]


def _as_a_group(d: Definition, group: list[Token], terms: list[Token], amend: Amend) -> Definition:
    """Where the question already has one of the groups' terms, the other takes its place."""
    own = next((token for token in group if token.topics), None)
    known = [topic for topic in sets_in(d.cohort) if any(topic in token.topics for token in terms)]
    if own and known:
        return d if known[0] in own.topics else _replaced(d, known[0], own, amend)
    changed = amend(d, [*tokens_of("only"), *group])
    drugs = {topic for topic in sets_in(d.cohort) if topic.domain == "drug"}
    if own and own.topics[0].domain == "drug" and drugs & set(sets_in(changed.cohort)):
        raise Unlike("It is unclear whether the groups would also take the earlier drug. Ask the whole question anew.")
    return changed


def _replaced(d: Definition, old: Topic, new: Token, amend: Amend) -> Definition:
    return _named(amend(d, [*tokens_of("replace"), term_of(old), *tokens_of("with"), new]), new.typed)


def _changed(d: Definition, words: list[Token], amend: Amend) -> list[Definition]:
    """Where each group has a term of its own, one of them can be replaced, or another added."""
    arms, terms = list(d.arms()), [token for token in words if token.topics]
    own = [[t for t in sets_in(arm.cohort) if sum(t in sets_in(other.cohort) for other in arms) == 1] for arm in arms]
    if any(len(topics) != 1 for topics in own):
        return []
    if is_all(f"add <term>|{TOO}", words) and terms[0].topics[0].domain == own[0][0].domain:
        # The last group is the one that the others are held against.
        return [*arms[:-1], _replaced(arms[0], own[0][0], terms[0], amend), arms[-1]]
    if is_all("[put|use] <term> (instead of|in place of|rather than) <term>", words):
        terms.reverse()
    elif not is_all("(replace|swap|change|switch) <term> (with|for|to|by) <term>", words):
        return []
    at = next((at for at, topics in enumerate(own) if topics[0] in terms[0].topics), None)
    return [] if at is None else [*arms[:at], _replaced(arms[at], own[at][0], terms[1], amend), *arms[at + 1 :]]


def _with_and_without(d: Definition, topic: Topic) -> list[Definition]:
    having, lacking = with_and_without(d, [topic])
    return [_named(having, f"with {topic.name}"), _named(lacking, f"without {topic.name}")]


def _apart(d: Definition, other: Definition) -> str:
    """The one term or sex that sets a group apart."""
    names = [topic.name for topic in sets_in(d.cohort) if topic not in sets_in(other.cohort)]
    names += [trait.value for trait in find(d.cohort, Trait) if trait not in find(other.cohort, Trait)]
    if len(names) != 1:
        raise Unlike("It is unclear what would set the groups apart. Name both, as in “smokers versus never smokers”.")
    return names[0]


def _named(arm: Definition, name: str) -> Definition:
    return arm.model_copy(update={"cohort": replace(arm.cohort, name=name[:100])})
