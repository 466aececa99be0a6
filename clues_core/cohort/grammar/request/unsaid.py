"""Words that a request leaves out because it has said them already."""

from clues_core.cohort.grammar.phrases import end_of, start_of
from clues_core.cohort.grammar.request.idioms import has, row, standing_for, without_misleading
from clues_core.cohort.grammar.request.named_groups import with_groups_named
from clues_core.cohort.grammar.request.parts.items import Words, say
from clues_core.cohort.grammar.request.reordering import in_plain_order

_COUNTED = "(<quantity> [<or_more>]|single) (prescription|prescriptions|fill|fills|dispensings)|number of fills"
_USERS = "§drug (<users>|initiators|starters)|(<users>|initiators) of §drug|(started|starting) §drug"
_LEFT = "discharged [alive] (after|following|from|with)"

_COMBINED = "§drug plus [a|an] §drug|combination [therapy|treatment] (with|of) §drug and [a|an] §drug"
_VALUE = "<compare> §number [%|§word / §word|mmhg]"
_PLACES = {
    "inpatient": "in [the] hospital|as inpatients|(in|during) (a|an) (<visit.inpatient>|inpatient setting)",
    "emergency": "(in|at) the <setting.emergency>",
    "outpatient": "as outpatients|in (an|the) outpatient setting",
}
_WENT = "(<admitted>|<attend.emergency>)"
_REASON = "(for|with|due to|because of) [a|an] [diagnosis of] §condition [or §condition]"
_SOME = "[at least] (§number|one|two|three|four|five) [<or_more>]"
_IN_A_SETTING = f"{_SOME} <setting>"
_CODES = "(diagnosis|diagnoses|code|codes|claim|claims)"
# The first of two alternatives, the second, and the words after the second that hold of both.
_SHARED = (
    (_WENT, f"or [were|was|been] {_WENT}", _REASON),
    ("(had|have|has|with|both) [a|an] <visit>", "and [a|an] <visit>", _REASON),
    (f"<visit>|{_IN_A_SETTING}|{_SOME} {_CODES}", f"[,] or {_SOME} <visit>", _REASON),
    (f"{_SOME} <visit>", "[,] or (a|an) <visit>", _REASON),
    (_IN_A_SETTING, f"[,] or {_IN_A_SETTING}", f"({_CODES} (of|for) §condition|§condition {_CODES})"),
    (f"{_IN_A_SETTING} {_CODES}", f"[,] or {_IN_A_SETTING} {_CODES}", "(of|for) §condition"),
)


def completed(tokens: Words) -> Words:
    for step in (
        with_groups_named, without_misleading, in_plain_order, _where_diagnosed, _of_a_drug, _either_value,
        _of_their_drug, _first_of_them, _from_discharge, _for_it, _of_both, _after_an_earlier_one, _in_their_history,
        _whose_years, _of_their_own, _the_next_one, _every_episode, _that_value, _near_end_first,
        _the_younger, _first_after_diagnosis, _the_year_after, _already, _while_on_it, _no_earlier_one, _another_kind,
    ):  # fmt: skip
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
        first = end_of(f"§measurement [<noun.measurement>] [of] {_VALUE} [,] or", words, at)
        second = first and end_of(_VALUE, words, first)
        sides = {
            bool(end_of("<compare.over>|<compare.from>", words, n))
            for n in range(at, second)
            if end_of("<compare>", words, n)
        }
        if len(sides) == 2 and not end_of("<years>|<years_old>|<unit>|<term>|<nouns>|<visit>", words, second):
            return say(tokens[:first], [tokens[at]], tokens[first:])
    return tokens


def _for_it(tokens: Words) -> Words:
    """Those "admitted for it" were admitted for the only illness that was named."""
    words = row(tokens)
    for at in range(len(tokens)):
        if end := end_of(f"({_WENT}|<visit>) (for|because of|due to) it", words, at):
            named = {t.topics: t for t, word in zip(tokens[:at], words, strict=False) if word == "§condition"}
            if len(named) == 1:
                return say(tokens[: end - 1], list(named.values()), tokens[end:])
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


