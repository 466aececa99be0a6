"""Puts the items of a line together: which all hold, which are alternatives, and which are each left out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from clues_core.cohort.grammar.request.parts.items import PEOPLE, Fact, Item, Limit, Mention, Words, say, unfit
from clues_core.cohort.grammar.request.parts.mentioning import FINITE
from clues_core.cohort.grammar.request.parts.scanning import Amount
from clues_core.cohort.grammar.tokens import Token


def rules(items: Sequence[Item]) -> Words:
    """One sentence for each line, or for each group that a line leaves out."""
    words: Words = []
    for own in _by_rule(items):
        line = own[0].line
        for part in _left_out(own) if line.role == "exclude" else [own]:
            mark = Token("§unless" if line.role == "exclude" else "§rule", line.name)
            words += say([mark], "patients who", _any_of(part) if line.role == "either" else joined(part), ".")
    return words


def all_met(items: Sequence[Item]) -> Words:
    """As `rules`, but in one clause, of which a share can be asked."""
    lines, clauses = _by_rule(items), list[Words]()
    for own in sorted(lines, key=lambda own: own[0].line.role == "exclude"):
        if own[0].line.role == "exclude":
            clauses += [say("do not meet", _bracketed(part)) for part in _left_out(own)]
        elif own[0].line.role == "either":
            clauses.append(say("(", _any_of(own), ")"))
        else:
            apart = len(lines) > 1 and any(item.link.endswith("or") for item in own[1:])
            clauses.append(say("(" * apart, joined(own), ")" * apart))
    return [token for at, clause in enumerate(clauses) for token in say("and" * bool(at), clause)]


def _by_rule(items: Sequence[Item]) -> list[list[Item]]:
    lines = groupby(items, lambda item: item.line.name if item.line.role == "either" else id(item.line))
    return [list(own) for _, own in lines]


def _any_of(items: Sequence[Item]) -> Words:
    """Each in brackets, so that no limit of one covers another."""
    lines = [list(own) for _, own in groupby(items, lambda item: id(item.line))]
    return [token for at, own in enumerate(lines) for token in say("or" * bool(at), _bracketed(own))]


def _bracketed(items: Sequence[Item]) -> Words:
    return say("(", _all_of(items) if all(item.link in ("", "and") for item in items[1:]) else joined(items), ")")


def _left_out(items: list[Item]) -> Iterator[list[Item]]:
    """Any one item of a list is enough. Words that go on about the same patients all hold."""
    part = items[:1]
    for item in items:
        # Under "Exclusion", "no prior stroke" is more likely said loosely than meant as a double negative.
        if (
            item.negated
            and item is part[0]
            and PEOPLE not in item.lead
            and item.kind not in ("observed", "observed before", "observed after")
        ):
            unfit(item.tokens, "It is a negation in an exclusion.")
        if item is part[0]:
            continue
        both = items[0].kind != item.kind == "measurement" or _are_traits(items)
        both = both and bool(item.line.name) and len(items) == 2
        goes_on = (item.led_by("who") and PEOPLE not in item.lead) or (
            item.link == "and"
            and (item.led_by(f"{FINITE} on with") or getattr(item, "form", "") == "taking" or both)
            and PEOPLE not in item.lead
        )
        if item.link and not goes_on:
            yield part
            part = []
        part.append(item)
    yield part


def _are_traits(items: list[Item]) -> bool:
    """ "Male and over 80" is said of the same patients, and "men and children" is not."""
    words = {token.text for item in items for token in item.tokens}
    nouns = any(word[0].isdigit() and word[-1] == "s" for word in words)
    aged = any(isinstance(item, Fact) and item.about == "age" for item in items)
    return aged and bool(words & {"male", "female"}) and not nouns


def joined(items: Sequence[Item]) -> Words:
    words: Words = []
    if cut := _second_alternative(items):
        return say("(", _all_of(items[:cut]), ") or (", _all_of(items[cut:]), ")")
    _commas_before_or(items)
    for at, item in enumerate(items):
        before, link = items[at - 1], item.link if at else ""
        if link in ("versus", "status"):
            unfit(item.tokens)
        link = link.removeprefix(", ")
        verbs = link == "comma" and item.led_by(FINITE) and before.led_by(FINITE) and not item.line.name
        if verbs and getattr(item, "links", [])[:1] == ["or"] and not (item.negated or before.negated):
            unfit(item.tokens, "It is unclear what “or” joins. List the terms, as in “a stroke, an MI or death”.")
        if (
            link == "or"
            and isinstance(item, Mention)
            and isinstance(before, Mention)
            and not (item.marks or item.led_by(f"{FINITE} any"))
        ):
            item.marks |= before.marks & {"prior", "history", "baseline"}
        if link == "or" and before.negated and not item.negated and not item.led_by(FINITE):
            item.negated, link = True, "and"  # one negation covers both
        if link == "or" and at > 1 and before.link == "comma" and not item.line.name and before.kind != item.kind:
            unfit(item.tokens, "It is unclear what “or” joins. Put it in brackets.")
        clause = _clause(item)
        shares_verb = (
            link == "or"
            and isinstance(before, Mention)
            and {clause[0].text, _clause(before)[0].text} <= {"have", "with"}
        )
        said = say("" if not at else link if link in ("and", "or") else "who", clause[shares_verb:])
        if at and not link and _is_on_it(before, item):
            said = say("on", clause[2:])
        words += (
            [
                token if token.span[1] else replace(token, span=(item.tokens[0].span[0], item.tokens[-1].span[1]))
                for token in said
            ]
            if item.tokens
            else said
        )
    return words


def _second_alternative(items: Sequence[Item]) -> int:
    """Where it starts in "men over 45 or women over 55" and "aged 75, or aged 65 with diabetes"."""
    ors = [at for at, item in enumerate(items) if at and item.link in ("or", ", or")]
    if len(ors) != 1 or ors[0] == len(items) - 1 or any(item.negated or not item.line.name for item in items):
        return 0
    first, second = ((item.kind, getattr(item, "about", "")) for item in (items[0], items[ors[0]]))
    return ors[0] if first == second and (items[ors[0]].link == ", or" or ors[0] > 1) else 0


def _all_of(items: Sequence[Item]) -> Words:
    return [token for item in items for token in say("and" * (item is not items[0]), item.clause())]


def _is_on_it(record: Item, drug: Item) -> bool:
    """ "Bleed on warfarin": the grammar knows whether such a record is made while taking it."""
    bare = isinstance(drug, Mention) and drug.is_taken_then and not drug.marks
    made = record.kind in ("measurement", "condition") and (not record.of_people or record.led_by(FINITE))
    return bare and made and record.end == drug.place and not (record.negated or drug.negated)


def _commas_before_or(items: Sequence[Item]) -> None:
    """In "A in 2019, B in 2020, or C", each comma is an "or". Between unlike things it could also be an "and"."""
    for end in (at for at, item in enumerate(items) if item.link == ", or" or _ends_a_bare_list(items, at)):
        start = end - 1
        while start > 0 and items[start].link == "comma":
            start -= 1
        run = items[start : end + 1]
        if (len(run) > 2 or items[end].link == "comma") and (
            any(i.negated or not isinstance(i, Mention) for i in run)
            or any(i.led_by(f"with who on {FINITE}") for i in run[1:])
        ):
            unfit(items[end].tokens, "It is unclear what “or” joins. Put it in brackets.")
        for item in run[1:]:
            item.link = "or"


def _ends_a_bare_list(items: Sequence[Item], at: int) -> bool:
    """In "PUVA, acitretin or cyclosporine", the drugs are one item, and the procedure is another."""
    item = items[at]
    listed = isinstance(item, Mention) and item.link == "comma" and set(item.links) == {"or"} and not item.lead
    return listed and at > 0 and bool(item.line.name) and {items[at - 1].kind, item.kind} == {"drug", "procedure"}


def _clause(item: Item) -> Words:
    if isinstance(item, Mention) and item.close is not None and len(item.heads) == 2 and item.links == ["and"]:
        one, other = (
            replace(item, heads=[head], links=[], close=None, marks=item.marks - {"both"}) for head in item.heads
        )
        near = Limit("around", Amount(item.close, unit="1"), Mention(heads=one.heads, lead=("any",)))
        return say(one.clause(), "and", replace(other, limits=[*other.limits, near]).clause())
    return item.clause()
