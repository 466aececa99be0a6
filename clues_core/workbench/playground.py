"""A made-up run, for seeing how the scores respond. Its similarities are set by hand and scored by the real code."""

from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np

from clues_core.records import DataVersion, Interpretation, Run, Sample, Table, Thresholds
from clues_core.uncertainty.regimes import DIFFER, assess


@dataclass(frozen=True)
class Sketch:
    """Each likeness runs from 0, unrelated, to 1, the same."""

    interpretations: int = 3
    samples: int = 3
    meanings: float = 1.0  # of any two interpretations
    answers: float = 1.0  # of the answers of two interpretations
    dissent: float = 1.0  # of the last answer to the others of its interpretation
    tau: float = 10.0


def illustration(sketch: Sketch) -> Run:
    owner = np.repeat(np.arange(sketch.interpretations), sketch.samples)
    w_ii = np.where(np.eye(sketch.interpretations, dtype=bool), 1.0, sketch.meanings)
    w_rr = np.where(owner[:, None] == owner, 1.0, sketch.answers)
    w_rr[-1, :-1] *= sketch.dissent
    w_rr[:-1, -1] *= sketch.dissent
    # Answers share a letter until the regimes count them as different.
    _, letters = np.unique((w_rr >= DIFFER).argmax(axis=1), return_inverse=True)
    samples = [
        Sample(sql="", result=Table(columns=("answer",), rows=((f"Answer {ascii_uppercase[letter]}",),)))
        for letter in letters
    ]
    return Run(
        id="illustration",
        question="An illustration",
        author="external",
        data=DataVersion(name="No data"),
        dialect="",
        interpretations=tuple(
            Interpretation(text=f"Interpretation {number + 1}", samples=tuple(samples[first : first + sketch.samples]))
            for number, first in enumerate(range(0, len(samples), sketch.samples))
        ),
        assessment=assess(w_ii, w_rr, owner, thresholds=Thresholds(), tau=sketch.tau),
    )
