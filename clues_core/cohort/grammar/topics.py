"""Rules for what a record is about: a clinical term, a list of codes, a kind of visit, or death."""

import re
from dataclasses import replace
from typing import cast

from clues_core.cohort.grammar import products
from clues_core.cohort.grammar.cursor import Cursor, rule
from clues_core.records.definition import DEATH, Topic
from clues_core.records.definition.events import System

Topics = tuple[Topic, ...]
CODE = re.compile(r"[a-z]?[0-9][0-9a-z]*(\.([0-9a-z]+|\*))?")
_ICD10 = re.compile(r"[a-z][0-9]{2}\.([0-9a-z]{1,4}|\*)")
# The domains that a verb or noun allows. Allergies and findings are observations in OMOP.
DOMAINS = {
    "condition": ("condition", "observation", "code"),
    "drug": ("drug", "code"),
    "procedure": ("procedure", "measurement", "code"),
    "treatment": ("drug", "procedure", "code"),
    "measurement": ("measurement", "code"),
    "observation": ("observation", "code"),
}


def narrow(hint: str | None, noun: str | None) -> str | None:
    """A noun beside the term says more than the verb: in "received a diagnosis of", it is a condition."""
    return hint if noun in (None, "any") else noun


@rule
def topics(c: Cursor, hint: str | None) -> Topics | None:
    """One term, or a bracketed list of alternatives."""
    return _bracketed(c, hint) or _class_with_examples(c) or _used(c, hint) or codes(c) or _visit(c, hint)


@rule
def _used(c: Cursor, hint: str | None) -> Topics | None:
    """A term. A drug can have words on its use around it: "40 mg of atorvastatin", "first-line metformin"."""
    first_line, alone = c.take("first line"), c.take("<monotherapy>")
    if alone and not c.take("with|of"):
        earlier = None if c.term else products.only_drug(c)
        return (products.Placed(**vars(earlier[0])),) if earlier and not first_line else None
    only = c.take("only|just") if c.term is None and not (first_line or alone) else False
    if before := products.strength(c):
        c.take("of")
    found = _named(c, hint)
    drug = found[0] if found and len(found) == 1 and found[0].domain == "drug" else None
    alone = alone or only
    if (
        drug is None
        or (only and not (c.done or c.sees("?|.|,|<by>")))
        or (before and drug.strength)
        or (alone and first_line)
    ):
        return None if first_line or alone or before else found
    drug = replace(drug, strength=before or drug.strength)
    return (products.Placed(**vars(drug)) if alone else products.placed(c, drug, first_line=first_line),)


@rule
def alternatives(c: Cursor, hint: str | None, link: str = "[,] <or>|,") -> Topics | None:
    found = topics(c, hint)
    while found and (more := _further(c, hint, link)):
        found += more
    return tuple(dict.fromkeys(found)) if found else None


@rule
def _further(c: Cursor, hint: str | None, link: str) -> Topics | None:
    return topics(c, hint) if c.take(link) else None


@rule
def _bracketed(c: Cursor, hint: str | None) -> Topics | None:
    found = alternatives(c, hint) if c.take("\\(") else None
    return found if c.take("\\)") else None


@rule
def _class_with_examples(c: Cursor) -> Topics | None:
    """ "a biologic (etanercept, adalimumab)": a class that the vocabulary need not know stands for its list."""
    start = c.at
    if not c.take("<class_word>"):
        return None
    plural = c.last.endswith("s") or c.at - start > 1
    return _bracketed(c, None) or (_examples(c, None) if plural or c.sees("such as") else None)


@rule
def _examples(c: Cursor, hint: str | None) -> Topics | None:
    return alternatives(c, hint, "[,] (<or>|and)|,") if c.take("<such_as>") else None


@rule
def term(c: Cursor, hint: str | None) -> Topic | None:
    """A term that the vocabulary knows, in a domain that the words around it allow."""
    token = c.term
    if token is None:
        return None
    c.advance()
    c.note(named=(*c.context.named, token.topics[0]), lab_last=token.topics[0].domain == "measurement")
    if token.topics[0].domain == "cohort":  # its entries can be records of any domain
        return token.topics[0]
    start = c.at
    noun = c.which("nouns") or c.which("noun")
    c.at = start
    wanted = narrow(hint, noun)
    fitting = [t for t in token.topics if not wanted or t.domain in DOMAINS[wanted]]
    if not fitting:
        c.mismatch = f"“{token.typed}” is in the {token.topics[0].domain} domain, but the wording asks for a {wanted}."
    return min(fitting, key=lambda t: t.domain != wanted, default=None)