def _of_their_drug(tokens: Words) -> Words:
    """The "two fills" of statin users are of a statin."""
    words, drugs = row(tokens), list({t.topics: t for t in tokens if row([t]) == ["§drug"]}.values())
    for at in range(len(tokens)) if len(drugs) == 1 and has(_USERS, tokens) and not has("§include", tokens) else ():
        end = 0 if words[at - 1] in ("is", "as", "means") else end_of(_COUNTED, words, at)
        end = end or (at + 1) * bool(end_of("prescriptions per §drug <users>", words, at))
        if end and not end_of("(of|for) (<term>|a|an|any|it|the|other|anything)|<term>", words, end):
            return say(tokens[:end], "of", drugs, tokens[end:])
    return tokens


def _from_discharge(tokens: Words) -> Words:
    """For those "discharged after" a stay, "within 30 days" starts then."""
    words = [*row(tokens), "."]
    left = next((at for at in range(len(tokens)) if end_of(_LEFT, words, at)), len(tokens))
    for at in range(left, len(tokens)):
        if (end := end_of("within <quantity> <unit>", words, at)) and words[end] in (".", "?", ","):
            return say(tokens[:end], "of discharge", tokens[end:])
    return tokens


def _after_an_earlier_one(tokens: Words) -> Words:
    """A visit "within 30 days of another" hangs from any of its kind, and not from the first or the second."""
    words = [*row(tokens), "."]
    for at in range(len(tokens)):
        start = end_of("(a|an|a second|a repeat|another)", words, at)
        named = start and end_of("<visit>|§condition|§procedure", words, start)
        window = named and end_of("within <quantity> <unit> (of|after|following)", words, named)
        other = window and end_of("another|(a|an|any) (earlier|previous|prior)", words, window)
        if not other:
            continue
        kind, again = tokens[start:named], end_of("<visit>|<term>", words, other)
        end = again or end_of("one", words, other) or other
        same = not again or [t.topics or t.text for t in tokens[other:end]] == [t.topics or t.text for t in kind]
        if same and words[end] in (".", "?", ","):
            return say(tokens[:at], "a", tokens[start : window - 1], "after any", kind, tokens[end:])
    return tokens


def _first_of_them(tokens: Words) -> Words:
    """After "albuterol fills", "the first one" is a fill."""
    words = row(tokens)
    at = start_of("(<after>|of) (the|their) first one", words)
    ends = {n: end_of("<term> <nouns>|<nouns> of <term>", words, n) for n in range(at or 0)}
    named = [token for start, end in ends.items() for token in tokens[start:end] if token.topics]
    if at is None or len(named) != 1 or not has("<stat> number of", tokens[:at]):
        return tokens
    one = words.index("one", at)
    return say(tokens[:one], named, tokens[one + 1 :])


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


def _of_their_own(tokens: Words) -> Words:
    """Those on one drug who "had at least 3 prescriptions" had them of it."""
    words, terms = [*row(tokens), "."], [token for token in tokens if token.topics]
    for kind, nouns in (("§drug", "(prescription|prescriptions|fill|fills)"), ("§condition", "diagnoses")):
        counted = f"(had|have|filled|received) [<compare>|only|just|exactly] <quantity> [<or_more>] {nouns}"
        at = start_of(f"{counted} (.|?|in §year|[at least] §number <unit> apart)", words)
        if at is not None and len(terms) == 1 and has(kind, tokens[:at]):
            end = end_of(counted, words, at)
            return say(tokens[:end], "of", terms, tokens[end:])
    return tokens


def _the_next_one(tokens: Words) -> Words:
    """After an HbA1c, "the next test" is an HbA1c."""
    for kind, nouns in (("§measurement", "<noun.measurement>"), ("§drug", "prescription|fill|dose")):
        at = start_of(f"(the|their) next ({nouns}) (.|?|,)", [*row(tokens), "."])
        named = {token.topics: token for token in tokens[: at or 0] if row([token]) == [kind]}
        if at is not None and len(named) == 1:
            return say(tokens[: at + 2], list(named.values()), tokens[at + 2 :])
    return tokens


def _every_episode(tokens: Words) -> Words:
    """With a clean window, a rate of "recurrent" episodes is of all of them, and not only of those after the first."""
    at = start_of("rate of recurrent §condition", row(tokens))
    if at is None or not has("episodes", tokens) or has("<first>|<after>|<prior>|history", tokens):
        return tokens
    return say(tokens[: at + 2], tokens[at + 3 :])


