"""Words to a plan. Every word is accounted for, or the text is declined."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from itertools import pairwise

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.amounts import is_unit, named_number
from clues_core.cohort.grammar.assemble import assemble
from clues_core.cohort.grammar.cursor import Cursor, plain_words
from clues_core.cohort.grammar.periods import MONTHS
from clues_core.cohort.grammar.phrases import PART_WORDS, WORDS, lemma, matcher
from clues_core.cohort.grammar.question import question
from clues_core.cohort.grammar.request.idioms import sentences
from clues_core.cohort.grammar.request.inert import is_inert
from clues_core.cohort.grammar.stages import Meanings, smoking_apart, types_apart, with_stages
from clues_core.cohort.grammar.tokens import Token, typed
from clues_core.cohort.grammar.topics import DOMAINS
from clues_core.cohort.grammar.unread import NOTHING_ASKED, Unfitted
from clues_core.cohort.plan import Plan
from clues_core.records.definition import Topic, find

_LONGEST_TERM = 16
_DATES_IT = (["time", "of"], ["time", "from"], ["date", "of"], ["year", "of"], ["age", "at"], [",", "for"])


def is_known(token: Token) -> bool:
    """Whether the grammar or the vocabulary has some use for the token."""
    text = token.text
    if token.topics or token.quoted:
        return bool(token.topics)
    if _is_grammar(text) or is_unit(text) or any(map(str.isdigit, text)) or text in "()?.,;:!" or text[0] == "§":
        return True
    return text in PART_WORDS or lemma(text) in PART_WORDS or is_inert(text)


def _is_grammar(word: str) -> bool:
    return word in WORDS or word in MONTHS or word.isdigit() or named_number(word) is not None


def tag_terms(
    tokens: Sequence[Token], meanings: Meanings, saved: Callable[[Sequence[str]], bool] = lambda _: False
) -> list[Token]:
    """Joins each longest run of words that the vocabulary knows into one token.

    A name that users have `saved` can be made of the grammar's own words, as "study drugs" is.
    """
    tagged: list[Token] = []
    at, tokens = 0, with_stages(types_apart(smoking_apart(list(tokens))), meanings)
    while at < len(tokens):
        token, length = tokens[at], 1
        if token.quoted:
            token = replace(token, topics=meanings([token.text]))
        elif not token.topics:
            for size in range(min(_LONGEST_TERM, len(tokens) - at), 0, -1):
                run = tokens[at : at + size]
                words = [token.text for token in run]
                own = saved(words) and (size > 1 or not _is_grammar(words[0]))
                if words[-2:] == [",", "ex"]:  # “smokers, ex-smokers” does not start with “Smoker, ex”
                    continue
                if (topics := _term(run, meanings, own=own)) and not _better_apart(words, meanings):
                    texts = " ".join(t.text for t in run), " ".join(t.typed for t in run)
                    token, length = (
                        Token(*texts, topics=topics, saved=own, span=(run[0].span[0], run[-1].span[1])),
                        size,
                    )
                    break
        tagged.append(_same_term(token, tagged, meanings))
        at += length
    return _sharing_a_noun(tagged, meanings)


def _sharing_a_noun(tagged: list[Token], meanings: Meanings) -> list[Token]:
    """In "lung, colon or pancreatic cancer", each is a cancer."""
    for at in reversed(range(len(tagged) - 2)):
        token, link, following = tagged[at : at + 3]
        following = tagged[at + 3] if following.text in ("or", "and") and at + 3 < len(tagged) else following
        if (
            link.text in (",", "or", "/", "and", "vs", "versus")
            and following.topics
            and " " in following.text
            and _may_share(token)
        ):
            text = f"{token.text} {following.text.split()[-1]}"
            tagged[at] = replace(token, text=text, topics=topics) if (topics := meanings(text.split())) else token
    return tagged


def _may_share(token: Token) -> bool:
    return not is_known(token) or token.text == "current"


def _same_term(token: Token, earlier: Sequence[Token], meanings: Meanings) -> Token:
    """After "GI bleed", "a prior bleed" is that term again. After "asthma", "an exacerbation" is one of asthma."""
    led = earlier and earlier[-1].text in ("prior", "previous", "earlier", "the", "a", "an", "any", "no", "one", "more")
    led = led or (earlier and earlier[-1].text in ("§include", "§exclude", "that", "first", "second", "of", "have"))
    led = led or (earlier and (earlier[-1].text.isdigit() or earlier[-1].text in ("+", ",", ";")))
    terms = {other for other in earlier if other.topics}
    endings = (f" {token.text}", f" {token.text.removesuffix('s')}")
    # After "hip fracture", "the fracture" is not any fracture.
    wider = {
        other for other in terms if token.topics and (other.text.endswith(endings) or f"{token.text} of " in other.text)
    }
    listed = any({*pair} & wider and {t.text for t in pair} & {"or", "/"} for pair in pairwise(earlier))
    if len({other.topics for other in wider}) == 1 and not listed and not token.quoted and _points_back(earlier):
        return replace(min(wider, key=lambda other: other.span), span=token.span)
    if not led or token.quoted or is_known(token):
        return token
    named = {other for other in terms if other.text.endswith(f" {token.text}") and earlier[-1].text not in ("a", "an")}
    named = named or {other for other in terms if earlier[-1].text != "a" and _in_other_words(other, token, meanings)}
    joined = {f"{token.text.removesuffix('s')} of {other.topics[0].name.lower()}" for other in terms}
    named = named or {Token(text, token.typed, topics=topics) for text in joined if (topics := meanings(text.split()))}
    return replace(named.pop(), span=token.span) if len(named) == 1 else token


def _in_other_words(term: Token, last: Token, meanings: Meanings) -> bool:
    """A "bleed" is a gastrointestinal hemorrhage that was named, since a gastrointestinal bleed is one."""
    *first, _ = term.text.split()
    return bool(first) and meanings([*first, last.text]) == term.topics


def _points_back(earlier: Sequence[Token]) -> bool:
    words = [token.text for token in earlier[-2:]]
    if words == ["a", "second"] and any("malignant" in t.name.lower() for token in earlier for t in token.topics):
        return False  # a second cancer is another kind
    return words[-1] in ("the", "their", "that", "this", "first", "second", "at", "§include") or words in _DATES_IT


def _term(run: Sequence[Token], meanings: Meanings, *, own: bool) -> tuple[Topic, ...]:
    words = [token.text for token in run]
    grammar = all(map(_is_grammar, words)) and not matcher("<drug_class>")(words, 0)
    if (grammar and not own) or any(t.quoted or t.topics or t.text.startswith("§") for t in run):
        return ()
    edges = (words[0], words[-1])
    if not all(word[0].isalnum() for word in edges) or {"of", "the"} & set(edges) or words[0] in ("a", "an"):
        return ()
    return meanings(words)


def _better_apart(words: list[str], meanings: Meanings) -> bool:
    """A vocabulary also names "history of stroke", "warfarin therapy" and "A and B"; a question means their parts."""
    for end in matcher("[no] (history|diagnosis|use) of")(words, 0):
        if end < len(words) and meanings(words[end:]):
            return True
    if len(words) > 2 and words[-1] == "mg" and meanings(words[:-2]):
        return True
    if len(words) > 1 and words[-1] in ("therapy", "treatment", "use", "prescription", "user"):
        return any(topic.domain in DOMAINS["drug"] for topic in meanings(words[:-1]))
    return any(
        w in ("and", "or") and meanings(words[:i]) and meanings(words[i + 1 :]) for i, w in enumerate(words) if i
    )


def parse(tokens: Sequence[Token], choices: Choices, today: date) -> Plan:
    """The plan of a question in the grammar's own words. `choices` answers what the wording leaves unsaid."""
    c = Cursor(tokens, choices, today)
    if (sketch := question(c)) is None:
        raise _refusal(tokens, c)
    plan = assemble(sketch, choices, today)
    if choices.facts and (lost := _lost_term(tokens, plan)):
        raise Unfitted(f"The planner could not fit “{lost.typed}” into the question.", [lost.typed], [lost], "")
    return plan