@rule
def _named(c: Cursor, hint: str | None) -> Topics | None:
    c.take("<any_kind>")
    if c.sees("the <noun>"):
        c.advance()
        hint = c.which("noun")
    called = c.take("the cohort")
    named = term(c, hint)
    if named is None or (called and named.domain != "cohort"):
        return None
    if named.domain == "cohort":
        return (named,)
    if (listed := _members(c, named)) is not None and listed != (named,):
        return listed
    if (coded := _defining_codes(c)) is not None:
        return coded
    if named.domain == "drug":
        named = replace(named, strength=products.strength(c))
    if named.domain == "condition" and c.take("\\( acute \\)"):
        named = replace(named, acute=True)
    if c.take("<exact_concept>"):
        return (replace(named, descendants=False),)
    wide = c.take("<with_descendants>")
    start = c.at
    if (left_out := _left_out(c, named)) is not None:
        minus, plain = left_out
        if plain or c.choices.pick("exclusion", open=True) == "records":
            return (replace(named, minus=minus),)
        c.at = start
    # An ingredient is rarely recorded itself, so leaving out its products would only give a false zero.
    if wide or named.domain == "drug":
        return (named,)
    return (replace(named, descendants=c.choices.pick("descendants") == "yes"),)


@rule
def _left_out(c: Cursor, named: Topic) -> tuple[Topics, bool] | None:
    """ "NSAIDs other than ibuprofen" plainly leaves out records. "Excluding" may mean the patients instead."""
    bracket = c.take("\\(")
    plain = c.take("[,] <other_than>")
    if not (plain or c.take("[,] (excluding|except [for])")):
        return None
    start = c.at
    found = _bracketed(c, None) or alternatives(c, None, "[,] (<or>|and)|,")
    if not found or any(t.domain != named.domain or not t.name for t in found) or (bracket and not c.take("\\)")):
        return None
    if any(type(t) is not Topic or t.strength for t in found):
        return None
    if not all(named.name in token.broader for token in c.terms_since(start)):
        return None
    return tuple(replace(topic, descendants=True) for topic in found), plain or bracket


@rule
def _members(c: Cursor, named: Topic) -> Topics | None:
    """What follows a class or a name: "sulfonylurea (glipizide)", "kidney injury (AKI)", "statins such as ..."."""
    listed = _bracketed(c, None)
    if listed is None:
        among = ["class", "listed"] if c.sees("[,] including") else ["listed", "class"]
        listed = _examples(c, None)
        if listed and c.choices.pick("examples", open=True, among=among) == "class":
            listed = (named, *listed)
    if listed and [(t.name, t.strength) for t in listed] == [(named.name, None)]:
        return (named,)
    return listed if listed and all(t.domain in (named.domain, "code") for t in listed) else None


@rule
def _defining_codes(c: Cursor) -> Topics | None:
    """ "kidney injury, identified by ICD-10 code N17.9": the codes are the definition."""
    c.take("surgery|surgeries")
    c.take("<aside>")
    return codes(c, "[,] (<or>|and)") if c.take("<coded_by>") else None


@rule
def codes(c: Cursor, link: str = "[,] <or>") -> Topics | None:
    """Source codes of one or more systems: "ICD-9 codes 36.10 through 36.19 or ICD-10 code Z95.1"."""
    c.take("the")
    system = c.which("system")
    if c.take("<code> [(starting|beginning) with]") and system is None and _category_ahead(c):
        system = "ICD10"
    bracket = c.take("\\(")
    ranges = [_code_range(c, system)]
    while ranges[-1] is not None:
        ranges.append(_code_range(c, system, "[,] (<or>|and)|," if bracket or link != "[,] <or>" else "[,] <or>|,"))
    if len(ranges) == 1 or (bracket and not c.take("\\)")):
        return None
    found = Topic("code", system=cast("System", system or "ICD10"), codes=tuple(r for r in ranges if r))
    return (found, *(_further_codes(c, link) or ()))


def _category_ahead(c: Cursor) -> bool:
    """Whether an ICD-10 category such as I20 follows, alone or as the start of a range."""
    start = c.at
    c.take("<ranging>")
    word, c.at = c.word, start
    return bool(re.fullmatch(r"[a-z][0-9]{2}", word))


@rule
def _further_codes(c: Cursor, link: str) -> Topics | None:
    return codes(c, link) if c.take(link) else None


@rule
def _code_range(c: Cursor, system: str | None, link: str = "") -> tuple[str, str] | None:
    if link and not c.take(link):
        return None
    between = c.sees("between")
    c.take("<ranging>")
    low = _code(c, system)
    if low and system == "LOINC" and c.take("-") and c.word.isdigit():
        low += f"-{c.word}"
        c.advance()
    high = _code(c, system) if low and c.take("and" if between else "<to>") else low
    return (low, high) if low and high and low <= high else None


def _code(c: Cursor, system: str | None) -> str | None:
    word = c.word
    if not (CODE.fullmatch(word) and len(word) > 2 if system else _ICD10.fullmatch(word)):
        return None
    c.advance()
    return word.upper().removesuffix(".X").removesuffix(".*")


@rule
def _visit(c: Cursor, hint: str | None) -> Topics | None:
    if hint is not None:
        return None
    if c.take("<death>"):
        return (DEATH,)
    kind = c.which("visit")
    return visits(c, kind) if kind else None


def visits(c: Cursor, kind: str) -> Topics:
    if kind == "hospital":
        both = c.choices.pick("hospital", open=True) == "both"
        return (Topic("visit", "inpatient"), *([Topic("visit", "emergency")] if both else []))
    return (Topic("visit", "" if kind == "any" else kind),)
