"""Shapes of sentence that hide what is measured, or out of whom, put into the plain one."""

from itertools import pairwise

from clues_core.cohort.grammar.phrases import PEOPLE_ENDINGS, end_of, start_of
from clues_core.cohort.grammar.request.idioms import has, row, sentences, standing_for
from clues_core.cohort.grammar.request.parts.items import Words, say
from clues_core.cohort.grammar.unread import Unanswerable

_PERCENT = "\\( [in] % \\)"
_VERB_LEFT_OUT = "(how many|what <percentage>) [of them] [actually|still] (do|does|did|are|were|have) [so] (?|.)"
_NOT_ALL = "not (all|every) [of [the|our]]"


def in_plain_order(tokens: Words) -> Words:
    for step in (
        _of_the_dead, _noun_first, _in_percent, _days_in_all, _of_the_stays, _only_from, _if_they, _their_visits,
        _year_last, _rate_first, _died_then, _how_many_do, _their_strength,
    ):  # fmt: skip
        tokens = step(tokens)
    return tokens


def _of_the_dead(tokens: Words) -> Words:
    """A "share of deaths" is out of those who died."""
    words = row(tokens)
    start = end_of("(what|what is the) <percentage> of [all|the] deaths", words, 0)
    for at in range(start, len(words)) if start else ():
        end = end_of("[that] (occurred|occur|happened|happen|were|took place)", words, at)
        if end and end_of("before|after|within|during|at|in ([the] hospital|§year)", words, end):
            return say("among patients who died", tokens[start:at], ", what percentage died", tokens[end:])
    return tokens


def _their_strength(tokens: Words) -> Words:
    """The share of those "starting a drug" who "received 80 mg" is out of all who start it."""
    words = [*row(tokens), "?"]
    start = end_of("what <percentage> of", words, 0)
    whom = start and end_of("<patients> (<verb.starting>|who <verb.started>) §drug", words, start)
    dose = whom and end_of("(~receive|~get|were (given|prescribed)) [the|a]", words, whom)
    end = dose and end_of("§number <mass>", words, dose)
    if not (end and end_of("[strength|dose|tablet] [(on|as|with) their first <noun>] ?", words, end)):
        return tokens
    return say("among", tokens[start:whom], ", what percentage started", tokens[whom - 1 : whom], tokens[dose:end], "?")


def _noun_first(tokens: Words) -> Words:
    """ "Hospitalised-with-pneumonia patients" had the illness in that stay."""
    words = row(tokens)
    for at in range(len(tokens)):
        end = end_of("(of|among|many|in) <admitted> (with|for) §condition", words, at)
        if end and (people := end_of("<patients>", words, end)):
            return say(tokens[: at + 1], tokens[end:people], tokens[at + 1 : end], tokens[people:])
    return tokens


def _in_percent(tokens: Words) -> Words:
    """A title that names no measure can give it as a unit: "Hypertension in diabetics (%)"."""
    words = row(tokens)
    at = start_of(_PERCENT, words)
    if at is None or has("<measure>|<counted>|<adherence>|persistence", [*tokens[:at], *tokens[at + 3 :]]):
        return tokens
    end = end_of(_PERCENT, words, at)
    if has("§measurement [<noun.measurement>|<nouns.measurement>] \\( [in] %", tokens):  # the unit of the test
        return tokens
    return say(tokens[: at + 1], standing_for(tokens[at + 1 : end - 1], ["percent"]), tokens[end - 1 :])


def _days_in_all(tokens: Words) -> Words:
    """ "How many days did patients spend in hospital?" asks for no single stay."""
    words = row(tokens)
    at = start_of("how many (days|nights) (did|were|of §drug did)", words)
    if (
        at is None
        or not has("(~spend|~get|~receive|<admitted>) (in|§word §year|?|,)", tokens)
        or has("per|each", tokens)
    ):
        return tokens
    each = has("<stat>|<usually>", tokens)
    if words[at + 3] == "of":
        said = ["how", "many", "days", "per", "patient"] if each else ["total", "duration"]
        return say(tokens[:at], standing_for(tokens[at : at + 3], said), tokens[at + 3 :])
    return tokens if each else say(tokens[:at], "total", tokens[at:])


def _of_the_stays(tokens: Words) -> Words:
    """ "Among admissions for it, how often was PCI performed?" is a share of them."""
    words = row(tokens)
    at = start_of("how often (was|were|is|are)", words)
    stays = end_of("(among|of|for|in) [all] [<term>] <visit>", words, 0)
    if not (at and stays and words[stays - 1].endswith("s")) or has("<people>", tokens[:at]):
        return tokens
    return say(tokens[:at], standing_for(tokens[at : at + 2], ["in", "what", "percentage"]), tokens[at + 2 :])


