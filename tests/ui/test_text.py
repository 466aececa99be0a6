import socket

import pandas as pd
import pyarrow as pa
import pytest

from clues_core.errors import Refused
from clues_core.records import Table
from clues_core.review.labels import cell_text, column_label
from clues_core.ui.launch import launch
from clues_core.ui.panels.result import frame, number_format
from clues_core.ui.panels.text import marked
from clues_core.ui.wording import distinguishing_spans, naming_controls


def highlighted(*texts):
    return [[text[a:b] for a, b in spans] for text, spans in zip(texts, distinguishing_spans(texts), strict=True)]


def test_only_the_words_that_differ_are_highlighted():
    assert highlighted("Aged 18 at first diagnosis", "aged 18 at the very last diagnosis") == [
        ["first"],
        ["the very last"],
    ]
    assert highlighted("alone") == [[]]


def test_marked_text_is_escaped_inside_and_outside_the_marks():
    html = marked("<b>a<i>", [(3, 7), (4, 5)], "#000000")
    assert html.startswith("&lt;b&gt;<mark")
    assert html.endswith(">a&lt;i&gt;</mark>")


@pytest.mark.parametrize(
    ("cell", "kind", "text"),
    [
        (2**64 + 1, "count", "18,446,744,073,709,551,617"),
        (2019, "label", "2019"),
        ("<5", "count", "<5"),
        (100.0, "ratio", "100"),
        (0.000123, "ratio", "0.000123"),
        (None, "count", "no value"),
    ],
)
def test_cells_read_as_they_are(cell, kind, text):
    assert cell_text(cell, kind) == text


def test_a_mean_year_reads_as_a_year():
    columns = ("mean_year", "person_years", "cases_per_year")
    assert [cell_text(2007.16, "number", name) for name in columns] == ["2007.2", "2,007.16", "2,007.16"]


def test_a_grid_keeps_repeated_names_masks_and_digits():
    table = Table(columns=("n", "n", "n (2)"), rows=((2**53 + 1, "<5", 7), (None, 12, None)))
    assert pa.Table.from_pandas(frame(table)).to_pylist()[0] == {
        "n": "9,007,199,254,740,993",
        "n (2)": "<5",
        "n (2) (2)": 7,
    }


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("per_1000_person_years", "per 1,000 person-years"),
        ("per_100000", "per 100,000"),
        ("lower_95", "95% CI from"),
        ("count_star()", "count"),
        ("person_id", "person id"),
        ("cases_2019", "cases 2019"),
    ],
)
def test_a_column_has_a_label(name, shown):
    assert column_label(name) == shown


@pytest.mark.parametrize(
    ("cells", "form"),
    [
        ([None, 0.0], "%,.2f"),
        ([4473.3963, 120.5], "%,.1f"),
        ([4473.3963, 0.0, 7.25], "%,.2f"),
        ([12.5, -0.00042], "%,.5f"),
        ([1e-12, 3.0], "scientific"),
    ],
)
def test_a_grid_rounds_no_figure_to_zero(cells, form):
    assert number_format(pd.Series(pd.array(cells))) == form


def test_a_busy_port_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(Refused, match="--port"):
        launch(taken.getsockname()[1], open_browser=False)


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Or raise CLUES_QUERY_SECONDS.", "Or ask an administrator to raise CLUES_QUERY_SECONDS."),
        ("Raise CLUES_MODEL_TOKENS.", "Ask an administrator to raise CLUES_MODEL_TOKENS."),
        ("Wait, or lower CLUES_CONCURRENCY.", "Wait, or ask an administrator to lower CLUES_CONCURRENCY."),
    ],
)
def test_a_limit_without_a_control_is_the_administrators(message, shown):
    assert naming_controls(message) == shown
