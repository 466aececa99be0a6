"""Rows of Table 1 that a user has named."""

from typing import Literal, Self

from pydantic import model_validator

from clues_core.records.base import Record
from clues_core.records.concepts import ConceptSet
from clues_core.records.definition.events import INDEX, Events, Topic, Window
from clues_core.records.definition.node import find

Figure = Literal["any", "count", "last"]


class Covariate(Record):
    """It holds its own sets and is no node, so that nothing which looks at the answer's criteria comes upon it."""

    events: Events
    figure: Figure = "any"  # beside the share who have one: their mean number, or the mean of the last value
    concept_sets: tuple[ConceptSet, ...] = ()

    @model_validator(mode="after")
    def _sound(self) -> Self:
        events, held = self.events, {(own.domain, own.name) for own in self.concept_sets}
        for days in (window.days for window in events.windows):
            if not (days and days.high is not None and days.high <= 0) or events.windows != (Window(INDEX, days),):
                raise ValueError("a covariate takes at most one window, which ends at entry or before it")
        if any(t.domain == "cohort" or (t.is_set and (t.domain, t.name) not in held) for t in find(events, Topic)):
            raise ValueError("a covariate holds the concept sets that it names, and names no cohort")
        if self.figure == "last" and any(topic.domain != "measurement" for topic in events.topics):
            raise ValueError("only a measurement has a last value")
        return self
