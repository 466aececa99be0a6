"""A definition as parts with controls. Each control changes one place, so whatever has none stays as it is."""

from clues_core.cohort.form.controls import Control, Offer, Part, as_json
from clues_core.cohort.form.whole import filled, form_of

__all__ = ["Control", "Offer", "Part", "as_json", "filled", "form_of"]