def _that_value(tokens: Words) -> Words:
    """Of those "with an LDL in the year after", those who "got below 70" had such an LDL in that year."""
    words = [*row(tokens), "."]
    at = start_of("with (a|an) §measurement (measured|recorded|result|test) (in|within|during)", words)
    asked = start_of(f", what <percentage> (got|reached|achieved) {_VALUE} [at least once] (.|?)", words)
    if at is None or asked is None or asked < at or has("<last>|,", tokens[at:asked]):
        return tokens
    value = end_of(", what <percentage> §word", words, asked)
    when = tokens[at + 4 : asked]
    return say(tokens[: value - 1], "had", tokens[at + 1 : at + 3], tokens[value : end_of(_VALUE, words, value)], when)


def _near_end_first(tokens: Words) -> Words:
    """ "Between 365 and 31 days before" is 31 to 365 days before."""
    at = start_of("between §number and §number <unit> (<before>|earlier|beforehand)", row(tokens))
    far, near = (tokens[at + 1].text, tokens[at + 3].text) if at is not None else ("", "")
    if at is None or not (far.isdecimal() and near.isdecimal() and int(far) > int(near)):
        return tokens
    return say(tokens[: at + 1], tokens[at + 3 : at + 4], "and", tokens[at + 1 : at + 2], tokens[at + 4 :])


def _the_younger(tokens: Words) -> Words:
    """Beside those "over 75", "younger patients" are all the others."""
    words = [*row(tokens), "."]
    at = start_of("(than|<versus>) [in|for|among] younger (<patients>|ones) (.|?|,)", words)
    for older, others in (("over §number", "at most"), ("§number <or_more>", "under")) if at else ():
        age = start_of(f"<people> [aged] {older} (than|<versus>)", words)
        if age is not None:
            number, younger = start_of("§number", words[age:]) or 0, words.index("younger", at or 0)
            return say(tokens[:younger], "patients aged", others, [tokens[age + number]], tokens[younger + 2 :])
    return tokens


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


def _the_year_after(tokens: Words) -> Words:
    """After "in 2018", those who "died the following year" did so in 2019."""
    words = [*row(tokens), "."]
    years = [word for word in words if end_of("§year", [word], 0)]
    at = start_of("(<dead>|<term>|<admitted>) the (following|next) year (.|?)", words)
    if (
        at is None
        or len(years) != 1
        or not (years[0].isdecimal() and has("(<term>|<visit>|<users>) in §year ,", tokens[:at]))
    ):
        return tokens
    start = len(words) - 1 - words[::-1].index("the")
    said = standing_for(tokens[start : start + 3], ["in", str(int(years[0]) + 1)])
    return say(tokens[:start], said, tokens[start + 3 :])


def _already(tokens: Words) -> Words:
    """Unless patients start something, "had already tried both" says before nothing."""
    at = start_of("had already (tried|taken|had|received|used) both", row(tokens))
    starts = at is not None and has("<verb.starting>|<verb.started>|initiators|starters|<new> <users>", tokens[:at])
    return tokens if at is None or starts else [*tokens[: at + 1], *tokens[at + 2 :]]


def _while_on_it(tokens: Words) -> Words:
    """Warfarin users who took an NSAID "while on it" were on warfarin."""
    at = start_of("§drug while (on|taking) it", row(tokens))
    earlier = {token.topics: token for token in tokens[: at or 0] if row([token]) == ["§drug"]}
    return say(tokens[: at + 3], list(earlier.values()), tokens[at + 4 :]) if at and len(earlier) == 1 else tokens


def _no_earlier_one(tokens: Words) -> Words:
    """A stroke in 2020 "with no prior stroke" is a first one."""
    words = [*row(tokens), "."]
    pattern = "had (a|an) §condition in §year [,] (with no|and no|without [a]) <prior> §condition"
    at = start_of(f"{pattern} (.|?)", words)
    end = end_of(pattern, words, at) if at is not None else 0
    if at is None or tokens[at + 2].topics != tokens[end - 1].topics:
        return tokens
    return say(tokens[: at + 2], "first", tokens[at + 2 : at + 5], tokens[end:])


def _another_kind(tokens: Words) -> Words:
    """ "Another fracture" after a hip fracture is one beside that, and need not be the second of all."""
    words = row(tokens)
    at = start_of("another §condition within <quantity> <unit> (of|after) (a|an|their) [first] §condition", words)
    named = [token for token in tokens[at:] if token.topics][:2] if at is not None else []
    if at is None or named[0].topics[0].name not in named[1].broader:
        return tokens
    return say(tokens[:at], standing_for(tokens[at : at + 1], ["a"]), tokens[at + 1 :])
