"""Reads a text with a handful of terms in place of a vocabulary."""

from datetime import date

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.parse import tag_terms
from clues_core.cohort.grammar.request.layout import laid_out
from clues_core.cohort.grammar.understanding import plan_of_request
from clues_core.errors import Declined
from clues_core.records.definition import Topic
from tests.tiny import CONCEPTS

TERMS = {name: Topic(domain, name) for name, (_, domain) in CONCEPTS.items() if domain not in ("visit", "death")}
TERMS["trial"] = Topic("cohort", "trial")


def tagged(text):
    return tag_terms(laid_out(text), lambda words: (TERMS[name],) if (name := " ".join(words)) in TERMS else ())


def _read(text, given):
    tokens = tagged(text)
    choices = Choices(given)
    return plan_of_request(tokens, choices, date(2020, 12, 31)), choices.made


def plan(text, **given):
    return _read(text, given)[0]


def readings(text):
    """The default plan under None, and the plan, or None, of each other option of each open decision."""
    first, made = _read(text, {})
    found = {None: first}
    for key, option in ((d.key, o.value) for d in made.values() if d.open for o in d.options if o.value != d.value):
        try:
            found[key, option] = plan(text, **{key: option})
        except Declined:
            found[key, option] = None
    return found