def _lost_term(tokens: Sequence[Token], plan: Plan) -> Token | None:
    """A last guard: each term must be found again in the plan, unless its class or its examples stand for it."""
    if any(topic.codes for topic in find(plan, Topic)):  # codes stand for the term that they define
        return None
    names = {topic.name for topic in find(plan, Topic)}
    terms = [token for token in tokens if token.topics]
    kept = [token for token in terms if any(topic.name in names for topic in token.topics)]
    names |= {name for token in kept for name in token.broader}
    return next((t for t in terms if names.isdisjoint({*t.broader, *(topic.name for topic in t.topics)})), None)


def unknown_runs(tokens: Sequence[Token]) -> list[tuple[int, int]]:
    """The start and end of each run of words that are neither grammar nor terms."""
    runs: list[tuple[int, int]] = []
    for at, token in enumerate(tokens):
        if not is_known(token):
            runs.append((runs.pop()[0], at + 1) if runs and runs[-1][1] == at else (at, at + 1))
    return runs


def causal_words(tokens: Sequence[Token]) -> str:
    """The first words that ask about cause and effect. Those of "all-cause" and "or worse" do not."""
    plain = plain_words(tokens)
    starts = (at for at in range(len(plain)) if not (at and matcher("<not_causal>")(plain, at - 1)))
    found = ((at, end) for at in starts for end in matcher("<causal>")(plain, at))
    return next((" ".join(t.typed for t in tokens[at:end]) for at, end in found), "")


def _refusal(tokens: Sequence[Token], c: Cursor) -> Unfitted:
    rest = typed(next(sentences(tokens[c.at : c.at + 12]), [])).rstrip(" ?.")
    message = f"The planner could not fit “{rest}” into the question." if rest else NOTHING_ASKED
    return Unfitted(f"{message} {c.complaint}".strip(), [rest] * bool(rest), tokens[c.at :], c.complaint)
