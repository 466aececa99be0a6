"""What follows from who wrote a run's SQL. Code asks for a trait, never for an author's name."""

from dataclasses import dataclass
from typing import Literal

AuthorName = Literal["planner", "model", "external", "replay"]


@dataclass(frozen=True)
class Traits:
    planned: bool = False  # an interpretation has a definition, and its samples are the routes to its SQL
    rewordable: bool = False  # other words get other SQL
    calls_model: bool = False  # so it is slow, and its replies are saved for a resume
    recorded: bool = False  # a demonstration on the demo data


TRAITS: dict[AuthorName, Traits] = {
    "planner": Traits(planned=True, rewordable=True),
    "model": Traits(rewordable=True, calls_model=True),
    "external": Traits(),
    "replay": Traits(recorded=True),
}
