"""The bipartite graph of interpretations and answers."""

from itertools import combinations

import networkx as nx
import numpy as np
import plotly.graph_objects as go

from clues_core.records import Run
from clues_core.ui.figures.style import FAILED, NEUTRAL, framed, ink_on, interpretation_colour, label, tint
from clues_core.ui.wording import outcome

_FAINTEST = 0.01  # an edge under this weight is not drawn
_RESULTS = 1.6  # the column of results, clear of the widest arc
_LEAST_ROW = 23  # pixels, which a node needs to hold its name
_GAP = 0.6  # between the answers of two interpretations, in rows


def run_graph(run: Run) -> nx.Graph:
    """Nodes are named "I" and "I.M". An edge is a similarity within one side, or an assignment across."""
    samples, assessment = run.samples, run.assessment
    interpretations = [str(number + 1) for number in range(len(run.interpretations))]
    rows = [-(row + _GAP * owner) for row, owner in enumerate(assessment.owner)]
    graph = nx.Graph()
    for index, name in enumerate(interpretations):
        middle = float(np.mean([row for row, owner in zip(rows, assessment.owner, strict=True) if owner == index]))
        graph.add_node(name, bipartite=0, owner=index, position=(0.0, middle))
    for (name, sample), owner, row in zip(samples.items(), assessment.owner, rows, strict=True):
        graph.add_node(name, bipartite=1, owner=owner, position=(1.0, row), failed=sample.result is None)
        graph.add_edge(interpretations[owner], name, kind="assignment", weight=1.0)
    for names, weights in ((interpretations, assessment.w_ii), (list(samples), assessment.w_rr)):
        for a, b in combinations(range(len(names)), 2):
            if weights[a][b] >= _FAINTEST:
                graph.add_edge(names[a], names[b], kind="similarity", weight=weights[a][b])
    return graph


def graph_figure(run: Run, selected: str | None = None, *, tallest: int | None = None) -> go.Figure:
    """An answer's point carries its name as custom data, for a click to report."""
    graph = run_graph(run)
    heights = [y for _, (_, y) in graph.nodes(data="position")]
    figure = go.Figure()
    _draw_assignments(figure, graph)
    _draw_similarities(figure, graph, max(1.0, -min(heights)))
    _draw_interpretations(figure, graph, run)
    _draw_answers(figure, graph, run, selected)
    for x, title in ((0, "Interpretations"), (1, "Answers")):
        figure.add_annotation(x=x, y=1, text=f"<b>{title}</b>", showarrow=False)
    figure.add_annotation(x=_RESULTS, y=1, xanchor="left", text="<b>Result</b>", showarrow=False)
    figure.update_xaxes(visible=False, range=[-0.5, 2.4])
    figure.update_yaxes(visible=False, range=[min(heights) - 0.8, 1.5])
    rows = 2.3 - min(heights)
    height = max(260, round(38 * rows))
    if tallest:
        height = max(min(height, tallest), round(_LEAST_ROW * rows) + 20)
        size = min(30, (height - 20) / rows)
        figure.update_traces(marker_size=size, textfont_size=11 if size > 27 else 10, selector={"name": "answers"})
    return framed(figure, height, hovermode="closest")


def _draw_assignments(figure: go.Figure, graph: nx.Graph) -> None:
    for a, b, kind in graph.edges(data="kind"):
        if kind == "assignment":
            (_, start), (_, end) = sorted(graph.nodes[name]["position"] for name in (a, b))
            line = {"dash": "dash", "width": 1.3, "color": interpretation_colour(graph.nodes[a]["owner"])}
            figure.add_scatter(name="assignment", x=[0, 1], y=[start, end], mode="lines", line=line, hoverinfo="skip")


def _draw_similarities(figure: go.Figure, graph: nx.Graph, extent: float) -> None:
    """Arcs outside the two columns. Those of like weight share a trace, which keeps a large graph quick."""
    turn = np.linspace(0, np.pi, 21)
    arcs: dict[float, list[tuple[float | None, float | None]]] = {}
    tips = []
    for a, b, edge in graph.edges(data=True):
        if edge["kind"] == "similarity":
            (side, start), (_, end) = graph.nodes[a]["position"], graph.nodes[b]["position"]
            reach = (0.55 if side else -0.45) * (abs(end - start) / extent) ** 0.45
            xs, ys = side + reach * np.sin(turn), (start + end) / 2 + (start - end) / 2 * np.cos(turn)
            arcs.setdefault(round(edge["weight"], 1), []).extend([*zip(xs, ys, strict=True), (None, None)])
            noun = "Answers" if side else "Interpretations"
            tips.append((side + reach, (start + end) / 2, f"{noun} {a} and {b}: {edge['weight']:.2f} alike"))
    for weight, points in sorted(arcs.items()):
        x, y = zip(*points, strict=True)
        line = {"width": 0.7 + 2.3 * weight, "color": tint(NEUTRAL, 0.3 + 0.5 * weight)}
        figure.add_scatter(name="similarity", x=x, y=y, mode="lines", line=line, hoverinfo="skip")
    if tips:
        x, y, text = zip(*tips, strict=True)
        figure.add_scatter(name="weights", x=x, y=y, mode="markers", marker_opacity=0, hovertext=text, hoverinfo="text")


def _draw_interpretations(figure: go.Figure, graph: nx.Graph, run: Run) -> None:
    names = [name for name, side in graph.nodes(data="bipartite") if not side]
    colours = [interpretation_colour(index) for index in range(len(names))]
    figure.add_scatter(
        name="interpretations",
        x=[0] * len(names),
        y=[graph.nodes[name]["position"][1] for name in names],
        mode="markers+text",
        text=names,
        textfont={"color": [ink_on(colour) for colour in colours], "size": 15},
        marker={"size": 34, "symbol": "square", "color": colours, "opacity": 1},
        unselected={"marker": {"opacity": 1}},
        hovertext=[label(interpretation.text, 400) for interpretation in run.interpretations],
        hoverinfo="text",
    )


def _draw_answers(figure: go.Figure, graph: nx.Graph, run: Run, selected: str | None) -> None:
    samples = run.samples
    nodes = [graph.nodes[name] for name in samples]
    colours = [interpretation_colour(node["owner"]) for node in nodes]
    figure.add_scatter(
        name="answers",
        x=[1] * len(nodes),
        y=[node["position"][1] for node in nodes],
        customdata=list(samples),
        mode="markers+text",
        text=list(samples),
        textfont={"color": [ink_on(colour) for colour in colours], "size": 11},
        marker={
            "size": [34 if node["failed"] else 30 for node in nodes],
            "opacity": 1,
            "color": colours,
            "symbol": ["x" if node["failed"] else "circle" for node in nodes],
            "line": {"color": FAILED, "width": [1.5 if node["failed"] else 0 for node in nodes]},
        },
        unselected={"marker": {"opacity": 1}},
        hovertext=[label(f"Query {name}: {outcome(sample)}. {sample.route}") for name, sample in samples.items()],
        hoverinfo="text",
    )
    for (name, sample), node, colour in zip(samples.items(), nodes, colours, strict=True):
        y = node["position"][1]
        text = label(outcome(sample), 15)
        style = {"bgcolor": colour, "font": {"color": ink_on(colour)}} if name == selected else {}
        if name != selected and node["failed"]:
            style = {"bgcolor": FAILED, "font": {"color": "white"}}
        figure.add_annotation(x=_RESULTS, y=y, xanchor="left", text=text, showarrow=False, **style)
