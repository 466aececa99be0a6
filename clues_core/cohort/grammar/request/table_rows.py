"""A list of characteristics, read item by item as rows of Table 1."""

from dataclasses import dataclass, field, replace

from clues_core.cohort.grammar.phrases import end_of, family
from clues_core.cohort.grammar.request.characteristics import AGE, AT_BASELINE, SEX
from clues_core.cohort.grammar.request.idioms import has, row
from clues_core.cohort.grammar.request.parts.items import Words
from clues_core.cohort.grammar.request.parts.scanning import days_in
from clues_core.cohort.grammar.tokens import typed
from clues_core.cohort.grammar.unread import Unread
from clues_core.records.definition import INDEX, Events, Figure, Range, Topic, Window

Named = tuple[Events, Figure]

AGE_OR_SEX = f"{AGE} [(with|and) <stat>] [at (index|baseline|entry|diagnosis)]|{SEX}|demographics"
EARLIER = "[any|a|an] (<prior>|[<prior>] history of)"
SMDS = "(smd|smds|(standardised|standardized) [mean] differences)"
_KINDS = "comedications|co medications|<comorbidities>|comorbidity|conditions|diagnoses|medications|meds|drugs"
_IN_EVERY_TABLE = (
    f"[the] [top] [five|ten|5|10] [<commonest>] [years of] [<prior>|baseline] ({_KINDS}|<observation>"
    f"|[medical] history) [profile|breakdown]|[the] {SMDS}|n|[the] number of <patients>"
    "|[including] [the] <percentage> missing [§measurement]"
)
_PRIOR_YEAR = "<prior> year"
_BEFORE_A_TERM = (
    f"[[the] (prevalence of|<percentage> (with|on|taking))] [{EARLIER}|baseline|{_PRIOR_YEAR}] [use of]"
    " [<stat.mean>]"
    " [[the] <last>|[the] (number|numbers|count) of [<prior>]] [any]"
)
_NOUN = "use|exposure|therapy|treatment|diagnosis|diagnoses|history|value|level|result|prescriptions"
_RECORD = "§condition|§drug|§procedure|§measurement|§observation|<visit>"
_ITEM = f"{_BEFORE_A_TERM} ({_RECORD}) [{_NOUN}] [{AT_BASELINE}]"
_SPAN = "[<quantity>] <unit>"
_START = "[the|their] (<baseline>|initiation|starting|surgery|diagnosis|the procedure|first (dose|prescription))"
_LOOK_BACK = (
    f"(in|during|within|over|from) (the (<prior>|last) {_SPAN}|[the] {_SPAN} <before> [{_START}]) "
    f"|[,] (using|with|over) a {_SPAN} (lookback|look back|baseline) [period|window]|, looking back {_SPAN} [only]"
)
_EVER_BEFORE = f"<before> {_START}|[,] using all [available] [prior] (history|lookback|look back)"
_AND = "(,|;) [,] [and|or|plus]|and|or"
_LONGEST_UNREAD = 5  # words. A longer stretch is more likely a clause than an item


@dataclass(frozen=True)
class _Item:
    topics: tuple[Topic, ...]
    figure: Figure
    days: int | None  # of its own look-back
    history: bool
    leads: tuple[str, ...] = ()  # the links after which its look-back holds of the next term too


@dataclass
class Rows:
    end: int = 0
    size: int = 0  # how many items there are, of any kind
    items: list[_Item] = field(default_factory=list)
    unread: list[Words] = field(default_factory=list)
    days: int | None = None  # of a look-back at the end

    @property
    def are_of_the_past(self) -> bool:
        return any(item.history or item.days for item in self.items)

    @property
    def has_a_bare_test(self) -> bool:
        return any(item.figure != "any" for item in self.items)

    def named(self) -> list[Named]:
        """A look-back at the end is that of all, but of a history only if it follows one. A value can be of day 0."""
        if said := [typed(item) for item in self.unread]:
            raise Unread(
                f"Table 1 has no row for {', '.join(f'“{one}”' for one in said)}. Name covariates by their terms "
                "alone, as in “age, sex, prior stroke and last HbA1c”.",
                said,
                [token for item in self.unread for token in item],
            )
        if not self.items:
            return []
        found, last = [], self.items[-1]
        own = any(one.days and not set(one.topics) <= set(last.topics) for one in self.items)
        for item in self.items:
            shared = None if own or (item.history and not last.history and last.days) else self.days
            days = item.days or shared
            window = Window(INDEX, Range(days and -days, 0 if item.figure == "last" else -1))
            found.append((Events(item.topics, windows=(window,)), item.figure))
        return list(dict.fromkeys(found))


