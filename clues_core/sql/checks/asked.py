"""What the question and its interpretation say, as far as the checks need to know."""

import re
from dataclasses import dataclass
from functools import cached_property

PATIENTS = (
    r"patients?|persons?|people|individuals?|subjects?|wom[ae]n|m[ae]n|(?:fe)?males?|adults?|child(?:ren)?|users?|"
    r"members?|participants?|pts|diabetics|girls|boys"
)
RECORDS = (
    r"records?|rows?|events?|visits?|encounters?|admissions?|hospitali[sz]ations?|stays?|diagnos[ei]s|prescriptions?|"
    r"exposures?|occurrences?|episodes?|eras?|procedures?|measurements?|tests?|times|days|years?|months?|claims?|"
    r"pairs?|fills?|dispensings?|conditions?|drugs?|periods?|entries|observations?|cases"
)
_COUNTED = re.compile(
    r"\b(?:how many|(?:number|count|counts|percent|percentage|proportion|share|fraction) of|count|counts)\s+"
    rf"(?:(?!(?:with|who|that|per|for|in|of|by|among)\b)[\w-]+\s+){{0,4}}?"
    rf"(?:({PATIENTS})(?![ -](?:{RECORDS})\b)|(?:{RECORDS}))\b"
)


@dataclass(frozen=True)
class Asked:
    question: str
    interpretation: str = ""
    other_names: tuple[str, ...] = ()  # what the text's abbreviations and everyday words stand for
    concept_ids: frozenset[int] = frozenset()  # those that words of the text are already known to name

    @cached_property
    def text(self) -> str:
        return f"{self.question}\n{self.interpretation}".lower()

    def says(self, pattern: str) -> bool:
        return re.search(rf"\b(?:{pattern})\b", self.text) is not None

    def times(self, pattern: str) -> bool:
        """The same for a phrase about time, on which an interpretation that has one overrules the question."""
        own = Asked(self.interpretation)
        return (own if own.says("before|after|prior|following|while|during|within|since") else self).says(pattern)

    @property
    def counts_patients(self) -> bool:
        """The interpretation has the last word, since reading the question as one about records is its job."""
        interpretation = self.interpretation.lower()
        if match := _COUNTED.search(interpretation):
            return bool(match[1])
        if re.search(r"\b(?:records|rows|events|occurrences)\b", interpretation):
            return False
        match = _COUNTED.search(self.question.lower())
        return bool(match[1]) if match else self.says(rf"prevalence|(?:distinct|unique) (?:{PATIENTS})")

    @property
    def is_bare(self) -> bool:
        """A label in place of a question leaves nothing to hold the SQL against."""
        return max(len(self.question.split()), len(self.interpretation.split())) < 3
