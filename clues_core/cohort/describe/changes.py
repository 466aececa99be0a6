"""How one definition differs from another, in the lines of their descriptions."""

import re

from clues_core.cohort.describe.protocol import protocol_lines
from clues_core.records.definition import Definition


def changes(old: Definition, new: Definition) -> tuple[list[str], list[str]]:
    """The lines that only the old one has, and those that only the new one has."""
    before, after = (_lines(definition) for definition in (old, new))
    return [line for line in before if line not in after], [line for line in after if line not in before]


def _lines(definition: Definition) -> list[str]:
    """Without the rules' numbers, which shift when one is added."""
    return list(dict.fromkeys(re.sub(r"^Rule \d+", "Rule", line) for line in protocol_lines(definition)))
