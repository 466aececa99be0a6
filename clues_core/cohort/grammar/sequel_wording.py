"""A follow-up's own turns of phrase, put into words that stand alone."""

import re
from collections.abc import Sequence
from dataclasses import replace

from clues_core.cohort.grammar.phrases import end_of
from clues_core.cohort.grammar.request.idioms import has, row
from clues_core.cohort.grammar.sequel_records import is_all, sets_in
from clues_core.cohort.grammar.sequel_references import with_what_is_meant
from clues_core.cohort.grammar.soundness import is_one_year
from clues_core.cohort.grammar.tokens import Token, tokenise
from clues_core.errors import Declined
from clues_core.records.definition import (
    Age,
    Definition,
    Events,
    Has,
    Period,
    Range,
    find,
)

_SEXES = "(men|males) (<versus>|and) (women|females)|(women|females) (<versus>|and) (men|males)"
_TREND = "[how] (has|did) (it|that|this) (change|changed|shifted) (over (time|the years)|year to year)"
_MEANT = re.compile(r"(?i)^\s*(sorry,? )?i meant?,? ")
_ANOTHER_LIMIT = "(make|change|set) (it|that) [to] (<compare> §number|§number (<or_more>|<or_less>)) [instead] [.|?]"
_LENGTHENED = "(extend|stretch|shorten|cut|widen) (it|that) to"
_DESIGN = "<gap>|<on_treatment>|while|~censor|censoring|competing|washout|~follow|within <quantity> <unit> (of|after)"
_GOES_ON = "while (on|taking)|together with|at the same time as|for <compare> <quantity> <unit>|at [first] diagnosis"
_MEASURES = "incidence|prevalence"
_PLAIN = (
    ("^ (actually [,]|no ,)", ""),
    ("^ [sorry [,]] [wrong one [,]] i (meant|wanted)", "what about"),
    (
        "^ (which|what) (drugs|medications|medicines) (are|were) they (on|taking|given|prescribed) $"
        "|^ what are they [being] treated with $",
        "their top 10 drugs",
    ),
    ("^ (which|what) (other (conditions|diagnoses)|<comorbidities>) do they have $", "their top 10 comorbidities"),
    ("^ what ((else|conditions) do they [tend to] have|are they diagnosed with) $", "their top 10 comorbidities"),
    ("^ (which|what) procedures (have they had|did they (have|undergo)) $", "their top 10 procedures"),
    ("^ which age (group|band) is [the] (biggest|largest) $|^ add age <band> [too|as well] $", "by age group"),
    ("^ (has|did) (it|that) (gone|go) (up|down) [over time]", "by year"),
    ("^ (no [,]|i mean) both [at once] $|^ both at once $", "both"),
    (", i mean $|[,] (please|pls) $", ""),
    (
        f"^ (is|does) (it|that|this) (different|differ) (for|in|between) ({_SEXES})|^ ({_SEXES.replace('|and', '')}) $",
        "by sex",
    ),
    (f"^ {_TREND}|year by year", "by year"),
    ("month by month", "by month"),
    ("^ (~include|add) [the] (men|women) [too|as well] $|^ (men|women) (too|as well) $", "both sexes"),
    ("^ (lower|raise) the age to", "make it"),
    ("^ take out", "remove"),
    ("^ for (those|<patients>) with", "among patients with"),
    ("^ which age (group|band) (has|had) the most $", "by age group"),
    ("^ (cap|limit) [the] follow up (at|to)", "within"),
    ("[,] with (men and women|each sex) separately $", "and by sex"),
    ("^ (at what age|how old) were they [when] [typically|usually] [first] diagnosed $", "median age at diagnosis"),
    ("^ (make|change) (it|that) [to] any", "any"),
    ("^ (change|raise|lower|set|move) the age (limit|cutoff|threshold) to", ""),
    ("^ for at least", "taken for at least"),
    ("^ [show|give|give me|show me] (every|each) year", "by year"),
    ("as the endpoint $", "as the outcome"),
    ("(rather than|instead of|not) [the] <stat> $", ""),
    ("^ (go out|(push|stretch) (it|that) [out]|(limit|tighten|extend|shorten|widen) [the] window) to", ""),
)


