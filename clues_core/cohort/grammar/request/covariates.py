"""The rows that a request names for Table 1, taken out so that they cannot become criteria."""

from clues_core.cohort.grammar.phrases import end_of
from clues_core.cohort.grammar.request.characteristics import AGE, LEADS, SEX, WHOSE, asks_for_table_1
from clues_core.cohort.grammar.request.idioms import has, row, sentences, standing_for
from clues_core.cohort.grammar.request.parts.items import Words
from clues_core.cohort.grammar.request.table_rows import AGE_OR_SEX, EARLIER, SMDS, Named, Rows, rows_from
from clues_core.cohort.grammar.unread import Unanswerable
from clues_core.errors import Declined
from clues_core.records.definition import CountPatients, Definition, Enrolled, Events, Range, find

_WITH_SMDS = f"[,] (with|and|plus) [the] {SMDS}"
_DESCRIBE = "describe|characterize|characterise|profile|summarize|summarise"
_SHOW = f"{_DESCRIBE}|report|reporting|show|showing|tabulate|covering|give|list|compare"
_SHOWN = f":|\\(|[,] ({_SHOW}|(i|we) (need|want)) [me|us] [the|their] [n \\( % \\) for] [baseline]"
_SHOWN += f"|[,] (with|and) [the] {SMDS} (for|of|on)"
_ASKING = f"[please|(can|could) you [please]] [(i|we) (need|want|would like)|what (are|is|was|were)] [{_SHOW}] [me|us]"
_WHOM = "[side by side] (for|among|in|of|between|at|before|comparing) [the|all|their|a|an]"
_WHOM += " (<people>|<new>|<first>|prevalent|<term>)"
_AT_A_START = "<new>|<first>|newly|initiators|starters|<verb.started>|<verb.starting>|at|index|§procedure"
_NOT_CRUDE = "~match|~adjust|adjusted|weighted|weighting|controlling|propensity|model|regression"
_OF_THE_COHORT = (
    "only|<excluding>|without|<versus>|how many|what (<percentage>|is)|who|among|with|by|instead|~restrict|same"
)
_AFTER_THE_LIST = f"{WHOSE}|[,] {_WHOM}|{_WITH_SMDS}|\\)|, (with|using|split|by|stratified|plus|showing|overall)"


def covariates_apart(tokens: Words) -> tuple[Words, Rows]:
    """What is left asks for Table 1."""
    end = 0
    for sentence in sentences(tokens) if has(f"{AGE_OR_SEX}|{EARLIER}|<last>|:", tokens) else ():
        offset, end = end, end + len(sentence)
        for start in range(len(sentence)):
            if found := _without_the_list(sentence, start, tokens):
                rest, rows = _titled([*tokens[:offset], *found[0], *tokens[end:]], sentence), found[1]
                # A later sentence could go on with the list.
                unsure = has("<term>|<visit>|<unit>", tokens[end:]) or has(_NOT_CRUDE, tokens)
                if unsure or not asks_for_table_1(rest):
                    return tokens, Rows()
                return rest, rows
    return tokens, Rows()


def fitted_to(definition: Definition, rows: list[Named]) -> list[Named]:
    """Where not everyone has an index date, a history is a record at any time, as in the rest of the table."""
    groups = definition.groups or (definition.cohort,)
    if rows and any(one.period and one.period.start == one.period.end for one in find(groups, Enrolled)):
        raise Unanswerable("Table 1 is taken at a record, such as a first diagnosis, and not on a calendar day.")
    if rows and not isinstance(definition.measure, CountPatients):
        raise Unanswerable("That asks for Table 1 and for another figure. Ask for one at a time.")
    if all(group.entry for group in groups):
        return rows
    stated = [events for events, _ in rows if (events.windows[0].days or Range()).low is not None]
    return [(events if events in stated else Events(events.topics), figure) for events, figure in rows]


def check_not_of_rows(follow_up: Words) -> None:
    """After a list of rows, "remove stroke" need not be meant of the patients."""
    if has("<term>", follow_up) and (has("~remove|~drop|~add|also", follow_up) or not has(_OF_THE_COHORT, follow_up)):
        raise Declined(
            "That could be meant of the patients or of the rows of Table 1. Say “only those with …” or “exclude "
            "those with …”, or edit the interpretation's “Covariate” lines."
        )


