"""Which interpretation is open in the form. It is in the URL, so that a reload keeps it."""

from clues_core.records import Draft
from clues_core.ui.routes import form_address
from clues_core.ui.session import forget, remember, remembered


def open_form(draft_id: str, index: int) -> None:
    remember("form", form_address(draft_id, index))


def close_form() -> None:
    forget("form")


def in_form(draft: Draft | None) -> int | None:
    address = remembered("form")
    if draft is None:
        close_form()
        return None
    for index, reading in enumerate(draft.interpretations):
        if address == form_address(draft.id, index) and draft.traits.planned and reading.definition:
            return index
    close_form()
    return None