def _only_from(tokens: Words) -> Words:
    """Those who "were not diagnosed with it until 2015" were first diagnosed then or later."""
    words = row(tokens)
    for at in range(len(tokens)):
        end = end_of("(were|was) not <verb> [a|an] <term> (until|till)", words, at)
        since = end and end_of("§year|[the] age [of] §number", words, end)
        if since:
            when = (
                say("since", tokens[end:since])
                if since == end + 1
                else say("at age", tokens[since - 1 : since], "or older")
            )
            return say(
                tokens[: at + 1],
                "first",
                tokens[at + 2 : end - 1],
                when,
                tokens[end_of("[or (later|older)]", words, since) :],
            )
    return tokens


def _if_they(tokens: Words) -> Words:
    """The share who die "if they have a hip fracture" is out of those who have one."""
    words = row(tokens)
    start, at = (
        start_of("what <percentage> of <people>", words),
        start_of("[,] if they (have|had|are|were|take|took)", words),
    )
    if start is None or at is None or at < start or has(".|?|<excluding>", tokens[start:at]):
        return tokens
    end = next((to for to in range(at + 1, len(words)) if words[to] in (".", "?")), len(words))
    whom = tokens[end_of("[,] if they", words, at) : end]
    return say(tokens[:start], "among patients who", whom, ",", tokens[start:at], tokens[end:])


def _their_visits(tokens: Words) -> Words:
    """ "How many women's ER visits were for asthma?" counts visits."""
    words = row(tokens)
    for at in range(len(tokens)):
        start = end_of("how many|(number|<percentage>) of", words, at)
        whose = start and end_of("<sex>|<minor>|<stage>", words, start)
        if whose and "'" in tokens[whose - 1].typed.replace("’", "'") and end_of("<visit>", words, whose):
            end = next((to for to in range(whose, len(words)) if words[to] in (".", "?")), len(words))
            return say(tokens[:start], tokens[whose:end], ", among", tokens[start:whose], tokens[end:])
    return tokens


def _year_last(tokens: Words) -> Words:
    """ "Our 2020 stroke patients" had the stroke in that year."""
    words = row(tokens)
    for at in range(1, len(tokens)):
        end = end_of("§year (§condition|§procedure) <patients>", words, at)
        if end and words[at - 1] in ("many", "our", "the", "among"):
            return say(
                tokens[:at],
                tokens[at + 2 : end],
                "with a record of",
                [tokens[at + 1]],
                "in",
                [tokens[at]],
                tokens[end:],
            )
    return tokens


def _how_many_do(tokens: Words) -> Words:
    """After "Children should not get aspirin" or "Not all diabetics take it", "How many do?" asks for those who do."""
    said = list(sentences(tokens))
    for at, (before, sentence) in enumerate(pairwise(said)):
        if end_of(_VERB_LEFT_OUT, [*row(sentence), "?"], 0):
            words = row(before)
            found = (start_of(pattern, words) for pattern in ("(should|must) (not|never)", _NOT_ALL, "(do|does) not"))
            start = next((one for one in found if one is not None), None)
            if start is not None:
                end = end_of(f"{_NOT_ALL}|§word (not|never)", words, start)
                verb = "do" * (words[start] != "not" and words[end] != "be") or "are" * (words[end] == "be")
                said[at] = say(before[:start], verb, before[end + (verb == "are") :])
    tokens = say(*said)
    if has(f"{_NOT_ALL} [<term>] (<people>|§condition)", tokens) and has(
        "(how many|<percentage>) [of them] <finite>", tokens
    ):
        raise Unanswerable("“Not all” says nothing of who is counted. Ask for those who do, or for those who do not.")
    return tokens


def _rate_first(tokens: Words) -> Words:
    """The "admission rate for COPD" is that of stays for it."""
    words = row(tokens)
    for at in range(len(tokens)):
        visit = end_of("<visit>", words, at)
        end = visit and end_of("(rate|rates) (for|due to) [a|an] §condition", words, visit)
        whom = end and (tokens[end - 1].text.endswith(PEOPLE_ENDINGS) or has("(all|any) cause", tokens))
        if end and not (whom or end_of("<people>|<versus>|and|or|, <term>", words, end)):
            return say(tokens[:at], [tokens[visit]], "of", tokens[at:visit], tokens[visit + 1 :])
    return tokens


def _died_then(tokens: Words) -> Words:
    """In "died without dementia in 2020", the year is that of the death."""
    words = row(tokens)
    for at in range(len(tokens)):
        end = end_of("died (without|with no) [a|an|any] [<history>|diagnosis of] §condition [<noun>]", words, at)
        if end and (year := end_of("in §year", words, end)) and not end_of("<to>|or|and", words, year):
            return say(tokens[: at + 1], tokens[end:year], tokens[at + 1 : end], tokens[year:])
    return tokens
