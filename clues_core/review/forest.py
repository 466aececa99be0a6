"""The forest plot and Table 1 as plain HTML, which a page and the export's report both show."""

import math
from collections.abc import Callable, Iterable, Mapping
from html import escape

from clues_core.records.comparisons import Baseline, Comparison, Estimate
from clues_core.review.group_tables import baseline_rows, comparison_rows

_REACHES = (2, 4, 10, 25, 100)  # the axis runs from one over this to this
_STYLE = """<style>
.clues-groups { overflow-x: auto; }
.clues-groups table { border-collapse: collapse; font-size: 0.87rem; font-variant-numeric: tabular-nums; width: 100%; }
.clues-groups :is(td, th) { border-bottom: 1px solid #8A94A333; padding: 0.3rem 0.9rem 0.3rem 0; text-align: left; }
.clues-groups td { white-space: nowrap; }
.clues-groups th { overflow-wrap: break-word; }
.clues-groups th[scope=row] { font-weight: 400; }
.clues-groups p { font-size: 0.87rem; margin: 0.3rem 0 0; opacity: 0.78; }
.clues-groups .forest { min-width: 9rem; padding: 0; position: relative; width: 20%; }
.clues-groups .forest i { background: currentColor; position: absolute; print-color-adjust: exact; }
.clues-groups .forest .one { background: #8A94A3; bottom: 0; left: 50%; top: 0; width: 1px; }
.clues-groups .forest .span { height: 2px; margin-top: -1px; top: 50%; }
.clues-groups .forest .point { height: 9px; margin: -4.5px; top: 50%; width: 9px; }
.clues-groups .axis div { display: flex; font-weight: 400; opacity: 0.78; }
.clues-groups .axis span { flex: 1; text-align: center; }
.clues-groups .axis span:first-child { text-align: left; }
.clues-groups .axis span:last-child { text-align: right; }
</style>"""


def forest(comparisons: Mapping[int, Comparison], badge: Callable[[int], str] | None = None) -> str:
    """By the index of each interpretation, on one logarithmic axis. `badge` gives the HTML that names one."""
    tables = {index: comparison_rows(found) for index, found in comparisons.items()}
    ends = [end for rows in tables.values() for _, ratio in rows if ratio for end in (ratio.high, 1 / ratio.low)]
    reach = next((reach for reach in _REACHES if reach >= max(ends, default=1)), _REACHES[-1])
    axis = f'<th class="forest axis"><div><span>{1 / reach:g}</span><span>1</span><span>{reach}</span></div></th>'
    lines = []
    for index, (((unit, *names), _), *rows) in tables.items():
        whose = badge(index) if badge else f"Interpretation {index + 1},"
        lines.append(f"<tr><th>{whose} {escape(unit)}</th>{_cells('th', names)}{axis * bool(ends)}</tr>")
        lines += [
            f'<tr><th scope="row">{escape(label)}</th>{_cells("td", cells)}{_plot(ratio, reach) * bool(ends)}</tr>'
            for (label, *cells), ratio in rows
        ]
    return _framed(lines, ["In brackets are 95% intervals.", *remarks_of(comparisons)])


def remarks_of(comparisons: Mapping[int, Comparison]) -> list[str]:
    """Each once. One that does not hold for all interpretations names those for which it does."""
    whose: dict[str, list[str]] = {}
    for index, found in comparisons.items():
        for remark in found.remarks:
            whose.setdefault(remark, []).append(str(index + 1))
    return [
        remark if len(own) == len(comparisons) else f"{remark[:-1]} (interpretation {' and '.join(own)})."
        for remark, own in whose.items()
    ]


def table_one(found: Baseline) -> str:
    header, *rows = baseline_rows(found)
    lines = [f"<tr>{_cells('th', header)}</tr>"]
    for label, *cells in rows:
        first = 'scope="row"' if cells else f'colspan="{len(header)}"'
        lines.append(f"<tr><th {first}>{escape(label)}</th>{_cells('td', cells)}</tr>")
    return _framed(lines, found.remarks)


def _plot(ratio: Estimate | None, reach: int) -> str:
    marks = '<i class="one"></i>'
    if ratio:
        low, at, high = (50 + 50 * math.log(end, reach) for end in (ratio.low, ratio.value, ratio.high))
        marks += f'<i class="span" style="left:{max(low, 0):.1f}%;right:{max(100 - high, 0):.1f}%"></i>'
        marks += f'<i class="point" style="left:{at:.1f}%"></i>' if 0 <= at <= 100 else ""
    return f'<td class="forest">{marks}</td>'


def _cells(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)


def _framed(lines: Iterable[str], remarks: Iterable[str]) -> str:
    return f'<div class="clues-groups">{_STYLE}<table>{"".join(lines)}</table><p>{escape(" ".join(remarks))}</p></div>'
