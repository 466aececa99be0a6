"""The frozen values that pass between the stages and are saved in the store."""

from clues_core.records.authors import TRAITS, AuthorName
from clues_core.records.base import Record, new_id, now
from clues_core.records.concepts import Concept, ConceptItem, ConceptSet
from clues_core.records.definition import Definition
from clues_core.records.events import Approval, Cause, Event, EventKind, Fixed, Standing, Verification
from clues_core.records.interpretations import (
    Attempt,
    Closest,
    Decision,
    Failure,
    Interpretation,
    Notice,
    Opinion,
    Option,
    Rival,
    Sample,
    Term,
)
from clues_core.records.models import Call, Example, Finding, Message, ModelUse, Replay, Round
from clues_core.records.results import Cell, Change, ColumnKind, Diff, Listing, Table
from clues_core.records.reviews import Answer, QueueFilter, QueueGroup, Review, RunSummary, Variant, Verdict
from clues_core.records.runs import DataVersion, Draft, Edit, Job, JobState, Progress, Run, Status
from clues_core.records.scores import Assessment, Convention, Matrix, Placement, Regime, Scores, Thresholds
