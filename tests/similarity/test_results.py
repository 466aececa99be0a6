import pytest

from clues_core.records import Table
from clues_core.similarity.results import result_similarity


def table(rows, kinds="", names="", **flags):
    rows = rows if isinstance(rows, list) else [rows if isinstance(rows, tuple) else (rows,)]
    columns = names.split() or [f"c{i}" for i in range(len(rows[0]) if rows else 1)]
    return Table(columns=columns, rows=rows, kinds=kinds.split(), **flags)


SHARE = table((28.36, 764, 2694), "ratio count count")
LONG = [(i, i * 7, i / 3) for i in range(10_000)]
RANKING = [("a", 9), ("b", 5), ("c", 5)]
AGREE = [
    (table([("F", 10), ("M", 12)]), table([(12.0, "m", 0.55), (10.0, "f", 0.45)])),
    (table(0.25), table(25.0)),
    (table(0.283593, "ratio"), SHARE),
    (table(764), table((764, 2694))),
    (table(0, "count"), table((0, 3000), "count count", "n total")),
    (table(2694), table((2694, 2694))),
    (table(33.17), table(33.1671)),
    (table([]), table([])),
    (table(LONG), table([(round(c, 3), a, b) for a, b, c in reversed(LONG)])),
    (table(RANKING, ranked=True), table([("a", 9), ("c", 5), ("b", 5)], ranked=True)),
]
NEAR = [
    (table(2689), table(2694)),
    (table(33, "count"), table(33.17, "number")),
    (table(0.5), table(0.52)),
    (table(9007199254740993), table(9007199254740992.0)),
]
APART = [
    (table(25), table(2500)),
    (table(0.0), table(0.4)),
    (table(0.3), table(0.25)),
    (table(None), table(0)),
    (table([]), table(0)),
    (table("36.10"), table("36.1")),
    (table(2694, "count"), SHARE),
    (table(3000, "count"), table((0, 3000), "count count", "n total")),
    (table(3000, "count"), table((0.0, 3000), "number count", "n total")),
    (table(3000, "count"), table((None, 3000), "count count", "n everyone")),
    (table(2694), table((764, 2694))),
    (table([("F", 50), ("M", 40)]), table([("F", 5, 50), ("M", 0, 40)])),
    (table(2694), table((28.36, 764, 2694))),
    (table(764, "count"), SHARE),
    (table(26), table((26, 2100.5, 12.38), names="events years incidence_rate")),
    (table(40, "count"), table((61.0, 40), "number count")),
    (table((33.41, 900, 2694), "ratio count count"), SHARE),
    (table([("F",), ("M",)]), table([("F", 10), ("M", 12)])),
    (table([("F", 12), ("M", 10)]), table([("F", 10), ("M", 12)])),
    (table((10, 12), names="men women"), table((12, 10), names="men women")),
    (table(LONG), table([*LONG[:550], (550, 1, 550 / 3), *LONG[551:]])),
    (table(RANKING, ranked=True), table(RANKING[::-1], ranked=True)),
    (table(RANKING, truncated=True), table(RANKING)),
]


@pytest.mark.parametrize(
    ("a", "b", "low", "high"),
    [(*pair, *band) for pairs, band in ((AGREE, (1, 1)), (NEAR, (0, 0.49)), (APART, (0, 0.1))) for pair in pairs],
)
def test_similarity(a, b, low, high):
    assert low <= result_similarity(a, b) == result_similarity(b, a) <= high


def test_unseen_rows_are_not_taken_to_agree():
    assert 0.5 < result_similarity(table(RANKING, truncated=True), table(RANKING, truncated=True)) < 0.9