def _without_the_list(sentence: Words, start: int, whole: Words) -> tuple[Words, Rows] | None:
    before, first = sentence[:start], _list_start(sentence, start)
    if first is None:
        return None
    rows = rows_from(sentence, first, _AFTER_THE_LIST)
    listed = sentence[first : rows.end]
    if not (rows.size > 1 and _is_of_rows(before, sentence[start:first], listed, rows, whole)):
        return None
    words = [*row(sentence), "."]
    end = end_of(_WITH_SMDS, words, rows.end) or rows.end
    end += words[first - 1] == "(" and words[end] == ")"
    end += words[end] in (",", "and") and words[min(end + 1, len(sentence))] in (".", "?")  # its last item was left out
    after = sentence[end:]
    if has("<before>", sentence[end - 1 : end]) and words[end] not in (".", "?", ","):
        fits = not before and end_of("[their|a] first <term> (.|?)", words, end)  # "in the year before first stroke"
        return ([*standing_for(listed, ["at"]), *after], rows) if fits else None
    tail = after[: next((at for at, token in enumerate(after) if token.text == ","), len(after))]
    if not end_of(_AFTER_THE_LIST, words, end) or (has("<term>", before) and has("<term>|<people>", tail)):
        return None
    return [*before, *after], rows


def _titled(rest: Words, said: Words) -> Words:
    """The verb that asked for the list, or else the word that leads to the patients, gives way to the title."""
    if asks_for_table_1(rest) or not rest:
        return rest
    words = [*row(rest), "."]
    if who := end_of("who (~start|~get|~have|~undergo|~receive)", words, 0):
        verb = "started" if has("~start", rest[:who]) else "had"
        return [*standing_for(rest[:who], f"table 1 for patients who {verb}".split()), *rest[who:]]
    asked = end_of(f"what ~do|{_ASKING} [,]", words, 0)
    start = end_of("[side by side] [for|among|in|of|between|at|before|comparing]", words, asked)
    lead = words[start - 1] if start > asked else ""
    compared = lead in ("between", "comparing") or has("compare|side by side", said)
    title = "at their first" if lead in ("at", "before") else "comparing" if compared else "for"
    start = end_of("[a|an|the|their] [first]", words, start) if lead in ("at", "before") else start
    whom = [token for at, token in enumerate(rest[start:], start) if "look like" not in _around(words, at)]
    return [*standing_for(rest[:start] or said, ["table", "1", *title.split()]), *whom]


def _around(words: list[str], at: int) -> tuple[str, str]:
    return " ".join(words[at : at + 2]), " ".join(words[max(at - 1, 0) : at + 1])


def _list_start(sentence: Words, start: int) -> int | None:
    if has("by|per|for|<standardised>|and", sentence[max(start - 1, 0) : start]):
        return None
    described = has(_DESCRIBE, sentence[:2]) and not has("by|:", sentence[:start])
    first = end_of(f"{LEADS}|{_SHOWN}" + "|by" * described, row(sentence), start)
    return first if first > start or not start else None


def _is_of_rows(before: Words, lead: Words, listed: Words, rows: Rows, whole: Words) -> bool:
    """Age and sex as bare items show that. So does a history or a test, for a cohort that is named in full."""
    words, titled = row(listed), asks_for_table_1(whole)
    if row(lead) == [","] and has(",|:|by|according|report|show", before):
        return False  # it is the tail of another list
    if has("<measure>|<counted>", before) and not (titled or has("what ~do", before[:2])):
        return False
    if not (rows.items or rows.unread) and (titled or rows.days or not has("<comorbidities>|conditions", listed)):
        return False  # the table has them all anyway
    both = has("demographics", listed) or (has(AGE, listed) and has(SEX, listed))
    both = both and has(_AT_A_START, whole)  # or else an item could be an outcome
    if end_of(f"({AGE_OR_SEX}) (,|;|and)", words, 0):
        return titled or rows.are_of_the_past or has("baseline|describe", whole) or (both and not rows.unread)
    if has(f"(,|;|plus) ({AGE_OR_SEX})", listed):
        return (titled or has("%", lead)) and has(_SHOWN, lead) and not has("with|following", before[-1:])
    named = has("<term>|<people>|<users>|initiators|starters|§year", before[-1:]) and asks_for_table_1(before)
    if not (named and has("<term>", before)) or has("\\(", lead) or rows.unread:  # in brackets, it says who they are
        return False
    led = has(f"{_SHOWN}|including", lead)
    of_the_past = bool(end_of(f"[the <percentage> with] ({EARLIER}|<last>)", words, 0))
    drugs = all(item.topics[0].domain == "drug" for item in rows.items)  # they could be the columns
    return (rows.size > 2 and rows.has_a_bare_test) or (led and (of_the_past or (rows.size > 2 and not drugs)))
