"""Words that a request leaves out because it has said them already."""

from clues_core.cohort.grammar.phrases import end_of, start_of
from clues_core.cohort.grammar.request import pointing_back as back
from clues_core.cohort.grammar.request.idioms import has, row, standing_for, without_misleading
from clues_core.cohort.grammar.request.named_groups import with_groups_named
from clues_core.cohort.grammar.request.parts.items import Words, say
from clues_core.cohort.grammar.request.pointing_back import VALUE, WENT
from clues_core.cohort.grammar.request.reordering import in_plain_order

_LEFT = "discharged [alive] (after|following|from|with)"

_COMBINED = "§drug plus [a|an] §drug|combination [therapy|treatment] (with|of) §drug and [a|an] §drug"
_PLACES = {
    "inpatient": "in [the] hospital|as inpatients|(in|during) (a|an) (<visit.inpatient>|inpatient setting)",
    "emergency": "(in|at) the <setting.emergency>",
    "outpatient": "as outpatients|in (an|the) outpatient setting",
}
_REASON = "(for|with|due to|because of) [a|an] [diagnosis of] §condition [or §condition]"
_SOME = "[at least] (§number|one|two|three|four|five) [<or_more>]"
_IN_A_SETTING = f"{_SOME} <setting>"
_CODES = "(diagnosis|diagnoses|code|codes|claim|claims)"
# The first of two alternatives, the second, and the words after the second that hold of both.
_SHARED = (
    (WENT, f"or [were|was|been] {WENT}", _REASON),
    ("(had|have|has|with|both) [a|an] <visit>", "and [a|an] <visit>", _REASON),
    (f"<visit>|{_IN_A_SETTING}|{_SOME} {_CODES}", f"[,] or {_SOME} <visit>", _REASON),
    (f"{_SOME} <visit>", "[,] or (a|an) <visit>", _REASON),
    (_IN_A_SETTING, f"[,] or {_IN_A_SETTING}", f"({_CODES} (of|for) §condition|§condition {_CODES})"),
    (f"{_IN_A_SETTING} {_CODES}", f"[,] or {_IN_A_SETTING} {_CODES}", "(of|for) §condition"),
)


def completed(tokens: Words) -> Words:
    for step in (
        with_groups_named,
        back.not_the_nearest,
        without_misleading,
        in_plain_order,
        _where_diagnosed,
        _of_a_drug,
        _with_that_drug,
        _either_value,
        back.of_their_drug,
        back.first_of_them,
        _from_discharge,
        back.for_it,
        _of_both,
        back.after_an_earlier_one,
        _in_their_history,
        _whose_years,
        back.of_their_own,
        back.the_next_one,
        _every_episode,
        back.that_value,
        _near_end_first,
        _first_after_diagnosis,
        back.the_year_after,
        _already,
        back.while_on_it,
        back.no_earlier_one,
        back.another_kind,
        back.others_of_its_class,
        back.their_last_value,
        back.those_tested,
    ):
        tokens = step(tokens)
    return tokens


def _of_a_drug(tokens: Words) -> Words:
    """ "Warfarin-experienced" is an earlier use, and "warfarin plus aspirin" a use at the same time."""
    words = [*row(tokens), "."]
    for at in range(len(tokens)):
        if end := end_of("§drug experienced <patients>", words, at):
            return say(tokens[:at], tokens[at + 2 : end], "with a history of", [tokens[at]], tokens[end:])
        if end := end_of("(are|were) §drug experienced", words, at):
            return say(tokens[:at], "had a history of", [tokens[at + 1]], tokens[end:])
        if (end := end_of(_COMBINED, words, at)) and end_of(".|?|,|<versus>", words, end):
            one, other = ([token] for token in tokens[at:end] if token.topics)
            return say(tokens[:at], one, "together with", other, tokens[end:])
    return tokens


def _where_diagnosed(tokens: Words) -> Words:
    """The share of those with an illness who "were diagnosed in the ER" had that illness recorded there."""
    words = row(tokens)
    ill = [token for token, word in zip(tokens, words, strict=True) if word == "§condition"]
    treated = has("(treated|managed) as", tokens) and not has("no|not|without|<history>|any", tokens)
    verbs = "(were|are) (treated|managed)" if treated else "(were|are) [first] diagnosed"
    for at in range(len(tokens)) if len(ill) == 1 and (treated or has("<percentage>", tokens)) else ():
        said = end_of(verbs, words, at)
        kind = next((k for k, place in _PLACES.items() if said and end_of(place, words, said)), None)
        if kind and ill[0] in tokens[:at]:
            first, end = "first" * (said - at == 3), end_of(_PLACES[kind], words, said)
            return say(tokens[:at], "had a", first, "diagnosis of", ill, "in an", kind, "visit", tokens[end:])
    return tokens


