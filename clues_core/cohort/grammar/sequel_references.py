"""What a follow-up leaves unnamed, since the earlier question names it: "it", "stage 4", "their latest value"."""

import re
from collections.abc import Sequence
from dataclasses import replace

from clues_core.cohort.decisions import Choices
from clues_core.cohort.facts import Facts
from clues_core.cohort.grammar.phrases import end_of
from clues_core.cohort.grammar.request.idioms import has, row
from clues_core.cohort.grammar.sequel_records import is_all, sets_in, term_of, tokens_of
from clues_core.cohort.grammar.soundness import is_one_year
from clues_core.cohort.grammar.tokens import Token
from clues_core.errors import Declined
from clues_core.records.definition import (
    Age,
    Born,
    CountPatients,
    Definition,
    Events,
    Has,
    Period,
    Summary,
    Topic,
    conjuncts,
    find,
)

THE_ENTRY = Token("entry", "entry", True, (Topic("cohort", "\nentry"),))
_LATEST = (
    "[use|using|based on|(go|going) by] [only|just] (their|the|each <patients>) <last> <noun.measurement>"
    " [(per|for each) <patients>] [only] [.|?]"
)
_ENTERING = {
    "condition": "[the|their] [first] diagnosis|(they|patients) were [first] diagnosed",
    "drug": "(starting|(they|patients) [first] started) [it]|initiation"
    "|[the|their] first (use|prescription|exposure|dose)",
    "procedure": "(the|their) [first] (procedure|operation|surgery)",
}
_POINTS_BACK = "(of|at|<before>|<after>) (the|their|that) [first]"
_UNSAID_START = "within <quantity> <unit> (.|?|,)|afterwards|afterward|beforehand|then|later|subsequently"
_COUNTED = "[<term>] (<visit>|<nouns>|stays|<patients>)"
_A_KIND = re.compile(
    r"(?i)\W*(?:(?:and|now|only|just|same|thing|what|how|about|for|in|with|those|sorry,?|i|meant?) )*"
    r"(type|stage) (\w{1,3})(?: only| instead)?\W*"
)


def with_what_is_meant(d: Definition, tokens: Sequence[Token]) -> list[Token]:
    words = list(tokens)
    for step in (_with_the_illness, _with_the_year, _with_the_swap, _with_the_unit, _with_the_test, _with_the_drug):
        words = step(d, words)
    return words


def with_the_whole_name(d: Definition, text: str) -> str:
    """After "chronic kidney disease", "only stage 4" is that stage of it."""
    said = _A_KIND.fullmatch(text)
    illnesses = [topic.name for topic in sets_in((d.cohort, d.groups, d.measure)) if topic.domain == "condition"]
    alike = [name for name in illnesses if said and said[1].lower() in name.lower().split()] or illnesses
    if not said or len(alike) != 1:
        return text
    kind = f"{said[1]} {said[2]}".lower()
    name, found = re.subn(rf"(?i)\b{said[1]} \w+", kind, alike[0])
    name = name if found else f"{name} {kind}" if kind.startswith("stage") else f"{kind} {name}"
    return f"“{name}” instead of “{alike[0]}”"


def named_before(d: Definition, words: list[Token], facts: Facts | None) -> list[Token]:
    """After "hip fracture", "before the fracture" is before that one."""
    known = sets_in((d.cohort, d.measure))
    found = list(words)
    for at, token in enumerate(words):
        if (
            facts
            and at > 1
            and token.topics
            and any(end_of(_POINTS_BACK, row(words), start) == at for start in range(max(at - 3, 0), at))
        ):
            wider = token.topics[0]
            meant = [old for old in known if old.domain == wider.domain and facts.contains(wider, old)]
            found[at] = replace(token, topics=(meant[0],)) if len(meant) == 1 else token
    return found


def from_the_entry(d: Definition, words: list[Token]) -> list[Token]:
    """ "Within a year of diagnosis" is counted from the entry, if patients enter on one. So is "before starting"."""
    domain, seen = "|".join(_entered(d)), row(words)
    for at in range(len(words)) if domain in _ENTERING else ():
        if has(f"§{domain}", words[:at]) and not has("first|they", words[at : at + 3]):
            break
        end = end_of(f"(of|at|when|from|<after>|<before>) ({_ENTERING[domain]})", seen, at)
        if end and not end_of("of|on|<term>|a|an", seen, end):
            lead = tokens_of("at") if seen[at] == "when" else [words[at]]
            return [*words[:at], *lead, replace(THE_ENTRY, span=words[end - 1].span), *words[end:]]
    return words


def what_happened(d: Definition, words: Sequence[Token], choices: Choices) -> Token | None:
    """After diabetics with a stroke, "within a year" is more likely counted from the stroke than from the diabetes."""
    entered = d.cohort.entry.events if d.cohort.entry else ()
    others = [item.events for item in conjuncts(d.cohort.criterion) if isinstance(item, Has) and item.events.plain]
    unsaid = has(_UNSAID_START, [*words, Token(".", ".")]) and THE_ENTRY.topics not in [t.topics for t in words]
    if not (unsaid and len(entered) == len(others) == 1 and entered[0].plain and _entered(d) == {"condition"}):
        return None
    (topic, *more), first = others[0].topics, entered[0].topics[0]
    if more or not (topic.is_set and choices.facts) or choices.facts.course((first,)).acute:
        return None
    if not (topic.domain in ("drug", "procedure") or choices.facts.course((topic,)).acute):
        return None
    names = {name: name for name in (topic.name, first.name)}
    return term_of(topic) if choices.pick("reference", open=True, among=names) == topic.name else None


