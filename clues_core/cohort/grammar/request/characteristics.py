"""A request to describe a cohort at baseline. It is a count, since every run has its Table 1."""

from collections.abc import Sequence
from typing import NoReturn

from clues_core.cohort.grammar.phrases import end_of, start_of
from clues_core.cohort.grammar.request.idioms import has, row, sentences, standing_for, swapped
from clues_core.cohort.grammar.request.parts.items import Words
from clues_core.cohort.grammar.tokens import Token, typed
from clues_core.cohort.grammar.unread import Unread

_ROWS_OF_IT = "characteristics|chars|covariates|case mix|<comorbidities> and comedications"
_ROWS_OF_IT += "|demographics and <comorbidities>"
_THEN = "baseline|pre (index|treatment)"
_TABLE = (
    f"[smds (for|of|in)] [{_THEN}] [patient|cohort|clinical|demographic [and clinical]] ({_ROWS_OF_IT}) [table]"
    f"|table (1|one)|({_THEN}) (table|profile|profiles|demographics|snapshot|features)"
    "|(descriptive|demographic|smd|covariate|[covariate] balance|usual first) table|descriptive summary"
    "|cohort (description|profile) [table]"
    "|(patient|clinical) (profile|snapshot)"
)
_NAME = f"[a|the] [standard|usual|unadjusted] [<quantity> column] ({_TABLE})"
_TITLE = (
    f"{_NAME} ([at (index|baseline)] [side by side|with <quantity> columns] (for|of|in|between|comparing|among)"
    "|(at|as of) [their] first)|(characterize|characterise) [the]"
)
AT_BASELINE = (
    "[,] [each] (at|as of) [the|their] (<baseline>|treatment (start|initiation)|initiation|first (dose|prescription))"
)
_LOOKS = f"look like [{AT_BASELINE}]"
_ASKED_FOR = f"[(give|show|send) [me|us]] a [standard] ({_TABLE}) [will do] [,] [please] [.]"
_AGAIN = "(in|as) a [standard] table (1|one)"
_AT_THEIR_FIRST = "(at|as of) [the time of] [their] first"
_WHEN_THEY = "(at the time|on the day|when) they"
_A_COLUMN = "[<new>] <people> (who|with|on|of|starting)"
_SEXES = "(men and women|women and men|each sex)"
_COLUMNS = f"[,] with (one column for (women|men) and one for (men|women)|[a] separate (column|columns) for {_SEXES})"
AGE = "[<stat> [\\( <stat> \\)]] age [<band>] [\\( <stat> [, <stat>] \\)]"
SEX = "sex|gender|<percentage> <sex>"
LEADS = (
    "[,|:] [with|on|in terms of|including|include|report|give|show|summarize|summarise|describe|covering|showing]"
    " [the|their]"
)
_LIST = f"{AGE} [,|and] ({SEX})|({SEX}) [,|and] {AGE}|demographics"
_IN_THE_TABLE = "(,|and|, and) [the] [<commonest>] [years of] [<prior>|baseline] (comedications|<comorbidities>"
_IN_THE_TABLE += "|comorbidity|conditions|diagnoses|medications|meds|drugs|<observation>|[medical] history)"
_HAD = "[<prior> [year]|baseline] [history of|use of]"
_TABULATED = f", (describe|summarize|summarise|tabulate) [the|their] (age|{_HAD} <term>) , <term>"
_ROWS = "[,] (:|including|include|such as|covering|showing) [the <percentage> with] [<prior>|history of] <term>"
WHOSE = "side by side|(for|among|in|of) [the|all] (<people>|<new>|<term> (<people>|initiators|starters))|.|?"
WHOSE += f"|{AT_BASELINE}|at first diagnosis"
_WHERE = (
    "Table 1, under “What was counted”, gives mean age, sex, prior observation, any covariates that the "
    "interpretation lists, and the commonest earlier conditions and drugs"
)
# Other ways to ask for the table: what must be in the text, and the words that give way to its title or to nothing.
_ASKING: tuple[tuple[tuple[str, ...], dict[str, str]], ...] = (
    (("what ~do", _LOOKS, "baseline|index"), {"what ~do": "table 1 for", _LOOKS: ""}),
    ((f"who (~start|~get) §drug ? {LEADS} ({_LIST})",), {"who (~start|~get)": "table 1 for patients who started"}),
    (("^ who ~start §drug ?", _ASKED_FOR), {_ASKED_FOR: "", "who ~start": "table 1 for patients who started"}),
    ((f"describe [the] <patients> {_AT_THEIR_FIRST}",), {"describe": "table 1 for"}),
    (("^ describe [the] [<term>] (<people>|<new>|initiators|starters)", f"({AT_BASELINE}|at diagnosis) $"),
     {"describe": "table 1 for"}),
    (("how [well] (balanced|similar|comparable) (are|were)", _LIST),
     {"how [well] §word (are|were)": "table 1 comparing"}),
    (("descriptive (stats|statistics) (for|of) (<people>|<new>|<term> (<people>|initiators|starters))",),
     {"descriptive §word": "table 1"}),
    ((f"{_NAME} at §condition diagnosis",), {"at": "at first"}),
    (("^ [what are the] demographics (of|for) (<people>|<new>|<term>)",), {"demographics": "table 1"}),
    (("^ put", f"side by side {_AGAIN}"), {f"side by side {_AGAIN}": "", "put": "table 1 comparing"}),
    (("^ put", f"side by side on ({_LIST})"), {"put": "table 1 comparing", "side by side": ""}),
    ((f"^ {_NAME} : §drug [, §drug] [, §drug] [,] (and|<versus>) §drug",), {":": "comparing patients who started"}),
    (("^ [what are] [the] baseline (<comorbidities>|medications) (of|in|among)",), {"baseline §word": "table 1"}),
)  # fmt: skip


