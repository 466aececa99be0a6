"""The stage that measures a run's design."""

from clues_core.authors.protocol import Means
from clues_core.evidence.design.checks import with_flaws
from clues_core.evidence.design.data import Data
from clues_core.evidence.design.measuring import Results
from clues_core.evidence.design.untried import with_untried
from clues_core.records import Run


def design_checked(run: Run, means: Means) -> Run:
    # SQL that was edited by hand no longer follows from its definition.
    if run.edit or not any(reading.definition for reading in run.interpretations):
        return run
    means.progress(len(run.samples), len(run.samples), "Checking the design")
    data = means.database.built(Data)
    results = Results(run, data, means.cancel)
    run = with_untried(run, data, results, means.settings.interpretations)
    return with_flaws(run, data, results, means.settings.material_change)
