"""A report in words and rounded figures, the same on the page and in the terminal."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from clues_core.records import Thresholds
from clues_core.records.evaluation import Count, Estimate, Gap, Proposal, Report
from clues_core.review.intervals import wilson

SCORE_NAMES = {
    "ambiguity": "Ambiguity",
    "result_entropy": "Result entropy",
    "naive_instability": "Naive difference",
    "instability": "Instability",
    "disagreement": "Plain disagreement",
}
_SAFEGUARDS = {"regime": "The regime", "checks": "And the checks", "opinion": "And the second opinion"}
_NONE = "–"


@dataclass(frozen=True)
class Grid:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""

    def lines(self) -> Iterator[str]:
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        yield f"\n{self.title}"
        yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in (self.header, *self.rows))
        yield from [self.caption] * bool(self.caption)


def interval(found: Estimate, style: str = ".3f") -> str:
    if found.value is None:
        return found.message
    return f"{found.value:{style}} [{found.low:{style}}, {found.high:{style}}]"


def share(part: int, whole: int) -> str:
    return f"{part / whole:.1%}" if whole else _NONE


def described(thresholds: Thresholds) -> str:
    return f"{thresholds.name} (ambiguity {thresholds.ambiguity:.4g}, instability {thresholds.instability:.4g})"


def headline(report: Report) -> str:
    if not report.runs:
        return "No run has a label."
    sent = f"Review takes {report.reviewed.runs:,} runs ({share(report.reviewed.runs, report.runs)})"
    caught = f" and catches {report.reviewed.errors:,} of the errors ({share(report.reviewed.errors, report.errors)})"
    under = f"under the thresholds “{report.thresholds.name}”"
    return f"{report.errors:,} of {report.runs:,} runs are wrong. {sent}{caught if report.errors else ''}, {under}."


def prediction(report: Report) -> list[Grid]:
    rows = [
        [SCORE_NAMES[name], _short(area), *map(_figure, report.medians[name]), _short(report.within_compound[name])]
        for name, area in report.auroc.items()
    ]
    caption = ["An AUROC of 0.5 is chance. Intervals are 95%."]
    for name, lead in report.advantage.items():
        caption.append(f"Instability less {SCORE_NAMES[name].lower()}: {interval(lead, '+.3f')}, p = {lead.p:.2g}.")
    if report.negative_naive is not None:
        caption.append(f"The naive difference is negative in {report.negative_naive:.0%} of the runs.")
    reasons = dict.fromkeys(f"No AUROC: {area.message}" for area in report.auroc.values() if area.message)
    if not reasons:
        reasons = dict.fromkeys(f"In Regime IV: {a.message}" for a in report.within_compound.values() if a.message)
    header = ["Score", "AUROC", "Median when right", "Median when wrong", "AUROC in Regime IV"]
    grids = [Grid("Failure prediction", header, rows, " ".join([*caption, *reasons]))]
    if report.gap and report.gap_when_ambiguous:
        gaps = {"High result entropy": report.gap, "And high ambiguity": report.gap_when_ambiguous}
        grids.append(
            Grid(
                "Regime A against Regime B",
                ["Among runs with", "Right in A", "Right in B", "Gap", "Odds ratio", "Chi-square"],
                [
                    [among, _right(g.a), _right(g.b), _gap(g), _short(g.odds_ratio, ".2f"), _chi(g)]
                    for among, g in gaps.items()
                ],
                "A has low instability and B high, split at pooled medians. "
                + " ".join(dict.fromkeys(g.odds_ratio.message for g in gaps.values() if g.odds_ratio.message)),
            )
        )
    return grids


def safeguards(report: Report) -> list[Grid]:
    if not (report.errors and any(case.warned for case in report.cases)):
        return []
    right = report.runs - report.errors
    rows = [
        [_SAFEGUARDS[name], _part(sent.errors, report.errors), _part(sent.runs - sent.errors, right)]
        for name, sent in report.reviewed_by.items()
        if name != "opinion" or any(case.opinion_only for case in report.cases)
    ]
    return [Grid("What sends a run to review", ["Safeguard", "Errors caught", "Right runs sent too"], rows)]


def regimes(report: Report) -> list[Grid]:
    def grid(title: str, counts: Mapping[str, Count], caption: str = "") -> Grid:
        rows = [
            [name, f"{c.runs:,}", f"{c.errors:,}", share(c.errors, c.runs), share(c.errors, report.errors)]
            for name, c in counts.items()
        ]
        return Grid(title, ["Regime", "Runs", "Errors", "Error rate", "Of all errors"], rows, caption)

    grids = [grid("Regimes by scores alone", report.regimes_by_scores, f"Thresholds: {described(report.thresholds)}.")]
    if any(case.graph for case in report.cases):
        grids.append(grid("Regimes with the agreement rule", report.regimes, "This is how the workbench places runs."))
    return grids


def configurations(report: Report) -> list[Grid]:
    if not report.configurations:
        return []
    parts, names = [*report.configurations, report.replace(name="Pooled")], [SCORE_NAMES[name] for name in report.auroc]
    accuracy = [[part.name, f"{part.runs:,}", interval(part.accuracy, ".1%"), _gap(part.gap)] for part in parts]
    areas = [[part.name, *map(_short, part.auroc.values())] for part in parts]
    medians = [[part.name, *(" / ".join(map(_figure, pair)) for pair in part.medians.values())] for part in parts]
    lacking = "A dash: too few wrong or right runs, or a score that does not vary."
    return [
        Grid("Accuracy by configuration", ["Configuration", "Runs", "Accuracy", "Gap from A to B"], accuracy),
        Grid("AUROC by configuration", ["Configuration", *names], areas, lacking * any(_NONE in row for row in areas)),
        Grid("Median when right / when wrong", ["Configuration", *names], medians),
    ]


def sweep(report: Report) -> list[Grid]:
    found = report.tau_sweep
    rows = [
        [title, *(f"{areas[name]:.3f}" if name in areas else _NONE for areas in found.values())]
        for name, title in SCORE_NAMES.items()
        if any(name in areas for areas in found.values())
    ]
    return [Grid("AUROC by tau", ["Tau", *(f"{tau:g}" for tau in found)], rows)] if rows else []


def skipped(report: Report) -> list[Grid]:
    rows = [[one.place, one.question[:80], one.reason] for one in report.skipped]
    return [Grid("Left out, as neither right nor wrong", ["Where", "Question", "Why"], rows)] if rows else []


def effect(proposal: Proposal) -> Grid:
    sides = (proposal.before, proposal.after)

    def cell(found: Count | None) -> str:
        found = found or Count(runs=0, errors=0)
        wrong = "" if proposal.errors is None else f", {found.errors:,} wrong"
        return f"{found.runs:,} ({share(found.runs, proposal.runs)}){wrong}"

    rows = [
        ["Ambiguity threshold", *(f"{side.thresholds.ambiguity:.4g}" for side in sides)],
        ["Instability threshold", *(f"{side.thresholds.instability:.4g}" for side in sides)],
        *(
            ["No regime" if name == "none" else f"Regime {name}", *(cell(side.regimes.get(name)) for side in sides)]
            for name in sides[0].regimes | sides[1].regimes
        ),
        ["Sent to review", *(cell(side.reviewed) for side in sides)],
    ]
    caption = f"{proposal.moved:,} of {proposal.runs:,} such runs would change regime. Saved runs keep their placement."
    return Grid("Effect on this pool", ["Measure", "Now", "Proposed"], rows, caption)


def lines(report: Report) -> Iterator[str]:
    yield f"{report.name}: {headline(report)}"
    if report.runs:
        yield f"Accuracy {interval(report.accuracy, '.1%')}. Tau {report.tau:g}, {report.thresholds.convention} scores."
    yield from report.notes
    parts = (prediction, safeguards, regimes, configurations, sweep) if report.runs else ()
    figures = [grid for part in parts for grid in part(report)]
    for grid in (*figures, *skipped(report)):
        yield from grid.lines()


def _short(found: Estimate, style: str = ".3f") -> str:
    return _NONE if found.value is None else interval(found, style)


def _figure(value: float | None) -> str:
    return _NONE if value is None else f"{value:.4f}"


def _part(part: int, whole: int) -> str:
    if not whole:
        return _NONE
    low, high = wilson(part, whole)
    return f"{part:,} of {whole:,}, {interval(Estimate(value=part / whole, low=low, high=high), '.0%')}"


def _right(found: Count) -> str:
    return f"{share(found.runs - found.errors, found.runs)} of {found.runs:,}" if found.runs else "No runs"


def _gap(found: Gap | None) -> str:
    return _NONE if found is None or found.gap is None else f"{100 * found.gap:+.1f} points"


def _chi(found: Gap) -> str:
    return _NONE if found.chi_square is None else f"{found.chi_square:.1f}, p = {found.odds_ratio.p:.2g}"