def without_characteristics(tokens: Words) -> tuple[Words, list[str]]:
    """With a note on where they are."""
    tokens, given = _titled(tokens), tokens
    words, kept = row(tokens), tokens
    title = start_of(_TITLE, words)
    for sentence in sentences(tokens):
        rows = start_of(_ROWS, row(sentence))
        if title is not None and rows is not None and sentence[rows].span > tokens[title].span:
            _several([token for token in sentence[rows:] if token.text not in ".?"])
        if listed := _listed(sentence, titled=title is not None):
            gone = set(map(id, listed))
            kept = [token for token in kept if id(token) not in gone]
    if title is not None:
        said = tokens[title : end_of(_TITLE, words, title)]
        at = next(at for at, token in enumerate(kept) if token is said[0])
        plain = "the number of" + " patients with first" * (said[-1].text == "first")
        rest = _as_columns(kept[at + len(said) :], compared=has("between|comparing|side by side|columns", said))
        kept = _of_the_cohort([*kept[:at], *standing_for(said, plain.split()), *rest])
    return kept, [f"{_WHERE}."] * (kept != given)


def _of_the_cohort(tokens: Words) -> Words:
    """The table is taken at the index, so words for that day only say who is in it."""
    tokens = swapped(swapped(tokens, _AGAIN, ""), _AT_THEIR_FIRST, "with first", after="<patients>|<sex>")
    if has("(<patients>|<sex>) at [their] §condition diagnosis", tokens):
        tokens = swapped(tokens, "at [their]", "with first", after="<patients>|<sex>", before="§condition diagnosis")
    tokens = swapped(tokens, _WHEN_THEY, "who", after="<people>")
    terms = [token for token in tokens if token.topics]
    each = has("<term> [<people>] <versus> [<people> with] <term>", tokens)
    alone = len(terms) == 1 or (each and len({t.topics[0].domain for t in terms}) == 1)
    if alone and not has("<aged>|<compare>|<visit>|<admitted>|no|not|without", tokens):  # or it dates a criterion
        tokens = swapped(tokens, f"{AT_BASELINE}|at [their] [first] diagnosis", "", before=".|?|,|$")
    return tokens