def reworded(d: Definition, tokens: Sequence[Token]) -> list[Token]:
    if has(_TREND, tokens) and any(map(is_one_year, find(d, Period))):
        raise Declined("The earlier question has one year. Give the years too, as in “2015 to 2020, by year”.")
    if has("(next to|beside|alongside) (it|that|this)", tokens):
        raise Declined("To see both, ask the whole question anew with “versus”, or add “by year”.")
    words = with_what_is_meant(d, tokens)
    # Elsewhere, these words would say more than what is left without them.
    idle = [("now $", "")] * is_all("[do] (<term>|<sex>) now [?|.]", words)
    idle += [(", not (just|only) (§year|<stage>) $", "")] * has("(all|any) (year|years|age|ages) , not", words)
    idle += [("instead of [by] <group> $", "instead")] * (len(d.strata) == 1)
    ages = len(list(find(d, Age))) == 1 and all(one.count == Range(1) for one in find(d, Has))
    ages = ages and not any(events.value or events.length for events in find(d, Events))
    idle += [("^ (make|change|set) (it|that) [to]", "what about aged")] * (ages and is_all(_ANOTHER_LIMIT, words))
    idle += [(f"^ {_LENGTHENED}", "make it")] * is_all(f"{_LENGTHENED} <quantity> <unit> [.|?]", words)
    idle += [("(too|as well) $", "")] * is_all("with [a|an] <term> (too|as well) [.|?]", words)
    idle += [("^ (what|how) about the", "in the")] * is_all(
        "(what|how) about the (last|past) [<quantity>] <unit> [.|?]", words
    )
    other = "how many [<be>] [on|taking|with|have|had]"
    idle += [(f"^ {other}", "what about")] * is_all(f"{other} <term> instead [.|?]|how many in §year [.|?]", words)
    for pattern, plain in (*_PLAIN, *idle):
        seen = ["^", *row(words[: len(words) - (bool(words) and words[-1].text in "?.")]), "$"]
        if found := next(((at, end) for at in range(len(seen)) if (end := end_of(pattern, seen, at))), None):
            start, end = max(found[0] - 1, 0), min(found[1], len(seen) - 1) - 1
            words[start:end] = [replace(token, span=words[start].span) for token in tokenise(plain)]
    return words


def in_the_question(d: Definition, asked: str, text: str, tokens: Sequence[Token]) -> str:
    """The earlier question with what a follow-up adds to it, or puts in place of some of its words. Else nothing."""
    asked, text = asked.rstrip("?. "), _MEANT.sub("", text)
    alone = len(sets_in((d.cohort, d.groups, d.measure))) == 1  # so it is clear what the words are said of
    if alone and end_of(f"[i (mean|meant)] ({_GOES_ON})", row(tokens), 0):
        return f"{asked} {text}"
    swap = re.fullmatch(
        rf"(?i)\W*(?:the )?({_MEASURES}),? (?:rather than|instead of|not) (?:the )?({_MEASURES})\W*", text
    )
    if swap and len(re.findall(old := rf"(?i)\b{swap[2]}\b", asked)) == 1:
        return re.sub(old, swap[1], asked)
    return f"{asked}. {text}" if _is_a_remark(d, tokens) else ""


def _is_a_remark(d: Definition, tokens: Sequence[Token]) -> bool:
    """Whether a follow-up only says how the same patients are followed."""
    known = sets_in((d.cohort, d.groups, d.measure))
    new = any(token.topics and set(token.topics).isdisjoint(known) for token in tokens)
    new = new or (bool(d.groups) and has("<term>", tokens))  # it would be said of each group
    return has(_DESIGN, tokens) and not (new or has("how|what|who|whose|<excluding>|<not>|no|without|<aged>", tokens))
