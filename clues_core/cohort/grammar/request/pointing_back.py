"""Words that point back at a term, a number or a year, as “it”, “the next test” and “the following year” do."""

from dataclasses import replace

from clues_core.cohort.grammar.phrases import end_of, start_of
from clues_core.cohort.grammar.request.idioms import has, row, standing_for, terms_of
from clues_core.cohort.grammar.request.parts.items import Words, say

_COUNTED = "(<quantity> [<or_more>]|single) (prescription|prescriptions|fill|fills|dispensings)|number of fills"
_USERS = "§drug (<users>|initiators|starters)|(<users>|initiators) of §drug|(started|starting) §drug"
_NOT_THE_NEAREST = (
    ("(<risk>|<incidence>) of [developing] [a|an] §condition", "§condition who (did|do|had) not [already] (have|had)"),
    ("§drug", "§condition who first (received|took|started|used)"),
    ("(no|without) [<prior>|history of] §condition", "<percentage> (<be> diagnosed with|~develop|~get)"),
    ("§drug", "when they first (got|received|took|used)"),
    ("((<risk>|<incidence>) of [developing|<new>]|~get|~develop) §condition", "free (of|from)"),
    (
        "(~get|~develop) [a diagnosis of] §condition",
        "<excluding> <patients> who already had",
    ),
)
VALUE = "<compare> §number [%|§word / §word|mmhg]"
WENT = "(<admitted>|<attend.emergency>)"


def for_it(tokens: Words) -> Words:
    """Those "admitted for it" were admitted for the only illness that was named."""
    words = row(tokens)
    for at in range(len(tokens)):
        if end := end_of(f"({WENT}|<visit>) (for|because of|due to) it", words, at):
            named = terms_of("§condition", tokens[:at])
            if len(named) == 1:
                return say(tokens[: end - 1], named, tokens[end:])
    return tokens


def of_their_drug(tokens: Words) -> Words:
    """The "two fills" of statin users are of a statin."""
    words, drugs = row(tokens), terms_of("§drug", tokens)
    for at in range(len(tokens)) if len(drugs) == 1 and has(_USERS, tokens) and not has("§include", tokens) else ():
        end = 0 if words[at - 1] in ("is", "as", "means") else end_of(_COUNTED, words, at)
        end = end or (at + 1) * bool(end_of("prescriptions per §drug <users>", words, at))
        if end and not end_of("(of|for) (<term>|a|an|any|it|the|other|anything)|<term>", words, end):
            return say(tokens[:end], "of", drugs, tokens[end:])
    return tokens


def after_an_earlier_one(tokens: Words) -> Words:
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


def first_of_them(tokens: Words) -> Words:
    """After "albuterol fills", "the first one" is a fill."""
    words = row(tokens)
    at = start_of("(<after>|of) (the|their) first one", words)
    ends = {n: end_of("<term> <nouns>|<nouns> of <term>", words, n) for n in range(at or 0)}
    named = [token for start, end in ends.items() for token in tokens[start:end] if token.topics]
    if at is None or len(named) != 1 or not has("<stat> number of", tokens[:at]):
        return tokens
    one = words.index("one", at)
    return say(tokens[:one], named, tokens[one + 1 :])


def of_their_own(tokens: Words) -> Words:
    """Those on one drug who "had at least 3 prescriptions" had them of it."""
    words, terms = [*row(tokens), "."], [token for token in tokens if token.topics]
    for kind, nouns in (("§drug", "(prescription|prescriptions|fill|fills)"), ("§condition", "diagnoses")):
        counted = f"(had|have|filled|received) [<compare>|only|just|exactly] <quantity> [<or_more>] {nouns}"
        at = start_of(f"{counted} (.|?|in §year|[at least] §number <unit> apart)", words)
        if at is not None and len(terms) == 1 and has(kind, tokens[:at]):
            end = end_of(counted, words, at)
            return say(tokens[:end], "of", terms, tokens[end:])
    return tokens


def the_next_one(tokens: Words) -> Words:
    """After an HbA1c, "the next test" is an HbA1c."""
    for kind, nouns in (("§measurement", "<noun.measurement>"), ("§drug", "prescription|fill|dose")):
        at = start_of(f"(the|their) next ({nouns}) (.|?|,)", [*row(tokens), "."])
        named = terms_of(kind, tokens[: at or 0])
        if at is not None and len(named) == 1:
            return say(tokens[: at + 2], named, tokens[at + 2 :])
    return tokens


def that_value(tokens: Words) -> Words:
    """Of those "with an LDL in the year after", those who "got below 70" had such an LDL in that year."""
    words = [*row(tokens), "."]
    at = start_of("with (a|an) §measurement (measured|recorded|result|test) (in|within|during)", words)
    asked = start_of(f", what <percentage> (got|reached|achieved) {VALUE} [at least once] (.|?)", words)
    if at is None or asked is None or asked < at or has("<last>|,", tokens[at:asked]):
        return tokens
    value = end_of(", what <percentage> §word", words, asked)
    when = tokens[at + 4 : asked]
    return say(tokens[: value - 1], "had", tokens[at + 1 : at + 3], tokens[value : end_of(VALUE, words, value)], when)


