"""A whole request: its items, and what it asks of them."""

from dataclasses import dataclass, field

from clues_core.cohort.grammar.request.parts.items import PEOPLE, Item, Limit, Line, Mention, Words, dates, say
from clues_core.cohort.grammar.request.parts.scanning import Part
from clues_core.records.definition import Period


@dataclass
class Cue:
    """A word that says what is measured."""

    part: Part
    line: Line
    place: int
    lead: tuple[str, ...] = ()
    link: str = ""
    anchor: Mention | None = None

    @property
    def name(self) -> str:
        return str(self.part.value if self.part.kind == "measure" else self.part.kind)

    @property
    def awaits_a_date(self) -> bool:
        return self.name == "age" and self.anchor is None


@dataclass
class Breakdown:
    by: str
    place: int
    width: int = 0
    day: Period | None = None  # on which the age is taken
    anchor: Mention | None = None
    is_a_unit: bool = False  # "per year"
    holds_them: bool = False  # patients "are in each" group

    @property
    def awaits_a_date(self) -> bool:
        return self.by == "age" and self.anchor is None

    def words(self) -> Words:
        name = {"birth_year": "year of birth", "age": f"{self.width} year age group" if self.width else "age group"}
        name |= {"month_of_year": "month of the year", "setting": "care setting"}
        anchor = self.anchor and say("at" if self.by == "age" else "of", self.anchor.as_anchor())
        return say("by", name.get(self.by, self.by), anchor, dates(self.day))


@dataclass
class Request:
    items: list[Item] = field(default_factory=list)
    cues: list[Cue] = field(default_factory=list)
    groups: list[Breakdown] = field(default_factory=list)
    # What stands apart from any record.
    period: Period | None = None
    period_tokens: Words = field(default_factory=list)
    limits: list[Limit] = field(default_factory=list)
    horizon: int | None = None
    horizon_tokens: Words = field(default_factory=list)
    top: int | None = None
    washout: int | None = None
    blocks: list[str] = field(default_factory=list)  # a scale, a gap or a time at risk, in the grammar's words
    settings: Words = field(default_factory=list)  # those that were remarks of their own
    scaled_at: int = -1  # the place after a scale
    defined_at: int = -1  # the place of "defined as"
    of_patients: bool = False  # "patient count", "(patients)"
    out_of_all: bool = False  # "what share of all patients"
    is_a_group: bool = False  # of several that are compared
    has_lacking: bool = False  # the other group is those who lack what this one has
    notes: list[str] = field(default_factory=list)
    restated: set[object] = field(default_factory=set)  # terms and spans that are said in other words
    people: list[int] = field(default_factory=list)  # the places of words for people

    @property
    def mentions(self) -> list[Mention]:
        return [item for item in self.items if isinstance(item, Mention)]

    @property
    def owners(self) -> list["Request | Mention"]:
        """Of time limits."""
        return [self, *self.mentions]

    @property
    def anchors(self) -> list[Mention]:
        return [one.anchor for owner in self.owners for one in owner.limits if one.anchor]

    def cue(self, names: str) -> Cue | None:
        return next((cue for cue in self.cues if cue.name in names.split()), None)

    def drop(self, item: Item) -> None:
        """What follows it takes its place in the sentence."""
        at = self.items.index(item)
        self.items.remove(item)
        for following in self.items[at : at + 1]:
            if following.line is item.line and following.link in ("", "comma", "and"):
                following.link, following.lead = item.link, (*item.lead, PEOPLE, *following.lead)
