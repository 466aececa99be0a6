"""Measures the open decisions that found no place among a run's interpretations."""

from clues_core.authors.planner.rivals import other_options
from clues_core.errors import Declined, QueryFailed, SqlRefused
from clues_core.evidence.design.data import Data
from clues_core.evidence.design.measuring import Results
from clues_core.evidence.design.shift import ANY_MOVE, shift_of
from clues_core.records import Notice, Run
from clues_core.records.design import Untried


def with_untried(run: Run, data: Data, results: Results, places: int) -> Run:
    first, readings = run.interpretations[0], run.interpretations
    # With a place to spare, or in a run that refines another, a person has left the reading out.
    crowded = len(readings) >= places and (len(readings) > 1 or not run.parent)
    asked = all(reading.source == run.question for reading in readings)
    if not (crowded and asked and first.definition and first.samples and first.samples[0].result):
        return run
    tried = {(decision.key, decision.value) for reading in readings[1:] for decision in reading.decisions}
    found, notices = {}, []
    for decision, option in other_options(first.decisions, first.definition):
        # One rival shows that a decision matters, unless it gave the same answer.
        shown = any(key == decision.key and value != decision.value for key, value in tried) and not run.one_answer
        if shown or decision.key in found:
            continue
        try:
            other = results.of(data.planner.variant(first, decision.key, option.value))
        except Declined:
            continue  # it is no reading on this database
        except (QueryFailed, SqlRefused):
            message = f"The open decision “{decision.label}” could not be measured, and may move the answer."
            notices.append(Notice(code="design-unchecked", message=message))
            continue
        if shift := shift_of(results.of(first.definition), other, ANY_MOVE):
            found[decision.key] = Untried(
                key=decision.key, value=option.value, question=decision.label, option=option.label, shift=shift
            )
    return run.replace(
        untried=tuple(found.values()),
        one_answer=run.one_answer and not (found or notices),
        notices=(*run.notices, *notices),
    )