def the_year_after(tokens: Words) -> Words:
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


def while_on_it(tokens: Words) -> Words:
    """Warfarin users who took an NSAID "while on it" were on warfarin."""
    at = start_of("§drug while (on|taking) it", row(tokens))
    earlier = terms_of("§drug", tokens[: at or 0])
    return say(tokens[: at + 3], earlier, tokens[at + 4 :]) if at and len(earlier) == 1 else tokens


def no_earlier_one(tokens: Words) -> Words:
    """A stroke in 2020 "with no prior stroke" is a first one."""
    words = [*row(tokens), "."]
    pattern = "had (a|an) §condition in §year [,] (with no|and no|without [a]) <prior> §condition"
    at = start_of(f"{pattern} (.|?)", words)
    end = end_of(pattern, words, at) if at is not None else 0
    if at is None or tokens[at + 2].topics != tokens[end - 1].topics:
        return tokens
    return say(tokens[: at + 2], "first", tokens[at + 2 : at + 5], tokens[end:])


def another_kind(tokens: Words) -> Words:
    """ "Another fracture" after a hip fracture is one beside that, and need not be the second of all."""
    words = row(tokens)
    at = start_of("another §condition within <quantity> <unit> (of|after) (a|an|their) [first] §condition", words)
    named = [token for token in tokens[at:] if token.topics][:2] if at is not None else []
    if at is None and (at := start_of("another §condition within <quantity> <unit> (.|?)", [*words, "."])):
        named = [tokens[at + 1], *terms_of("§condition", tokens[:at])]
        narrower = len(named) == 2 and named[0].topics[0].name in named[1].broader
        return say(tokens[:at], "a subsequent", tokens[at + 1 :]) if narrower else tokens
    if at is None or named[0].topics[0].name not in named[1].broader:
        return tokens
    return say(tokens[:at], standing_for(tokens[at : at + 1], ["a"]), tokens[at + 1 :])


def others_of_its_class(tokens: Words) -> Words:
    """For those who start a drug, "another biologic before" is one other than that drug."""
    words = [*row(tokens), "."]
    for at in range(len(tokens)):
        end = end_of("([any] other|another) (§drug|§condition)", words, at)
        wider = tokens[end - 1].topics[0].name if end else ""
        own = list({token.topics: token for token in tokens[:at] if wider in token.broader}.values())
        earlier = has("<prior> (exposure to|use of|treatment with)", tokens[max(at - 3, 0) : at])
        if len(own) == 1 and (earlier or end_of("<beforehand> (.|?|,|and)", words, end)):
            return say(tokens[:at], tokens[end - 1 : end], "other than", own, tokens[end:])
    return tokens


def their_last_value(tokens: Words) -> Words:
    """For those with an HbA1c in 2022, "a last value below 7" is their last HbA1c of that year."""
    words, labs = [*row(tokens), "."], terms_of("§measurement", tokens)
    named = start_of("§measurement [<noun.measurement>] (in|during) §year ,", words)
    at = start_of(f"<last> [§year] <noun.measurement> [was|is] {VALUE} (.|?)", words)
    if len(labs) != 1 or named is None or at is None or at < named:
        return tokens
    year = tokens[words.index(",", named) - 1]
    value = end_of("<last> [§year] <noun.measurement>", words, at)
    if any(end_of("§year", words, n) and words[n] != year.text for n in range(at, value)):
        return tokens
    end = end_of(f"[was|is] {VALUE}", words, value)
    return say(tokens[: end_of("<last>", words, at)], labs, tokens[value:end], "in", [year], tokens[end:])


def those_tested(tokens: Words) -> Words:
    """A share "out of those tested that year" is among those who had the test in the year that was named."""
    words, labs = [*row(tokens), "."], terms_of("§measurement", tokens)
    years = [token for token in tokens if end_of("§year", [token.text], 0)]
    at = start_of("(out of|among|of) those (tested|measured) [in] that year (.|?)", words)
    if at is None or len(labs) != 1 or len(years) != 1:
        return tokens
    return say(tokens[:at], "among patients with a", labs, "in", years)


def not_the_nearest(tokens: Words) -> Words:
    """ "It" is the nearest term, unless that makes no sense: nobody lacks the illness that they were chosen for."""
    words = row(tokens)
    for at in (at for at, word in enumerate(words) if word == "it"):
        for named, said in _NOT_THE_NEAREST:
            meant = [tokens[end - 1] for start in range(at) if (end := end_of(named, words, start))]
            if len(set(meant)) == 1 and any(end_of(said, words, start) == at for start in range(at)):
                return [*tokens[:at], replace(meant[0], span=tokens[at].span), *tokens[at + 1 :]]
    return tokens
