"""How far a request is gathered, and what the next part would belong to."""

from clues_core.cohort.grammar.request.parts import persons
from clues_core.cohort.grammar.request.parts.items import Fact, Item, Line, Mention, unfit
from clues_core.cohort.grammar.request.parts.mentioning import FINITE
from clues_core.cohort.grammar.request.parts.scanning import Part, Row
from clues_core.cohort.grammar.request.parts.whole import Request
from clues_core.records.definition import Period

FOLLOWING = "risk cumulative incidence survival rate"  # the measures that follow patients
CUES = "count percent measure stat each spread compare change varies how dose_unit"


class Gathering:
    def __init__(self, row: Row) -> None:
        self.row, self.request, self.line = row, Request(), Line()
        self.outer: Line | None = None  # the sentence that an exclusion is part of
        self.current: Mention | None = None  # what a limit that follows would be of
        self.link, self.lead = "", tuple[str, ...]()
        self.of_people = self.begun = False  # since the last cue; since the last mark of punctuation
        self.last_period: Period | None = None
        self.start_of: Mention | None = None  # the last first record that time was counted from

    def add(self, item: Item, start: int) -> None:
        verb = item.led_by(FINITE) and not (self.link or item.led_by("who that whose") or self.lead)
        if self.outer is not None and verb and self.own():  # "with asthma but not COPD received albuterol"
            self.line, self.outer = self.outer, None
        item.line, item.link, item.place, item.lead = self.line, self.link, start, (*self.lead, *item.lead)
        item.tokens, item.end = self.row.tokens_since(start), self.row.at
        named = self.row.sees("people sex stage minor") and not self.row.peek().lead
        named = named and getattr(item, "form", "") != "many"  # "how many prescriptions of it women got"
        users = isinstance(item, Mention) and ("users" in item.marks or item.names_people)
        item.of_people = self.of_people = self.of_people or named or users or item.kind in persons.NOUNS
        self.of_people = self.of_people or (isinstance(item, Fact) and item.about == "stage")
        item.of_people = self.of_people
        if item.kind in (*persons.NOUNS, "age") or named or users:  # in "do women get", the verb is still to come
            opens = not self.own() and not self.line.name and all(c.line is not self.line for c in self.request.cues)
            item.lead = tuple(
                w for w in item.lead if w not in ("do", "does", "did") and not (opens and w in FINITE.split())
            )
        self.request.items.append(item)
        self.link, self.lead, self.begun = "", (), True

    @property
    def last_anchor(self) -> Mention | None:
        """What the limit just read is counted from. Further words could be about that record."""
        return self.current.limits[-1].anchor if self.current and self.current.limits and not self.link else None

    def own(self) -> list[Item]:
        return [item for item in self.request.items if item.line is self.line]

    def close(self, end: Part) -> None:
        """A verb with nothing after it, as in "and were given", says something that was not read."""
        dangling = end.led_by("given received got put") or end.lead[-2:] in (("had", "it"), ("have", "it"))
        dangling = dangling and bool(self.own()) and not self.link and not self.request.cue("top compare")
        dangling = dangling or (end.lead[-2:] == ("with", "each") and not self.request.cue("top compare"))
        dangling = dangling or (end.lead in (("have",), ("had",), ("has",)) and not self.request.items)
        dangling = dangling or (self.outer is not None and not self.own() and self.row.sees("exclude", -2))
        if self.link in ("or", ", or", "versus") or (dangling and not (self.current and self.current.form == "many")):
            unfit(self.row.peek(-2).tokens)
        self.line.closing = (*self.row.peek(-2).lead, ":") * self.row.sees("link.comma", -2) + end.lead
        self.line, self.outer, self.current, self.link, self.lead = Line(), None, None, "", ()
        self.of_people = self.begun = False
