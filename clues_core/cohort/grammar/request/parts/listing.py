"""Reads the lists within a mention: further terms, and the members of a class."""

from dataclasses import replace

from clues_core.cohort.grammar.request.parts.items import Mention, domain_of, say
from clues_core.cohort.grammar.request.parts.scanning import Part, Row

HEADS = "term visit went setting death readmitted returned"


def members(row: Row, term: Part) -> Part:
    """A class with its members, or a name with its abbreviation: the grammar reads those in brackets."""
    name, ahead = term.tokens[0].topics[0].name if term.tokens[0].topics else "", 0
    while row.sees("link.open link.comma meaning exclude", ahead) and ahead < 3:
        ahead += 1
    between, terms = [row.peek(at) for at in range(ahead)], list[Part]()
    while row.sees("term", ahead) and _belongs(row.peek(ahead), term, name):
        terms.append(row.peek(ahead))
        ahead += 1
        gap = next(n for n in range(3) if n == 2 or not row.sees("link.or link.comma link.and", ahead + n))
        ahead += gap if row.sees("term", ahead + gap) and _belongs(row.peek(ahead + gap), term, name) else 0
    kinds = {part.value if part.kind == "link" else part.kind for part in between}
    bracket = "open" in kinds
    if (
        not terms
        or (bracket and not row.sees("link.close", ahead))
        or set(terms[0].lead) - {"the", "a", "an", "any", *("with",) * term.tokens[0].text.endswith("ed")}
    ):
        return term
    if kinds == {"comma"} and between[0].tokens[0].text == "," and terms[0].tokens[0].topics != term.tokens[0].topics:
        return term
    row.at += ahead + bracket
    listed = [token for at, one in enumerate(terms) for token in say("or" * bool(at), one.tokens)]
    if "exclude" in kinds:
        said = next(part for part in between if part.kind == "exclude").tokens[0].text
        plain = said in ("other", "apart", "aside", "besides") or bracket
        return replace(term, tokens=tuple(say(term.tokens, "other than" if plain else "excluding", listed)))
    leads = {part.tokens[0].text for part in between if part.kind == "meaning"} - {"meaning", "defined"}
    lead = "including" if "including" in leads else "such as"
    return replace(term, tokens=tuple(say(term.tokens, *((lead, listed) if leads else ("(", listed, ")")))))


def _belongs(member: Part, term: Part, name: str) -> bool:
    token = member.tokens[0]
    return member.value == "code" != term.value or token.topics == term.tokens[0].topics != () or name in token.broader


def further(row: Row, found: Mention, *, anchor: bool) -> str | None:
    """The link to one more head that shares what stands around the list."""
    links = [part.value for at in range(2) if (part := row.peek(at)).kind == "link" and row.sees("link")]
    ahead = len(links) + row.sees("both.either", len(links))
    head = row.peek(ahead)
    if not links or not row.sees(HEADS, ahead) or links[-1] in ("open", "close") or links[0] == "close":
        return None
    if (len(links) == 2 and links[0] != "comma") or row.peek().tokens[0].text in (":", ";", "-", "but", "yet"):
        return None
    if links == ["comma", "or"] and not any(token.text == "," for token in row.tokens_since(found.place)[-4:]):
        return None  # it ends a list that began before these words
    link, alike = links[-1], domain_of(head) == domain_of(found.heads[-1])
    bare = set(head.lead) <= {"a", "an", "any", "some", "the", "also", "of"}
    own_noun = row.sees("people users sex stage minor", ahead + 1) and not row.peek(ahead + 1).lead
    if head.kind == "readmitted" or "readmitted" in found.marks or (not alike and row.sees("number", ahead + 1)):
        return None
    if row.sees("visit", ahead + 1) and not row.peek(ahead + 1).lead and found.kind not in ("condition", "procedure"):
        return None
    if "either" in found.marks and link in ("comma", "and", "or") and bare:
        fits, link = True, "or"
    elif found.count and found.is_a_choice and "of" in found.heads[0].lead and link != "versus" and bare:
        fits, link = True, "or"  # "two of A, B and C"
    elif link == "versus":
        fits = alike and set(head.lead) <= {"a", "an", "the", "on", "with", "for", "in", "of"}
        fits = fits and Mention(heads=[head]).names_people == found.names_people
    elif link == "or":
        fits = (bare or not head.led_by("who whose in among")) and not (anchor and not bare)
        fits = fits and (alike or not found.said or found.said in ("any", "treatment"))
    elif link == "and":
        fits = bare and alike and (not anchor or "and" in found.links) and ahead == len(links)
    else:
        ending = _ending(row, ahead)
        mixed = {domain_of(head), found.kind} <= {"condition", "procedure", "death"} or found.negated
        fits = bare and not own_noun and bool(ending) and (alike or (mixed and ending == "or"))
        fits = fits and (found.negated or (head.value == "observation") == (found.heads[-1].value == "observation"))
        link = ending
    if fits:
        row.at += ahead
    return link if fits else None


def _ending(row: Row, ahead: int) -> str:
    """The link with which a list of bare terms ends."""
    while row.sees(HEADS, ahead) and row.sees("link", ahead + 1):
        ahead += 1 + (row.sees("link.comma", ahead + 1) and row.sees("link", ahead + 2))
        if row.sees("link.or link.and link.versus", ahead):
            bare = row.sees(HEADS, ahead + 1) and set(row.peek(ahead + 1).lead) <= {"a", "an", "any", "the"}
            return str(row.peek(ahead).value) if bare else ""
        ahead += 1
    return ""