def _as_columns(tokens: Words, *, compared: bool) -> Words:
    by_sex = "|, (split|stratified) by sex" * (not compared and not has("<versus>", tokens))
    tokens = swapped(tokens, _COLUMNS + by_sex, ", women versus men")
    if compared and not has("<versus>", tokens):
        tokens = swapped(tokens, "with|to|and", "versus", after="<term> [<people>]", before=_A_COLUMN)
        tokens = swapped(tokens, "and", "versus", after="<sex>", before="<sex>")
    words = [*row(tokens), "."]
    start = end_of("[patients who started|[<new>] <users> of|<patients> (on|with|taking)]", words, 0)
    end = end_of("[first] (§drug|§condition|§procedure) [, <term>] [, <term>] [,] and", words, start)
    start = end_of("[first]", words, start)
    if not (compared and end and end_of("[first] <term>", words, end)) or has(
        "<versus>|with and without|to <people>", tokens
    ):
        return tokens
    terms = [token for token in tokens[start:end] if token.topics]
    apart = [token for term in terms for token in (term, *standing_for(tokens[end - 1 : end], ["versus"]))]
    return [*tokens[:start], *apart, *tokens[end_of("[first]", words, end) :]]


def _titled(tokens: Words) -> Words:
    """ "What do they look like at baseline?" and "Who starts it? Give age and sex" ask for that table."""
    whole = [
        Token("^", "^"),
        *(token for token in tokens if token is not tokens[-1] or token.text not in ".?"),
        Token("$", "$"),
    ]
    for patterns, changes in _ASKING:
        if all(has(pattern, whole) or has(pattern, tokens) for pattern in patterns):
            for words, plain in changes.items():
                tokens = swapped(tokens, words, plain)
            return tokens
    if has(f"{_TITLE}|(this|that) profile", tokens):  # "this profile" is a set of criteria
        return tokens
    return swapped(tokens, "[a|the] profile [of]", "table 1 for")


def asks_for_table_1(tokens: Sequence[Token]) -> bool:
    """In "I need it for Table 1", the question itself asks for something else."""
    named = [one for one in sentences(_titled(list(tokens))) if has(f"{_TITLE}|{_TABLE}", one)]
    return any(not has(f"§aside|(for|of|as) [the|our|my] ({_TABLE})", one) or has(_TITLE, one) for one in named)


def _listed(sentence: Words, *, titled: bool) -> list[Token]:
    """Those that Table 1 has. A list with others is declined, or they would be taken for criteria."""
    words = row(sentence)
    leads = f"{LEADS} [by]" if titled else LEADS
    start = start_of(f"{leads} ({_LIST})", words)
    if start is None and not has("<measure>|<counted>|by|<versus>", sentence):
        start = start_of(_TABULATED, words)
        return [] if start is None else _several(sentence[start : len(words) - (words[-1] in ".?")])
    if start is None or has("by|per|for|<standardised>|and", sentence[max(start - 1, 0) : start]):
        return []
    known = end = end_of(f"{leads} ({_LIST})", words, start)
    while further := end_of(_IN_THE_TABLE, words, end):
        end = further
    if end == len(words) or end_of(WHOSE, words, end):
        return sentence[start:end] if titled or end > known else []
    last = next((at for at in range(end, len(words)) if end_of(WHOSE, words, at)), len(words))
    if not (words[end] in (",", "and") and has("<term>|smoking", sentence[end:last])):
        return []
    return _several(sentence[start:last])


def _several(listed: Words) -> NoReturn:
    said = typed(listed).strip(" ,:")
    why = f"{_WHERE}. Name covariates by their terms alone, as in “age, sex, prior stroke and last HbA1c”."
    raise Unread(f"“{said}” asks for several figures. {why}", [said], listed)
