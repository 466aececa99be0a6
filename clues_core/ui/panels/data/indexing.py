"""The progress of the term index, which a full vocabulary needs once."""

from clues_core.ui.panels.data.overview import finished
from clues_core.ui.session import workbench


def indexed() -> bool:
    """True once terms can be looked up. Until then, draws the progress or the error."""
    task = workbench().sources.index()
    return task is None or finished(task, "Indexing the vocabulary. This is done once for each version of it.")