def _either_value(tokens: Words) -> Words:
    """In "a BMI under 18 or over 40", both numbers are of the BMI."""
    words = row(tokens)
    for at in range(len(tokens)):
        first = end_of(f"§measurement [<noun.measurement>] [of] {VALUE} [,] or", words, at)
        second = first and end_of(VALUE, words, first)
        sides = {
            bool(end_of("<compare.over>|<compare.from>", words, n))
            for n in range(at, second)
            if end_of("<compare>", words, n)
        }
        if len(sides) == 2 and not end_of("<years>|<years_old>|<unit>|<term>|<nouns>|<visit>", words, second):
            return say(tokens[:first], [tokens[at]], tokens[first:])
    return tokens


def _of_both(tokens: Words) -> Words:
    """In "1 inpatient or 2 outpatient diagnoses of asthma", both are of asthma."""
    words = row(tokens)
    for one, other, shared in _SHARED:
        for at in range(len(tokens)):
            if (first := end_of(one, words, at)) and (second := end_of(other, words, first)):
                end = end_of(shared, words, second)
                if end and not end_of("<patients>|<or> §condition", words, end):
                    return say(tokens[:first], tokens[second:end], tokens[first:])
    return tokens


def _from_discharge(tokens: Words) -> Words:
    """For those "discharged after" a stay, "within 30 days" starts then."""
    words = [*row(tokens), "."]
    left = next((at for at in range(len(tokens)) if end_of(_LEFT, words, at)), len(tokens))
    for at in range(left, len(tokens)):
        if (end := end_of("within <quantity> <unit>", words, at)) and words[end] in (".", "?", ","):
            return say(tokens[:end], "of discharge", tokens[end:])
    return tokens


def _in_their_history(tokens: Words) -> Words:
    """The history of those who start something ends there."""
    words = [*row(tokens), "."]
    at = start_of("in their [medical] history (.|?)", words)
    if at is None or not has("<verb.starting>|<verb.started>|initiators|starters|<new> [§drug] <users>", tokens[:at]):
        return tokens
    end = end_of("in their [medical] history", words, at)
    return say(tokens[:at], standing_for(tokens[at:end], ["beforehand"]), tokens[end:])


def _whose_years(tokens: Words) -> Words:
    """A rate "per 1,000 woman-years" is that of women."""
    for years, named, whom in (("woman|women", "<sex>", "women"), ("child", "<stage>|<compare>|<aged>", "children")):
        at = start_of(f"({years}) years", row(tokens))
        if at is not None and not has(named, [*tokens[:at], *tokens[at + 1 :]]):
            return say(tokens, "." * (tokens[-1].text not in ".?"), "only", whom)
    return tokens


def _every_episode(tokens: Words) -> Words:
    """With a clean window, a rate of "recurrent" episodes is of all of them, and not only of those after the first."""
    at = start_of("rate of recurrent §condition", row(tokens))
    if at is None or not has("episodes", tokens) or has("<first>|<after>|<prior>|history", tokens):
        return tokens
    return say(tokens[: at + 2], tokens[at + 3 :])


def _near_end_first(tokens: Words) -> Words:
    """ "Between 365 and 31 days before" is 31 to 365 days before."""
    at = start_of("between §number and §number <unit> (<before>|earlier|beforehand)", row(tokens))
    far, near = (tokens[at + 1].text, tokens[at + 3].text) if at is not None else ("", "")
    if at is None or not (far.isdecimal() and near.isdecimal() and int(far) > int(near)):
        return tokens
    return say(tokens[: at + 1], tokens[at + 3 : at + 4], "and", tokens[at + 1 : at + 2], tokens[at + 4 :])


def _first_after_diagnosis(tokens: Words) -> Words:
    """Survival "from the first chemotherapy after diagnosis" starts at the first one that follows the illness."""
    words, treated = [*row(tokens), "."], "(§drug|§procedure)"
    ill = [token for token, word in zip(tokens, words, strict=False) if word == "§condition"]
    at = start_of(f"[measured|counted] from (the|their) first {treated} [date|after diagnosis] (.|?)", words)
    if at is None or len(ill) != 1 or not has("<survival>", tokens):
        return tokens
    start = next(token for token in tokens[at:] if token.topics)
    if has("after diagnosis", tokens[at:]):
        return say(tokens[:at], "after their first (", [start], "after their first", ill, ")")
    named = start_of(f"{treated} after diagnosis", words)
    return tokens[:at] if named is not None and tokens[named].topics == start.topics else tokens


def _already(tokens: Words) -> Words:
    """Unless patients start something, "had already tried both" says before nothing."""
    at = start_of("had already (tried|taken|had|received|used) both", row(tokens))
    starts = at is not None and has("<verb.starting>|<verb.started>|initiators|starters|<new> <users>", tokens[:at])
    return tokens if at is None or starts else [*tokens[: at + 1], *tokens[at + 2 :]]


def _with_that_drug(tokens: Words) -> Words:
    """ "Anticoagulation with apixaban" is apixaban."""
    at = start_of("§drug with §drug", row(tokens))
    if at is None or tokens[at].topics[0].name not in tokens[at + 2].broader:
        return tokens
    return [*tokens[:at], *tokens[at + 2 :]]
