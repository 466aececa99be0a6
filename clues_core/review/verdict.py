"""What a run's outcome means, and what to do next."""

from clues_core.records import Review, Run, Standing, Verdict

_UNCLEAR = ("ambiguity-not-measured", "left-open", "unread-words")
_UNMEASURED = "stability was not measured"
_COMPARE = "Compare the queries, then approve the right one with a note."

ON_OTHER_DATA = Verdict(
    headline="This was approved on other data than is connected now.",
    next_step="Verify it, or run it again, before you use its answer.",
)


def verdict_of(run: Run, standing: Standing) -> Verdict:
    status = standing.status
    if standing.superseded_by and not (run.has_answer or standing.faults or status == "rejected"):
        return Verdict(headline="Every query failed, and another run has taken its place.", next_step="Open that run.")
    if decided := _by_standing(standing):
        return Verdict(headline=decided[0], next_step=decided[1])
    headline, next_step = _by_regime(run)
    if run.edit and any(sample.result for sample in run.samples.values()):
        headline, next_step = "This SQL was edited by hand, so it has no regime.", "Check it, then approve it."
    warned = any(not notice.note for notice in run.notices)
    if questions := " ".join(f"“{option.question}”" for option in run.untried):
        headline += f" Left open, and moving the answer: {questions}"
    if titles := "; ".join(dict.fromkeys(flaw.title.lower() for flaw in run.flaws if not flaw.note)):
        headline = f"A flaw in the design moves the answer: {titles}. {headline}"
        next_step = f"Read both figures, and run the mended definition unless the design is as you mean it. {next_step}"
    elif status == "needs-review" and warned and run.assessment.placement.regime in ("I", "II"):
        headline += " A warning sends this run to review."
        next_step = f"Read the warnings first. {next_step}"
    return Verdict(headline=headline, next_step=next_step)


def remarks_beside(review: Review) -> list[str]:
    """The remarks on the regime that the verdict does not make itself."""
    said = _UNMEASURED in review.verdict.headline
    return [remark for remark in review.run.assessment.placement.remarks if not (said and _UNMEASURED in remark)]


def _by_standing(standing: Standing) -> tuple[str, str] | None:
    if standing.faults:
        return "This run's audit trail was altered.", "Do not rely on it. Restore the store, or ask the question again."
    if standing.status == "approved":
        return "A reviewer approved one query.", "Use the approved query and its answer."
    if standing.superseded_by and standing.status == "rejected":
        return "A reviewer rejected every query.", "Do not use these answers. A newer run has followed this one."
    if standing.superseded_by:
        return "A newer run has replaced this one.", "Decide on the newer run."
    if standing.status == "stale":
        return "The approval is stale.", "Run the question again and approve that, or withdraw this approval."
    return {
        "rejected": ("A reviewer rejected every query.", "Do not use these answers. Edit the SQL, or ask again."),
        "returned": ("A reviewer returned this run to its asker.", "Reply to the comment, or refine the question."),
        "endorsed": ("One person has approved a query.", "A second person must approve the same query."),
    }.get(standing.last_step or "")


def _by_regime(run: Run) -> tuple[str, str]:
    regime = run.assessment.placement.regime
    failed = [sample.result is None for sample in run.samples.values()]
    measured = any(len(interpretation.samples) > 1 for interpretation in run.interpretations)
    given = run.given and len(run.interpretations) == 1
    unmeasured = " Ambiguity was not measured." * (given and not run.parent)
    clear = not given and all(notice.code not in _UNCLEAR for notice in run.notices)
    if all(failed) and run.model:
        return "There is no answer: generation failed for every query.", "Read the attempts, then reword the question."
    if all(failed):
        return "There is no answer: every query failed.", "Read the errors, correct the SQL and run it again."
    if regime is None:
        return (
            "There is no regime: stability could not be measured.",
            "Check the SQL yourself, or give at least two queries per interpretation.",
        )
    if run.one_answer and regime in ("I", "II"):
        return "Every reading gives the same answer on this data.", "Check the SQL, then approve it."
    if regime == "I" and run.untried:
        return "The question can be read in more than one way.", "Settle that decision, or keep this reading."
    if regime == "I":
        support = "its queries agree" if measured else _UNMEASURED
        interpretation = "The question has one clear reading" if clear else "Only one reading was tried"
        return f"{interpretation}, and {support}.{unmeasured}", "Check the SQL, then approve it."
    if regime == "II":
        return "The question can be read in more than one way.", "Choose the interpretation that you mean."
    if any(failed):
        trouble = "not every query ran" + ", and those that ran disagree" * bool(run.dissenters)
    elif run.traits.planned:
        trouble = "the database's tables give different answers"
    else:
        trouble = "the queries disagree"
    if regime == "III":
        lead = "The question is clear, but" if clear else "Only one reading was tried, and"
        return f"{lead} {trouble}.{unmeasured}", _COMPARE
    return (
        f"The question can be read in more than one way, and {trouble}.",
        f"Choose the interpretation that you mean. {_COMPARE}",
    )