def _with_the_illness(d: Definition, words: list[Token]) -> list[Token]:
    """ "Hospitalised for it" is for the one illness that was named."""
    seen = row(words)
    for at in range(len(words)):
        if end := end_of("(<admitted>|<visit>|died) (for|with|of|from|because of|due to) it", seen, at):
            illnesses = [topic for topic in sets_in((d.cohort, d.measure)) if topic.domain == "condition"]
            if len(illnesses) != 1:
                raise Declined("It is unclear what “it” is. Name the illness.")
            return [*words[: end - 1], replace(term_of(illnesses[0]), span=words[end - 1].span), *words[end:]]
    return words


def _with_the_year(d: Definition, words: list[Token]) -> list[Token]:
    """ "Compare it with 2020" is a series that has both years."""
    years = {period.start.year for period in find(d, Period) if period.start and is_one_year(period)}
    against = "(how does (it|that|this) compare|compare [it|that|this]) (with|to|against)|<versus>"
    other = next((int(token.text) for token in words if token.text.isdigit()), 0)
    if not (other and is_all(f"({against}) §year [?|.]", words)):
        return words
    if len(years) != 1 or any(find(d, Born)):
        raise Declined("It is unclear what that year would be compared with. Ask the whole question anew.")
    return tokens_of(f"from {min(other, *years)} to {max(other, *years)}, by year")


def _with_the_swap(d: Definition, words: list[Token]) -> list[Token]:
    """In "swap that for warfarin", "that" is the question's one drug."""
    end = end_of("(swap|replace|change|switch) (it|that) (for|with)", row(words), 0)
    if not (end and has("<term>", words[end : end + 1])):
        return words
    alike = [old for old in sets_in((d.cohort, d.measure)) if old.domain == words[end].topics[0].domain]
    if len(alike) != 1:
        raise Declined("It is unclear what that would replace. Say “replace … with …”.")
    return [*tokens_of("replace"), term_of(alike[0]), *tokens_of("with"), *words[end:]]


def _with_the_unit(d: Definition, words: list[Token]) -> list[Token]:
    """ "Admissions, not patients" asks for a count of those."""
    start = end_of("[sorry [,]] [i (meant|want|wanted)|count]", row(words), 0)
    end = end_of(_COUNTED, row(words), start)
    if d.measure == CountPatients() and is_all("count (<visit>|stays) instead [.|?]", words):
        words = [*words[:end], *tokens_of("not patients")]
    if not (end and is_all(f"[,] (not|rather than|instead of) {_COUNTED} [.|?]", words[end:])):
        return words
    other_unit = has("<patients>", words[start:end]) != has("<patients>", words[end:])
    if not other_unit or has("<term>", words):
        return words
    named = {events.topics[0].domain for events in find((d.cohort, d.measure), Events) if not events.windows}
    plain = d.measure == CountPatients() and not (d.strata or any(find(d.cohort, Age)))
    if has("<patients>", words[end:]) and not (plain and (has("<nouns>", words) or "visit" in _entered(d) | named)):
        raise Declined("It is unclear which records would be counted. Ask the whole question anew.")
    return [*tokens_of("how many"), *words[start:end]]


def _with_the_test(d: Definition, words: list[Token]) -> list[Token]:
    """ "Their latest value" and "how many are below 8?" are of the one lab test that was named."""
    tests = [term_of(topic) for topic in sets_in((d.cohort, d.measure)) if topic.domain == "measurement"]
    if len(tests) != 1:
        return words
    if is_all(_LATEST, words):
        return [*tokens_of("only the latest"), *tests]
    end = end_of("(how many|what <percentage>) [of them] (are|were)", row(words), 0)
    values = isinstance(d.measure, Summary) and d.measure.quantity == "value" and d.measure.events
    if end and values and values.plain and is_all("(above|below) §number [?]", words[end:]):
        return [*words[: end - 1], *tokens_of("had"), *tests, *words[end:]]
    return words


def _with_the_drug(d: Definition, words: list[Token]) -> list[Token]:
    """ "How many started in 2024?" is of the one drug that was named."""
    drugs = [term_of(topic) for topic in sets_in((d.cohort, d.measure)) if topic.domain == "drug"]
    if len(drugs) != 1 or has("<term>", words) or d.measure != CountPatients():
        return words
    only = end_of("<restricting> <patients> who", row(words), 0)
    end = end_of("[first] started [it|taking it]", row(words), only or end_of("how many [of them]", row(words), 0))
    dated = end and end_of("(in|since|before|after|between) §year", row(words), end)
    lead = "only patients who started" if only else "how many of these started"
    return [*tokens_of(lead), *drugs, *words[end:]] if dated else words


def _entered(d: Definition) -> set[str]:
    return {topic.domain for events in (d.cohort.entry.events if d.cohort.entry else ()) for topic in events.topics}
