"""The top of a review: the verdict, and the answer under each interpretation."""

from html import escape

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from clues_core.records import Review, Sample
from clues_core.review.design import FLAW, UNTRIED
from clues_core.review.timeline import status_name
from clues_core.review.verdict import remarks_beside
from clues_core.ui.figures.style import interpretation_colour, regime_colour
from clues_core.ui.panels.ask.draft import grounds
from clues_core.ui.panels.ask.rounds import OURS
from clues_core.ui.panels.result import result, sample_result
from clues_core.ui.panels.review.approval import way_on
from clues_core.ui.panels.review.design import flaws, untried
from clues_core.ui.panels.review.follow_up import earlier_questions
from clues_core.ui.panels.review.views import APPROVAL
from clues_core.ui.panels.source import data_label
from clues_core.ui.panels.text import (
    badge,
    callout,
    callout_list,
    headline,
    interpretation_badge,
    marked,
    notices,
    plain,
    regime_badge,
    set_changes,
)
from clues_core.ui.session import start_run, workbench
from clues_core.ui.wording import author_name, distinguishing_spans, moment, outcome
from clues_core.uncertainty.regimes import agreeing

_PER_ROW = 3
_LONGEST_TITLE = 200


def verdict(review: Review) -> None:
    run = review.run
    earlier_questions(run.follows)
    plain(run.question, "request" if "\n" in run.question or len(run.question) > _LONGEST_TITLE else "title")
    author = author_name(run) + (f" {run.model.name}" if run.model else "")
    plain(f"{author} · {data_label(run.data)} · {moment(run.created)} · run {run.id}", "small")
    with st.container(key="verdict"):
        banner(review)
        way_on(review)
    flaws(review)
    untried(review)
    notices(notice for notice in run.notices if notice.code not in (FLAW, UNTRIED, "unread-words", "follow-up"))


def banner(review: Review) -> None:
    placement = review.run.assessment.placement
    # The green of a confident run would vouch for an answer that no longer stands.
    void = review.status in ("stale", "rejected") or review.faults or review.superseded_by or review.data_changes
    warned = review.status == "needs-review" and any(not notice.note for notice in review.run.notices)
    doubted = (warned or any(not flaw.note for flaw in review.run.flaws)) and placement.regime == "I"
    colour = regime_colour(None if void or doubted else placement.regime)
    replay = badge("Replay") if review.run.replay else ""
    badges = f"{regime_badge(placement.regime)} {badge(status_name(review))} {replay}"
    remarks = () if review.run.edit else remarks_beside(review)  # they would give a second reason for having no regime
    headline(colour, badges, review.verdict.headline, review.verdict.next_step, remarks)


def answers(review: Review) -> None:
    for index, card in enumerate(answer_cards(review)):
        with card:
            flaws(review, index)
            _choices(review, index)
    if review.run.matches:
        callout_list(review.run.matches, "note", "The planner can read this question too")


def answer_cards(review: Review) -> list[DeltaGenerator]:
    """Draws a card for each interpretation. The caller can add to them."""
    count, cards = len(review.answers), []
    spans = distinguishing_spans([interpretation.text for interpretation in review.run.interpretations])
    width = 2 if count == 4 else min(count, _PER_ROW)
    for first in range(0, count, width):
        for index, column in zip(range(first, count), st.columns(width), strict=False):
            cards.append(column.container(border=True, height="stretch", key=f"answer-{index + 1}"))
            with cards[-1]:
                _answer(review, index, spans[index])
    return cards


def _answer(review: Review, index: int, spans: list[tuple[int, int]]) -> None:
    interpretation, answer = review.run.interpretations[index], review.answers[index]
    colour = interpretation_colour(index)
    ours = f" {badge(OURS)}" * interpretation.ours
    st.html(f'{interpretation_badge(index)}{ours} <span class="clues-small">{escape(answer.agreement)}</span>')
    rivals = _rivals(review, index)
    if answer.table is not None and len(rivals) >= answer.agreeing:
        # One of these in large type would pass for the answer.
        st.html('<div class="clues-figure clues-long"><b>No majority</b></div>')
        rivals = {name: sample for name, sample in _samples(review, index).items() if sample.result}
    elif answer.table is not None:
        tables = [other.table for other in review.answers if other.table is not None]
        result(answer.table, f"answer-chart-{index}", colour, tables if len(tables) > 1 else ())
    elif interpretation.samples:
        sample_result(interpretation.samples[0])
    if rivals:
        plain(" ".join(_dissent(name, sample) for name, sample in rivals.items()), "small")
    if answer.sample and answer.sample not in rivals and (sentence := review.sample(answer.sample).sentence):
        plain(f"In the model's words: {sentence}", "small")
    if (opinion := interpretation.opinion) and opinion.sample.result and not opinion.agrees:
        callout(outcome(opinion.sample), "warning", "The planner gets:")
        plain(f"{'From the model’s own definition' if opinion.stated else 'It reads'}: {opinion.text}", "small")
    st.html(f'<p class="clues-body">{marked(interpretation.text, spans, colour)}</p>')
    set_changes(interpretation)
    for notice in interpretation.notices:
        if notice.code == "follow-up":
            callout(notice.message, "note")


def _samples(review: Review, index: int) -> dict[str, Sample]:
    owners = review.run.owners
    return {name: sample for name, sample in review.run.samples.items() if owners[name] == index}


def _rivals(review: Review, index: int) -> dict[str, Sample]:
    """The samples that ran and are not among those that agree."""
    names = list(review.run.samples)
    ran = {names.index(name): sample for name, sample in _samples(review, index).items() if sample.result}
    majority = agreeing(review.run.assessment.w_rr, list(ran))
    return {names[position]: sample for position, sample in ran.items() if position not in majority}


def _dissent(name: str, sample: Sample) -> str:
    table = sample.result
    if table and (table.withheld or len(table.rows) != 1):
        return f"Query {name} gives a table of its own ({outcome(sample)})."
    return f"Query {name} gives {outcome(sample)}."


def _choices(review: Review, index: int) -> None:
    interpretation = review.run.interpretations[index]
    with st.container(height="stretch", vertical_alignment="bottom"), st.container(horizontal=True, gap="xsmall"):
        if (
            len(review.answers) > 1
            and not review.run.one_answer
            and st.button("This is what I meant", key=f"choose-{index + 1}")
        ):
            start_run(workbench().refine(review.id, index).id, APPROVAL)
        if interpretation.terms or interpretation.decisions:
            with st.popover("Details", type="tertiary"):
                grounds(interpretation)
                if definition := interpretation.definition:
                    st.download_button(
                        "Definition as JSON",
                        definition.model_dump_json(indent=1),
                        f"clues-{review.id}-{index + 1}.json",
                        "application/json",
                        key=f"definition-{index + 1}",
                        icon=":material/download:",
                        on_click="ignore",
                    )
