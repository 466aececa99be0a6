"""Which heading a line stands under. Where the layout could mean two things, its role is "§unclear"."""

import re
from dataclasses import dataclass

from clues_core.cohort.grammar.request.headings import LISTS, UNCLEAR, Heading

_REQUIRES = re.compile(r"(?i).*\b(only|must|should)\b(?! (once|one|not))")
_A_PERIOD = re.compile(r"(?i)\s*(in|between|from|since|during) \d")


@dataclass(frozen=True)
class Place:
    """How a line begins."""

    indent: int
    mark: str  # the shape of its bullet, if it has one
    spaced: bool  # an empty line is above it

    @property
    def shape(self) -> tuple[int, str]:
        return self.indent, self.mark


@dataclass
class Section:
    role: str = ""
    heading: Heading | None = None  # where it has a line of its own
    place: Place | None = None  # of that heading
    outer: "Section | None" = None  # what a subheading stands under
    first: Place | None = None  # of its first item
    broken: bool = False  # some other line ended a list that more bullets could go on

    @property
    def under(self) -> int:
        """Tells the section from others if any one of its items is enough, and is negative if not."""
        return self.heading.end if self.heading and self.heading.either and self.role != "§exclude" else -1

    def at(self, line: Place, *, headed: bool) -> "Section":
        """The section that a line is in."""
        first = self.first
        if first and self.outer and line.shape != first.shape:
            beside = [one.shape for one in (self.place, self.outer.first) if one and one.mark]
            if line.indent < first.indent or line.shape in beside:
                return self.outer.at(line, headed=headed)
        unmarked = first and first.mark and not (line.mark or headed)
        apart = first and self.under >= 0 and line.spaced and not first.spaced
        return Section(broken=self.role == "§exclude" or self.under >= 0) if unmarked or apart else self

    def role_of(self, heading: Heading, line: Place, *, alone: bool) -> str:
        """A minor heading, such as "Patients with any of", takes its part from the one above it."""
        opens = bool(line.mark or (self.heading and not self.first))
        if heading.minor and self.role == "§outcome" and opens:
            return self.role if heading.role == "§include" else UNCLEAR
        own = self.heading and self.heading.minor and self.heading.role == "§exclude"  # "Without:" has no subheadings
        if not (heading.minor and self.role == "§exclude") or (own and not opens):
            return heading.role
        if heading.role == "§exclude":
            loosely = alone and not line.mark and "none" in heading.said
            return UNCLEAR if opens and not loosely else heading.role
        inherited = self.heading and self.heading.role != "§exclude"
        if line.mark or inherited or (opens and alone) or (self.heading and heading.either and not alone):
            return UNCLEAR if heading.together else heading.role.replace("§include", "§exclude")
        return UNCLEAR if alone or self.heading else heading.role  # it could be the next field of a form

    def after(self, heading: Heading, role: str, line: Place, *, alone: bool) -> "Section":
        """The section that a heading opens, or leaves open."""
        named = heading.minor and role.startswith("§include") and not (heading.either or heading.together)
        if named and self.under >= 0 and (not self.first or (not alone and line.shape == self.first.shape)):
            self.first = self.first if alone else line
            return self  # "Drugs:" names some of the alternatives
        if alone:
            return Section(role, heading, line, self if line.mark or heading.minor else None)
        if line.mark or (heading.minor and role in ("§exclude", UNCLEAR)):
            self.first = self.first or line
            return self
        if role in LISTS and not heading.runs_on:
            return Section(role)
        return Section() if role.startswith(LISTS) else self

    def item(self, said: str, line: Place, *, could_ask: bool) -> str:
        """The role of a line without a heading."""
        self.first = self.first or line
        if self.role == "§exclude" and not line.mark:
            astray = not self.heading and (could_ask or _A_PERIOD.match(said))
            return UNCLEAR if astray or _REQUIRES.match(said) else self.role
        return self.role or ((UNCLEAR if self.broken else "§include") if line.mark else "")
