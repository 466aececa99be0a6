"""From a scored run to a case: was it right, and what does the agreement rule make of it."""

import math
import re
import unicodedata
from collections.abc import Collection, Sequence
from statistics import fmean

from clues_core.records import Assessment, Run, Table, Thresholds
from clues_core.records.evaluation import Case, Graph
from clues_core.review.design import FLAW
from clues_core.similarity.results import result_similarity
from clues_core.uncertainty.regimes import AGREE, agreeing, place

ETA_SQL = 0.6
ETA_TEXT = 0.8


def case_of(
    question: str, assessment: Assessment, broken: Collection[int] = (), *, single_route_ok: bool = False
) -> Case:
    """Without a label. `broken` holds the positions of the samples that gave no answer."""
    scores = assessment.scores
    lowest, highest = (
        place(
            assessment, Thresholds(ambiguity=at, instability=at, convention=scores.convention), broken, single_route_ok
        )
        for at in (math.inf, -math.inf)
    )
    groups = _groups(assessment)
    disagreement = 1 - fmean(len(agreeing(assessment.w_rr, group, broken)) / len(group) for group in groups)
    return Case(
        question=question,
        scores=scores.model_dump(exclude={"convention", "tau", "joint_entropy"}) | {"disagreement": disagreement},
        convention=scores.convention,
        graph=Graph(
            w_ii=assessment.w_ii,
            w_rr=assessment.w_rr,
            owner=assessment.owner,
            lowest=lowest.regime,
            highest=highest.regime,
        ),
    )


def case_of_run(run: Run) -> Case:
    case = case_of(run.question, run.assessment, _broken(run), single_route_ok=run.traits.planned)
    warnings = {notice.code for notice in run.notices if not notice.note}
    # A model's SQL gets its design checks through the second opinion's definition.
    opinion_only = any(one.opinion for one in run.interpretations) and warnings <= {"planner-disagrees", FLAW}
    return case.replace(warned=bool(warnings), opinion_only=bool(warnings) and opinion_only)


def too_few_right(right: Sequence[bool], eta: float) -> bool:
    return sum(right) / len(right) < eta


def fails_paths(run: Run, golds: Sequence[Table], eta: float) -> bool:
    """Strict path consistency: a sample is right only by the gold answer of its own interpretation."""
    pairs = zip(run.interpretations, golds, strict=True)
    return too_few_right(
        [matches(sample.result, gold) for interpretation, gold in pairs for sample in interpretation.samples], eta
    )


def fails_majority(run: Run, gold: Table, interpretation: int = 0) -> bool:
    majority = agreeing(run.assessment.w_rr, _groups(run.assessment)[interpretation], _broken(run))
    return not (majority and matches(list(run.samples.values())[majority[0]].result, gold))


def matches(result: Table | None, gold: Table) -> bool:
    return result is not None and result_similarity(result, gold) >= AGREE


def plain_answer(text: str) -> str:
    """Without letter case, accents, articles and punctuation, except what belongs to a number."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
    words = re.findall(r"(?<!\w)-?\d+(?:\.\d+)?(?!\w)|[^\W_]+", re.sub(r"(?<=\d),(?=\d{3})|['’]", "", letters))
    return " ".join([word for word in words if word not in ("a", "an", "the")] or words) or letters.strip()


def _groups(assessment: Assessment) -> list[list[int]]:
    return [[j for j, owner in enumerate(assessment.owner) if owner == i] for i in range(len(assessment.w_ii))]


def _broken(run: Run) -> list[int]:
    return [position for position, sample in enumerate(run.samples.values()) if sample.result is None]
