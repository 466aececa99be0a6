"""What a request says of its patients, item by item, and each item in the grammar's plainest words."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any, NoReturn

from clues_core.cohort.grammar.phrases import PEOPLE_ENDINGS, names_events
from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts.scanning import Amount, Part
from clues_core.cohort.grammar.tokens import Token, typed
from clues_core.cohort.grammar.unread import NOTHING_ASKED, Unread
from clues_core.errors import Declined
from clues_core.records.definition import Period

Words = list[Token]
PEOPLE = "§people"  # in a lead: a word for people stood here
VISITS = {"inpatient": "hospitalization", "emergency": "emergency visit", "outpatient": "outpatient visit"}
VISITS |= {f"{one} or {other}": f"{VISITS[one]} or {VISITS[other]}" for one in VISITS for other in VISITS}
VISITS |= {"hospital": "hospital visit", "any": "visit", "discharge": "discharge"}
_NOUNS = {"condition": "diagnosis", "drug": "prescription", "procedure": "procedure", "measurement": "measurement"}
_NOUNS |= {"treatment": "treatment", "any": "record"}
_KINDS = {
    "condition": "conditions",
    "drug": "drugs",
    "treatment": "treatments",
    "procedure": "procedures",
    "measurement": "measurements",
}
_BEFORE_A_TERM = {"different": "different", "again": "second", "last": "last", "first": "first", "several": "multiple"}
_BEFORE_A_TERM |= {"frequent": "frequent", "long_term": "long term", "recent": "recent", "confirmed": "confirmed"}
_BEFORE_A_TERM |= {"baseline": "baseline", "prior": "prior", "later": "subsequent", "history": "history of"}
_BEFORE_A_TERM |= {"known": "known"}


def say(*bits: Any) -> Words:
    """Joins texts and rows of tokens, and skips what is false. Typed tokens stay, so terms keep their meanings."""
    rows = ([Token(word, word) for word in bit.split()] if isinstance(bit, str) else bit for bit in bits if bit)
    return [token for row in rows for token in row]


def unfit(tokens: Sequence[Token], why: str = "") -> NoReturn:
    said = typed(tokens).strip(" ?.,")
    if not said:
        raise Declined(NOTHING_ASKED)
    raise Unread(f"The planner could not fit “{said}” into the question. {why}".strip(), [said], tokens)


def dates(period: Period | None) -> str:
    if period is None:
        return ""
    if period.start and period.end:
        return f"on {period.start}" if period.start == period.end else f"from {period.start} to {period.end}"
    return f"since {period.start}" if period.start else f"by {period.end}"


@dataclass
class Line:
    """A sentence, an item of a list, or the part of a sentence that says who is left out."""

    role: str = ""  # "exclude", "outcome", or "either" for one of several alternatives with the same name
    name: str = ""  # of an item of a list
    closing: tuple[str, ...] = ()  # the small words after its last part


@dataclass(eq=False)
class Item:
    line: Line = field(default_factory=Line)
    tokens: list[Token] = field(default_factory=list)  # as typed
    lead: tuple[str, ...] = ()  # the small words since the item before it
    link: str = ""  # to that item
    place: int = 0  # among the request's parts
    end: int = 0
    of_people: bool = False  # it describes a word for people
    negated: bool = False

    @property
    def kind(self) -> str:
        raise NotImplementedError

    def clause(self) -> Words:
        raise NotImplementedError

    def led_by(self, words: str) -> bool:
        """Looks only behind the last word for people: in "do patients with asthma", at "with"."""
        return not set(words.split()).isdisjoint(takewhile(PEOPLE.__ne__, reversed(self.lead)))

    @property
    def ends_up(self) -> bool:
        return self.led_by("end ends ended wound") and self.led_by("up")


@dataclass
class Limit:
    """A time limit. Without an anchor, the grammar settles what it is counted from."""

    side: str = ""
    span: Amount | None = None
    anchor: "Mention | None" = None
    tokens: list[Token] = field(default_factory=list)
    is_a_moment: bool = False  # "a year after", and not "within a year after"
    is_asked: bool = False  # it follows the question's own verb, as in "was diagnosed after"
    of_a_state: bool = True  # "on aspirin at the time of", where a whole domain's records are made at a visit

    def words(self) -> Words:
        anchor, span = self.anchor.as_anchor() if self.anchor else [], self.span
        if self.side == "none":
            return []
        if self.side == "at" and self.anchor and self.anchor.kind == "visit" and not self.of_a_state:
            return say("during any", self.anchor.terms("or"))
        if self.side in ("same", "at", "during", "with"):
            said = {"same": "on the same day as", "at": "at the time of", "with": "overlapping"}.get(
                self.side, "during"
            )
            if self.anchor and self.anchor.is_index and self.side == "at":
                return say("at index" if has("index", self.anchor.tokens) else "at baseline")
            return say(said, anchor) if anchor else say("on the same day" if self.side == "same" else "at the time")
        side = {"on_after": "on or after", "on_before": "on or before", "around": "before or after", "": "of"}
        if span is None:
            alone = {"after": "afterwards", "before": "beforehand"}.get(self.side)
            said = "soon after" if self.side == "soon" else side.get(self.side, self.side)
            return say(alone) if alone and not anchor else say(said, anchor or "the event")
        said = side.get(self.side.removeprefix("on_"), self.side.removeprefix("on_"))
        if span.high is not None:
            length = f"{span.days} to {Amount(span.high, unit=span.unit).days} days"
        elif span.comparison in ("over", "from"):
            length = f"{Amount(span.days, None, span.comparison)} days"
        else:
            length = f"within {span.days - (span.comparison == 'under')} days"
        alone = {"after": "afterwards", "before": "beforehand", "of": ""}.get(said)
        return say(length, alone) if alone is not None and not anchor else say(length, said, anchor or "the event")


@dataclass(eq=False)
class Mention(Item):
    """Records: of terms, of visits, of death, or with no head, of a whole domain."""

    heads: list[Part] = field(default_factory=list)
    links: list[str] = field(default_factory=list)  # between the heads
    said: str = ""  # the domain that a noun or a verb gives
    form: str = ""  # of that word: "one", "many", "kinds", "others", "verb" or "taking"
    verb: bool = False  # a verb stood before that word, as in "filled a prescription"
    marks: set[str] = field(default_factory=set)
    count: Amount | None = None
    values: list[Amount] = field(default_factory=list)
    period: Period | None = None
    limits: list[Limit] = field(default_factory=list)
    reason: "Mention | None" = None  # of a visit
    setting: str = ""
    after_term: Words = field(default_factory=list)  # a dose, "monotherapy"
    last: Words = field(default_factory=list)  # further limits, already in the grammar's words
    washout: int | None = None
    shorter: int | None = None  # it was taken for fewer days than these
    close: int | None = None  # within these days of each other
    again: tuple[str, Period | None] | None = None  # "and" or "or", and a second period
    eras: list[Period] = field(default_factory=list)  # further periods, each of which is a group
    dated_last: bool = False  # the period followed the one anchor, and so could be the anchor's
    added: set[str] = field(default_factory=set)  # the marks that later words gave it
    treats: bool = False  # it was given for an illness that is named
    resumes: "Mention | None" = None  # the earlier mention of the same records

    @property
    def kind(self) -> str:
        return domain_of(self.heads[0]) if self.heads else self.said

    @property
    def is_index(self) -> bool:
        return "baseline" in self.marks and not (self.heads or self.said)

    @property
    def is_required(self) -> bool:
        """It names records that every patient has."""
        return bool(self.heads) and not (self.negated or self.line.role)

    @property
    def is_mortality(self) -> bool:
        return any((head.kind, head.value) == ("death", "rate") for head in self.heads)

    @property
    def names_people(self) -> bool:
        """ "smokers", "diabetics"."""
        return (
            any(head.tokens[0].text.endswith(("smokers", "smoked", *PEOPLE_ENDINGS)) for head in self.heads[-1:])
            and self.kind == "condition"
        )

    @property
    def names_events(self) -> bool:
        """ "Hip fractures"."""
        return any(token.topics and names_events(token) for token in self.tokens)

    @property
    def is_a_choice(self) -> bool:
        """A number before it would be of its terms, since no noun says that it is of records."""
        return self.form in ("", "verb", "taking")

    @property
    def is_state(self) -> bool:
        on = self.lead[-1:] == ("on",) or self.lead[-2:] in (("on", "a"), ("on", "an"))
        on = on or any(head.tokens[0].text.endswith("ated") for head in self.heads)  # "anticoagulated"
        return self.kind == "drug" and (self.form == "taking" or on) and not self.count

    @property
    def is_lifelong(self) -> bool:
        perfect = self.led_by("have has") and self.lead[-1:] != ("have",) and self.led_by("had") and not self.limited
        return (
            perfect
            or "ever" in self.marks
            or self.led_by("ever")
            or any(token.text == "never" for token in self.tokens)
        )

    @property
    def is_taken_then(self) -> bool:
        """ "On warfarin", right after a record."""
        return self.is_state and self.lead[:1] == ("on",)

    @property
    def is_lasting(self) -> bool:
        """An illness that is had all along a period, whenever it was recorded."""
        plain = self.kind == "condition" and not (self.said or self.count or self.marks - {"ever"} or self.limits)
        days = plain and self.period and self.period.start != self.period.end
        return bool(days) and ("ever" in self.marks or self.led_by("living lived live"))

    @property
    def limited(self) -> bool:
        return bool(self.values or self.shorter or self.period or self.limits or self.last or self.after_term)

    @property
    def about(self) -> set[object]:
        return {head.tokens[0].topics or (head.kind != "death" and head.value) for head in self.heads}

    def terms(self, link: str = "") -> Words:
        words: Words = []
        for before, head in zip(["", *self.links], self.heads, strict=False):
            name = "death" if head.kind == "death" else head.tokens if head.kind == "term" else VISITS[head.value]
            words += say(before and (link or before), name)
        return say(words, self.after_term, self.reason and say("for", self.reason.terms("or")))

    def records(self, *, many: bool = False, skip: str = "") -> Words:
        """The records, without limits of time."""
        marks = (self.marks | ({"first"} if self.marks & {"new", "start"} else set())) - set(skip.split())
        before = [word for mark, word in _BEFORE_A_TERM.items() if mark in marks]
        noun = _NOUNS.get(self.said, "") if self.form != "kinds" and self.kind not in ("visit", "death") else ""
        if self.count and self.count.unit == "times" and self.kind == "drug":
            noun = "prescription"
        of_kinds = self.count and self.count.unit != "times" and self.kind == "drug"  # "two statins prescribed"
        noun = "" if ("again" in marks or of_kinds) and self.form in ("verb", "taking") else noun
        noun = "" if len(set(map(domain_of, self.heads))) > 1 and not (many or self.count) else noun
        if noun and (many or self.count or not self.heads):
            noun = "diagnoses" if noun == "diagnosis" else f"{noun}s"
        if not self.heads:
            return say(*before, _KINDS.get(self.said, noun) if self.form in ("kinds", "others") else noun)
        values = " and ".join(f"{value} {' '.join(value.unit.replace('/', ' / ').split())}" for value in self.values)
        noun = "" if self.said in ("treatment", "any") and not (many or self.count) else noun
        where = self.setting and self.kind != "death" and f"in an {VISITS[self.setting]}"
        return say(*before, noun and f"{noun} of", self.terms(), values, where or None)

    def times(self) -> Words:
        washout = self.washout is not None and f"with a washout of {self.washout} days"
        close = self.close is not None and f"within {self.close} days of each other"
        again = self.again and f"{self.again[0]} {dates(self.again[1]).removeprefix('from')}"
        when = [say(dates(self.period), again), *(one.words() for one in self.limits)]
        return say(self.last, close or None, washout or None, *(when[::-1] if self.dated_last else when))

    def as_cohort(self, **changes: Any) -> "Mention":
        """A copy that says who the patients are."""
        return replace(self, line=Line(), lead=(), link="", of_people=True, **changes)

    def as_anchor(self) -> Words:
        if self.is_index:
            return say("the index date")
        which = "last" if "last" in self.marks else "first" if self.marks & {"first", "new", "start", "users"} else ""
        if not self.heads:
            if "stop" in self.marks or ("start" in self.marks and self.said in ("", "treatment", "drug")):
                return say("discontinuation" if "stop" in self.marks else "initiation")
            return say("their", which, _NOUNS[self.said or "any"])
        if "stop" in self.marks:
            return say("discontinuation of", self.terms("or"))
        if "end" in self.marks:  # of a stay
            return say("the end of", replace(self, marks=self.marks - {"end"}).as_anchor())
        if "again" in self.marks and "readmitted" not in self.marks:
            return say("their first ( second", _NOUNS.get(self.kind, "record"), "of", self.terms("or"), ")")
        definite = which or self.led_by("the their that this its his her they")
        plain = Mention(heads=self.heads, links=["or"] * len(self.links), values=self.values, reason=self.reason)
        return say(
            "any" if self.led_by("any each") and not which else "their" if definite else "a", which, plain.records()
        )

    def clause(self) -> Words:
        no, marks, drug = "not" if self.negated else "", self.marks, self.terms("or") or say("it")
        if self.shorter:
            longer = replace(self, shorter=None, negated=True, last=say(f"for at least {self.shorter} days"), lead=())
            return say("(", replace(self, shorter=None, lead=()).clause(), "and", longer.clause(), ")")
        if "switch" in marks:
            return say(no, "switched", self.last, "to", self.terms("or"), *(one.words() for one in self.limits))
        if marks & {"stop", "stay"} and "and" in self.links and not self.negated:
            each = [replace(self, heads=[head], links=[]).clause() for head in self.heads]
            return say(each[0], *(say("and", one) for one in each[1:]))
        if marks & {"stop", "stay"}:
            return say(
                no,
                "later" * ({"later", "stop"} <= marks),
                "stopped" if "stop" in marks else "still on",
                drug,
                self.times(),
            )
        if "naive" in marks:
            at_index = [one.side for one in self.limits] == ["at"] and not self.limits[0].anchor.heads  # type: ignore[union-attr]
            return say("are", no, "naive to", drug, not at_index and self.times())
        if "readmitted" in marks:
            return say(
                "were",
                no,
                "readmitted",
                self.reason and say("for", self.reason.terms("or")),
                self.count and f"{self.count} times",
                self.times(),
            )
        if self.kind == "death" and len(self.heads) == 1:
            return say(
                "did",
                no,
                "ever" * self.is_lifelong,
                "later" * ("later" in marks),
                "die",
                "in hospital" * bool(self.setting),
                self.times(),
            )
        if {"new", "users"} <= marks and not self.negated and (self.washout is not None or "first" not in marks):
            return say("are new users of", drug, self.times())
        treated = all(domain_of(head) in ("drug", "procedure") for head in self.heads)
        taking, ever = self.is_state, self.is_lifelong
        bare = not (ever or marks or self.limited or self.count)
        verb = (
            "developed" if "develop" in marks and self.kind not in ("measurement", "procedure")
            else "started" if "start" in marks and treated
            else "are taking" if taking and not (self.led_by("been had were was") or ever)
            else "were taking" if taking and self.led_by("was were") and bare and not self.led_by("placed")
            else "were treated with" if self.treats and bare
            else "are living with" if self.is_lasting
            else "get" if self.kind == "condition" and self.lead[-1:] == ("get",)
            else "have"
        )  # fmt: skip
        if (
            len(self.heads) > 1
            and self.count
            and self.count.low > 1
            and self.is_a_choice
            and "of" in self.heads[0].lead
        ):
            return say(no, verb, str(self.count), "of", self.terms(","), self.times())
        count = str(self.count) if self.count else "" if self.heads else "any"
        if self.kind == "condition" and self.lead[-1:] in (("a",), ("an",)) and not (count or self.said or marks):
            count = "a"  # "a stroke" happens, where "asthma" lasts
        if self.values and "first" in marks and self.led_by("a an their whose") and not count:
            count = "a"  # the first value, not the first that is so high
        shown = replace(self, said="") if verb.endswith("taking") else self  # to be on a drug is no record of it
        records = shown.records(skip="first" if verb == "started" else "")
        records = (
            say("record of", records)
            if taking and verb == "have" and not marks - {"ever"} and not self.said
            else records
        )
        adverbs = "currently " * ("now" in marks) + "concurrently" * ("together" in marks and len(self.heads) == 1)
        together = "at the same time" * ("together" in marks and len(self.heads) > 1)
        both = "both" * ("both" in marks and "and" in self.links)
        if verb == "have" and bare and not self.links:
            described = self.lead[-2:] in (("with", "a"), ("with", "an")) or self.lead[-1:] == ("with",)
            verb = "with" if described and not no else verb
        earlier = self.led_by("had") and self.led_by("been received" if self.count else "been")
        had = "had been" * (earlier and not (no or ever or self.limited))
        return say(had, no, "ever" * ever, adverbs, verb, both, count, records, together, self.times())


def domain_of(head: Part) -> str:
    if head.kind != "term":
        return "death" if head.kind == "death" else "visit"
    return "condition" if head.value in ("observation", "code") else str(head.value)


@dataclass(eq=False)
class Fact(Item):
    """What is true of a person: sex, race, age, birth, observation or survival."""

    about: str = ""
    options: list[Words] = field(default_factory=list)
    links: list[str] = field(default_factory=list)  # between the options
    amount: Amount | None = None
    anchor: Mention | None = None
    period: Period | None = None

    @property
    def kind(self) -> str:
        return "age" if self.about == "stage" else self.about

    @property
    def is_plain(self) -> bool:
        """It is required as it stands, and has no date."""
        return not (self.anchor or self.period or self.negated or self.line.role or self.link in ("or", "versus"))

    def clause(self) -> Words:
        said = [token for at, option in enumerate(self.options) for token in say("or" * bool(at), option)]
        anchor = self.anchor.as_anchor() if self.anchor else []
        if self.kind == "age":
            period = self.period
            day = period and (dates(period) if period.start == period.end else f"in {(period.end or period).year}")  # type: ignore[union-attr]
            return say("are", "not" * self.negated, said, anchor and say("at", anchor), day)
        return say("are", "not" * self.negated, said, anchor, dates(self.period))
