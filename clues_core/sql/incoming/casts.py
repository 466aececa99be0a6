"""CAST and CONVERT: what they cut off, round, read and hide."""

from sqlglot import exp

from clues_core.sql.incoming.literals import iso_date
from clues_core.sql.kinds import DATED, SPARK, TSQL, kind_named, kind_of
from clues_core.sql.rewriting import Untranslatable, form

_TRUNCATING = (*TSQL, *SPARK, "hive", "sqlite")  # CAST(2.7 AS INT) is 2
_CUTTING = (*TSQL, "postgres", "redshift", "mysql")  # CAST('abc' AS VARCHAR(2)) is 'ab'
_DECIMAL_DIGITS = dict.fromkeys((*TSQL, "redshift"), 18) | dict.fromkeys((*SPARK, "hive", "mysql"), 10)
_STYLES = {
    23: "%Y-%m-%d", 101: "%m/%d/%Y", 102: "%Y.%m.%d", 103: "%d/%m/%Y", 104: "%d.%m.%Y", 105: "%d-%m-%Y",
    106: "%d %b %Y", 107: "%b %d, %Y", 110: "%m-%d-%Y", 111: "%Y/%m/%d", 112: "%Y%m%d",
}  # fmt: skip
_ISO_STYLES = (20, 21, 25, 120, 121, 126, 127)
_COMPACT = """CASE WHEN LENGTH($x) = 8 AND $x NOT LIKE '%-%' AND $x NOT LIKE '%/%'
    THEN SUBSTRING($x, 1, 4) || '-' || SUBSTRING($x, 5, 2) || '-' || SUBSTRING($x, 7, 2) ELSE $x END"""


def _national(node: exp.Expr, dialect: str) -> exp.Expr | None:
    return exp.Literal.string(node.name) if isinstance(node, exp.National) else None


def _convert(node: exp.Expr, dialect: str) -> exp.Expr | None:
    """sqlglot would make it a TRY_CAST, which turns a failure into NULL."""
    if not (isinstance(node, exp.Convert) and isinstance(node.this, exp.DataType)):
        return None
    value, style, safe = node.expression, node.args.get("style"), node.args.get("safe")
    source, goal = kind_of(value), kind_named(node.this)
    if style and (goal == "text" or (goal in DATED and source not in DATED)):
        value = _styled(value, style.to_py() if style.is_int else 0, node.this, bool(safe))
    return exp.TryCast(this=value, to=node.this, safe=True) if safe else exp.Cast(this=value, to=node.this)


def _styled(value: exp.Expr, style: int, to: exp.DataType, safe: bool) -> exp.Expr:
    reads, shape = kind_named(to) in DATED, _STYLES.get(style)
    if reads and (style in _ISO_STYLES or (style in (23, 112) and (value.is_string or not safe))):
        return value
    if not reads and style in _ISO_STYLES:
        if kind_of(value) == "date" or (_width(to) or 30) <= 10:
            shape = "%Y-%m-%d"
        elif style in (20, 120):
            shape = "%Y-%m-%d %H:%M:%S"
    if shape is None or not (reads or kind_of(value) in DATED):
        raise Untranslatable(f"CONVERT with style {style} is not translated here. Use style 23 or 112 on a date")
    if reads:
        return exp.StrToTime(this=value, format=exp.Literal.string(shape), safe=safe)
    written = exp.TimeToStr(this=value, format=exp.Literal.string(shape))
    written.meta["kind"] = "text"
    return written


def _cast(node: exp.Expr, dialect: str) -> exp.Expr | None:
    if not isinstance(node, exp.Cast):
        return None
    value, to = node.this, node.to
    source, goal = kind_of(value), kind_named(to)
    # sqlglot also reads Spark's plain CAST as a TRY_CAST.
    cast = exp.TryCast if isinstance(node, exp.TryCast) and node.args.get("safe") else exp.Cast
    if goal == "whole" and source in DATED:
        raise Untranslatable("a CAST of a date to a number differs between databases. Use DATEDIFF")
    if goal == "whole" and source in ("real", None) and not isinstance(value, exp.Floor | exp.Ceil | exp.Null):
        if dialect in _TRUNCATING:
            value = form("TRUNC($x)", x=value)
        elif source and not (dialect == "postgres" and any(t.is_type("double") for t in value.find_all(exp.DataType))):
            value = exp.Round(this=value)  # DuckDB's cast would take 2.5 to the even 2
    elif goal == "whole" and source == "text" and cast is exp.TryCast and dialect != "snowflake":
        value = form("CASE WHEN $x NOT LIKE '%.%' THEN $x END", x=value)  # DuckDB would round '2.7'
    elif to.this in (exp.DataType.Type.MONEY, exp.DataType.Type.SMALLMONEY):
        to = exp.DataType.build("DECIMAL(19, 4)")
    elif goal == "truth" and to.is_type("bit") and dialect in TSQL:
        return form("CAST(CAST($x AS DOUBLE) <> 0 AS INT)", x=value)
    elif goal == "text":
        return _as_text(node, dialect)
    elif goal in DATED and value.is_string:
        value = exp.Literal.string(iso_date(value.name, dialect))
    elif goal in DATED and source == "text":
        if cast is exp.TryCast:
            raise Untranslatable(
                "TRY_CAST of text to a date would give NULL for forms that only the other database reads. Use CAST"
            )
        value = form(_COMPACT, x=value) if dialect in (*TSQL, "postgres", "redshift") else value
    elif to.is_type("decimal") and not to.expressions and dialect in _DECIMAL_DIGITS:
        to = exp.DataType.build(f"DECIMAL({_DECIMAL_DIGITS[dialect]}, 0)")
    return cast(**node.args | {"this": value, "to": to})


def _as_text(node: exp.Cast, dialect: str) -> exp.Expr | None:
    source, width = kind_of(node.this), _width(node.to)
    if (source == "time" and dialect in TSQL) or (source in DATED and dialect == "oracle"):
        raise Untranslatable("a date that is CAST to text takes the server's own format. Name the format")
    if dialect in TSQL and not (node.to.expressions or node.to.is_type("text")):
        width = 30
    text = node.this if source == "text" else exp.cast(node.this, "TEXT")
    if width and dialect in _CUTTING and source != "whole" and not (text.is_string and len(text.name) <= width):
        return form("SUBSTRING($x, 1, $width)", x=text, width=width)
    return exp.Cast(this=node.this, to=exp.DataType.build("TEXT"))


def _width(to: exp.DataType) -> int | None:
    return int(to.expressions[0].name) if to.expressions and to.expressions[0].name.isdigit() else None


RULES = (_national, _convert, _cast)
