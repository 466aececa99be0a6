"""The one place where an author's name is turned into an author."""

from clues_core.authors.external import ExternalAuthor
from clues_core.authors.planner.author import PlannerAuthor
from clues_core.authors.protocol import Author, Means
from clues_core.records import AuthorName
from clues_core.settings import Settings


def author_of(name: AuthorName, means: Means) -> Author:
    # The last two bring the prompts and the planner's grammar, which most commands do not need.
    match name:
        case "planner":
            return PlannerAuthor(means)
        case "external":
            return ExternalAuthor(means)
        case "model":
            from clues_core.authors.model.author import ModelAuthor

            return ModelAuthor(means)
        case "replay":
            from clues_core.authors.replay.author import ReplayAuthor

            return ReplayAuthor(means)


def asked_under(settings: Settings) -> AuthorName:
    """Who gets a new question."""
    return "model" if settings.model else "planner"
