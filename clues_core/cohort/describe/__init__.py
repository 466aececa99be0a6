"""A definition in words. The grammar reads them back, which is what makes an edited interpretation work."""

from clues_core.cohort.describe.phrases import Describer
from clues_core.cohort.describe.protocol import describe, fits_a_sentence

__all__ = ["Describer", "describe", "fits_a_sentence"]
