"""The answer under each interpretation, and the pair of queries most worth comparing."""

from itertools import combinations

from clues_core.records import Answer, Run
from clues_core.review.intervals import intervals
from clues_core.uncertainty.regimes import AGREE, agreeing


def answers_of(run: Run) -> tuple[Answer, ...]:
    labels, samples = list(run.samples), list(run.samples.values())
    failed = {position for position, sample in enumerate(samples) if sample.result is None}
    answers = []
    for number in range(len(run.interpretations)):
        members = [position for position, owner in enumerate(run.assessment.owner) if owner == number]
        majority = agreeing(run.assessment.w_rr, members, failed)
        table = samples[majority[0]].result if majority else None
        answers.append(
            Answer(
                sample=labels[majority[0]] if majority else None,
                table=table,
                intervals=intervals(table) if table else (),
                agreeing=len(majority),
                samples=len(members),
                agreement=_agreement(len(majority), len(members), len(failed.intersection(members))),
            )
        )
    return tuple(answers)


def telling_pair(run: Run) -> tuple[str, str] | None:
    """Two variants: rivals within an interpretation if there are any, else across two, else any."""
    if run.dissenters:
        return run.dissenters
    labels, samples = list(run.samples), list(run.samples.values())
    variant = {label: number for number, group in enumerate(run.variants) for label in group}
    owner, w_rr = run.assessment.owner, run.assessment.w_rr
    leading = {answer.sample for answer in answers_of(run)}

    def dullness(pair: tuple[int, int]) -> tuple[int, ...]:
        a, b = pair
        failures = sum(samples[position].result is None for position in pair)
        apart = owner[a] != owner[b]
        differ = w_rr[a][b] < AGREE
        return (not differ, apart == differ, failures, -sum(labels[position] in leading for position in pair))

    pairs = [(a, b) for a, b in combinations(range(len(labels)), 2) if variant[labels[a]] != variant[labels[b]]]
    if not pairs:
        return None
    a, b = min(pairs, key=dullness)
    return labels[a], labels[b]


def _agreement(agree: int, samples: int, failed: int) -> str:
    if samples == 1:
        return "The only query failed" if failed else "1 query, so agreement was not measured"
    if failed == samples:
        return f"All {samples} queries failed"
    if samples == 2 and agree < 2:
        return "1 of 2 queries failed" if failed else "The 2 queries disagree"
    count = f"{agree} of {samples} queries agree" if agree > 1 else f"No two of {samples} queries agree"
    return f"{count}; {failed} failed" if failed else count