def rows_from(sentence: Words, at: int, ends: str) -> Rows:
    """An item that is not read goes up to the next one, or to words of `ends`."""
    words, rows, run = [*row(sentence), "."], Rows(at), list[_Item]()
    closed = False  # by an "and" before its last item
    while at < len(sentence):
        named, given = end_of(_ITEM, words, at), end_of(f"{AGE_OR_SEX}|{_IN_EVERY_TABLE}", words, at)
        stop = max(named, given)
        end = stop and (end_of(_LOOK_BACK, words, stop) or end_of(_EVER_BEFORE, words, stop) or stop)
        days = days_in(sentence[stop:end])
        item = _item(sentence[at:stop], days) if named > given else None
        item = item and _in_the_prior_year(item, sentence[at:stop], run, words[at - 1])
        hangs = end and has("<before>", sentence[end - 1 : end])  # "in the year before first hip fracture"
        if (item or given >= named) and end and days != 0 and (hangs or end_of(f"{_AND}|{ends}", words, end)):
            rows.days = days
            if item:
                run = _add(rows, run, item, words[at - 1])
        else:
            end = next(to for to in range(at, len(words)) if end_of(f"{_AND}|{ends}", words, to))
            last = words[at - 1] in ("and", "or") or end_of(_AND, words, end)
            if closed or not (rows.size and last and 0 < end - at <= _LONGEST_UNREAD):
                break
            rows.unread.append(sentence[at:end])
        rows.end, rows.size, closed = end, rows.size + 1, words[at - 1] in ("and", "or")
        if not (at := end_of(_AND, words, end)):
            break
    return rows


def _in_the_prior_year(item: _Item, said: Words, run: list[_Item], link: str) -> _Item:
    """ "Prior-year use of A, B and C" is that of each, and so is a "prior-year A or B"."""
    if has(_PRIOR_YEAR, said):
        return replace(item, days=365, leads=("or", ",", "and") if has("use of", said) else ("or",))
    follows = run and link in run[-1].leads and run[-1].topics[0].domain == item.topics[0].domain
    return replace(item, days=365, leads=run[-1].leads) if follows and len(said) == 1 and not item.days else item


def _add(rows: Rows, run: list[_Item], item: _Item, link: str) -> list[_Item]:
    """Gives the items that share the words of their first: "prior MI or stroke", "numbers of A and B"."""
    goes_on = run and not item.history and run[0].topics[0].domain == item.topics[0].domain
    if goes_on and link == "or":
        item = replace(item, history=run[0].history)
    if goes_on and link != "or" and run[-1].figure == "count" and item.topics[0].domain == "visit":
        item = replace(item, figure="count")
    run = [*run, item] if goes_on and link != "and" else [item]
    rows.items.append(item)
    if link == "or" and run[1:] and item.figure == "any":  # each of them, and then any of them
        rows.items.append(replace(item, topics=tuple(one.topics[0] for one in run)))
    return run


def _item(said: Words, days: int | None) -> _Item | None:
    words = row(said)
    kinds = (kind for kind, match in family("visit").items() if any(match(words, n) for n in range(len(words))))
    topic = next((token.topics[0] for token in said if token.topics), None) or Topic("visit", next(kinds, ""))
    lab, counted = topic.domain == "measurement", has("(number|numbers|count) of", said)
    if topic.name == "any" and topic.domain == "visit":
        topic = Topic("visit")
    elif topic.domain == "visit" and topic.name not in ("inpatient", "outpatient", "emergency"):
        return None
    if has("<last>|<stat.mean>", said) and not (lab or counted):
        return None
    return _Item((topic,), "count" if counted else "last" if lab else "any", days, has(f"{EARLIER}|history", said))
