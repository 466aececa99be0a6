"""Several figures of a cohort's past, as in "what percentages had used A, B and C in the year before?".

No one measure gives them, and Table 1 has a row for each.
"""

from clues_core.cohort.grammar.phrases import end_of
from clues_core.cohort.grammar.request.idioms import has, row, sentences, standing_for, swapped
from clues_core.cohort.grammar.request.parts.items import Words, say

_WHO = "(among|for|of|in) [the|all]"
_AT = "at [the|their] first"
_ENTER = "<new>|<first>|newly|initiators|starters|<verb.started>|<verb.starting>|§procedure"
_ASK = "[what (is|are|was|were)|report|give|show|summarize|summarise|describe] [me] [the]"
_HAD = "[of <patients>] [had|have] [already|previously] (had|used|taken|took|received|been prescribed)"
_MEAN = "<stat.mean> [\\( <stat.sd> \\)|and <stat.sd>] [of] [the]"
_APART = "[,] each [(shown|reported|given) separately|separately] [,]"
_LATEST = "[,] using [the|their] <last> (value|values)"
_AS_MEANS = "as (mean and <stat.sd>|means)"
# The words that lead to the list, and those that go before each of its items.
_LEADS = {
    f"what (percentages|proportions|shares) {_HAD}": "",
    f"what <percentage> {_HAD} each of": "",
    f"{_ASK} {_MEAN} (number|numbers) of": "number of",
    f"{_ASK} ({_MEAN} [<last>|baseline]|baseline)": "last",
}
_ONE_SHARE = f"what <percentage> {_HAD}"
_LISTED = "<term>|<visit>"
_TIME = "[measured] (in|during|within|over) the ((prior|previous|preceding) [<quantity>] <unit>"
_TIME += "|[<quantity>] <unit> <before> [surgery|diagnosis|initiation|<baseline>|starting])"


def as_table_1(tokens: Words) -> Words:
    """For one sentence that names its patients first."""
    comma = next((at for at, token in enumerate(tokens) if token.text == ","), 0)
    whom = end_of(f"{_WHO}|{_AT}", row(tokens), 0)
    one_index = has(_ENTER, tokens[:comma]) and sum(bool(token.topics) for token in tokens[:comma]) == 1
    if not (0 < whom < comma and one_index) or len(list(sentences(tokens))) > 1:
        return tokens
    asked = swapped(tokens[comma + 1 :], _APART, "", before=".|?|in")
    apart = asked != tokens[comma + 1 :]
    asked = swapped(swapped(asked, _AS_MEANS, "", before=",|."), _LATEST, "", before="in")
    words = [*row(asked), "."]
    for lead, figure in (*_LEADS.items(), *[(_ONE_SHARE, "")] * apart):
        items, end = _listed(asked, end_of(lead, words, 0), either=apart)
        until = end_of(_TIME, words, end) or end
        past = until > end or has("already|previously|baseline", asked)
        labs = all(row(item) == ["§measurement"] for item in items)
        if len(items) > 1 and past and words[until] in ".?" and labs == (figure == "last"):
            title = standing_for(asked[:1], ["table", "1", "at" if has(_AT, tokens[:whom]) else "for"])
            rows = [say(",", figure, item) for item in items]
            when = [token for token in asked[end:until] if token.text != "measured"]
            return say(title, tokens[1:comma], ": age , sex", *rows, when)
    return tokens


def _listed(tokens: Words, at: int, *, either: bool) -> tuple[list[Words], int]:
    words, items, end = row(tokens), list[Words](), at
    while at and (stop := end_of(_LISTED, words, at)):
        items.append(tokens[at:stop])
        end, at = stop, end_of(", [and]|and" + "|[,] or" * either, words, stop)
    return items, end
