"""Dates: their literals, differences, sums and parts."""

import re
from datetime import date, timedelta

from sqlglot import Dialect, exp

from clues_core.sql.incoming.literals import iso_date
from clues_core.sql.kinds import DATED, SPARK, TSQL, kind_of
from clues_core.sql.rewriting import Untranslatable, form

_SPELLINGS = {
    "YEAR": "YY YYYY YR YRS Y", "QUARTER": "QQ Q QTR", "MONTH": "MM M MON MONS", "WEEK": "WK WW W", "DAY": "DD D",
    "HOUR": "HH H HR HRS", "MINUTE": "MI N MIN MINS", "SECOND": "SS S SEC SECS",
    "DAYOFYEAR": "DY DOY", "DAYOFWEEK": "DW DOW WEEKDAY",
}  # fmt: skip
_UNITS = {word: unit for unit, words in _SPELLINGS.items() for word in (unit, f"{unit}S", *words.split())}
_MONTHS = {"MONTH": 1, "QUARTER": 3, "YEAR": 12}
_SECONDS = {"SECOND": 1, "MINUTE": 60, "HOUR": 3_600, "DAY": 86_400, "WEEK": 604_800}
_TAKE_DATES = (exp.TimeStrToTime, exp.TsOrDsToDate, exp.DateAdd, exp.TsOrDsAdd, exp.Year, exp.Month, exp.Day)
_DIFFERENCES = (exp.DateDiff, exp.TsOrDsDiff, exp.DatetimeDiff, exp.TimestampDiff)
_MATCHING = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.In, exp.Coalesce, exp.Nullif,
             exp.Greatest, exp.Least)  # fmt: skip
_STRFTIME = ("bigquery", "mysql", "sqlite")  # letters without a % are plain text there too
_SUNDAY_IS_1 = "(DATE_DIFF('DAY', DATE '1752-12-31', CAST($x AS DATE)) % 7) + 1"
_TIME_OF_DAY = "DATE_DIFF('SECOND', CAST(CAST($x AS DATE) AS TIMESTAMP), CAST($x AS TIMESTAMP))"


def _literal(node: exp.Expr, dialect: str) -> exp.Expr | None:
    if isinstance(node, exp.Anonymous) and node.name.upper() in ("TO_DATE", "DATE") and len(node.expressions) == 1:
        return _dated(iso_date(text.name, dialect)) if (text := node.expressions[0]).is_string else None
    parent = node.parent
    if not node.is_string or parent is None or parent.args.get("format"):
        return None
    taken = isinstance(parent, _TAKE_DATES) and node.arg_key == "this"
    taken = taken or (isinstance(parent, _DIFFERENCES) and node.arg_key in ("this", "expression"))
    if isinstance(parent, exp.In):
        taken = kind_of(parent.this) in DATED
    elif isinstance(parent, _MATCHING):
        taken = any(kind_of(other) in DATED for other in parent.iter_expressions())
    if not taken:
        return None
    day = iso_date(node.name, dialect)
    return exp.Literal.string(day) if isinstance(parent, _MATCHING) else _dated(day)


def _dated(text: str) -> exp.Expr:
    return exp.cast(exp.Literal.string(text), "DATE" if len(text) <= 10 else "TIMESTAMP")


def _unit(node: exp.Expr, name: str, dialect: str) -> str:
    name = {"Y": "DY", "W": "DW"}.get(name.upper(), name) if dialect in TSQL else name
    if (unit := _UNITS.get(name.upper() or "DAY")) is None:
        raise Untranslatable(f"dates are not translated in the unit {name[:30]}. Use days, months or years")
    return "DAY" if unit.startswith("DAYOF") and not isinstance(node, exp.Extract) else unit


def _operand(node: exp.Expr) -> exp.Expr:
    """Without the cast that sqlglot's parser put around it."""
    implied = isinstance(node, exp.TimeStrToTime | exp.TsOrDsToDate) and not node.args.get("format")
    return node.this if implied and kind_of(node.this) in DATED else node


def _difference(node: exp.Expr, dialect: str) -> exp.Expr | None:
    """Afterwards a DateDiff counts the boundaries crossed, and never in weeks."""
    if not isinstance(node, _DIFFERENCES):
        return None
    named = node.args.get("unit")
    if isinstance(named, exp.WeekStart) and named.name.upper() == "SUNDAY":
        named = exp.var("WEEK")
    unit = _unit(node, named.name if named else "", dialect)
    end, start = _operand(node.this), _operand(node.expression)
    if dialect in SPARK and unit == "DAY" and isinstance(node, exp.DateDiff):
        # DATEDIFF(end, start) counts midnights and DATEDIFF(DAY, start, end) whole days. Only the order tells which.
        elapsed = _position(start) < _position(end)
    elif isinstance(node, exp.TimestampDiff):
        elapsed = True
    else:
        elapsed = dialect in (*SPARK, "trino", "presto", "athena")
    if elapsed and not (unit == "DAY" and kind_of(end) == kind_of(start) == "date"):
        return _elapsed(start, end, unit)
    if unit == "WEEK":
        weeks = "CAST(FLOOR(DATE_DIFF('DAY', $first, CAST($x AS DATE)) / 7) AS INT)"
        first = _dated("1900-01-01" if dialect == "snowflake" else "1899-12-31")  # a Monday, or a Sunday
        return form("$b - $a", a=form(weeks, first=first, x=start), b=form(weeks, first=first, x=end))
    return exp.DateDiff(this=end, expression=start, unit=exp.var(unit))


def _position(node: exp.Expr) -> int:
    return min((part.meta["start"] for part in node.walk() if "start" in part.meta), default=0)


def _elapsed(start: exp.Expr, end: exp.Expr, unit: str) -> exp.Expr:
    """Whole units. A month has passed when the day and the time of the start are reached again."""
    if unit in _SECONDS:
        seconds = form("DATE_DIFF('SECOND', CAST($a AS TIMESTAMP), CAST($b AS TIMESTAMP))", a=start, b=end)
        return form("$seconds // $length", seconds=seconds, length=_SECONDS[unit])
    days = form("DATE_DIFF('MONTH', $a, $b) * 32 + DAY($b) - DAY($a)", a=start, b=end)
    if kind_of(start) == kind_of(end) == "date":
        return form("$days // $length", days=days, length=32 * _MONTHS[unit])
    clocks = {"a": form(_TIME_OF_DAY, x=start), "b": form(_TIME_OF_DAY, x=end)}
    length = 32 * 86_400 * _MONTHS[unit]
    return form("(CAST($days AS BIGINT) * 86400 + $b - $a) // $length", days=days, length=length, **clocks)


def _sum(node: exp.Expr, dialect: str) -> exp.Expr | None:
    """In DuckDB, a date and an interval make a timestamp, which subtracts and prints otherwise."""
    if not isinstance(node, exp.DateAdd | exp.TsOrDsAdd) or isinstance(node.expression, exp.Interval):
        return None
    unit, amount, day = _unit(node, node.text("unit"), dialect), node.expression, node.this
    if amount.is_string:
        amount = exp.Literal.number(amount.name)
    if kind_of(amount) != "whole":
        amount = form("CAST(TRUNC($n) AS INT)" if dialect in TSQL else "CAST($n AS INT)", n=amount)
    if day.is_int and dialect in TSQL:
        day = _dated(str(date(1900, 1, 1) + timedelta(day.to_py())))
    if unit in ("WEEK", "QUARTER"):
        unit, amount = ("DAY", form("$n * 7", n=amount)) if unit == "WEEK" else ("MONTH", form("$n * 3", n=amount))
    moved = exp.DateAdd(this=day, expression=amount, unit=exp.var(unit))
    to_date = isinstance(node, exp.TsOrDsAdd) and dialect in SPARK
    return exp.cast(moved, "DATE") if to_date or (kind_of(day) == "date" and unit in ("DAY", *_MONTHS)) else moved


def _still_a_date(node: exp.Expr, dialect: str) -> exp.Expr | None:
    made = isinstance(node, exp.DateTrunc) and kind_of(node) == "date"
    return exp.cast(node, "DATE") if made else None


def _arithmetic(node: exp.Expr, dialect: str) -> exp.Expr | None:
    """A number beside a date is days there, also with a time of day."""
    if dialect not in (*TSQL, "oracle", "redshift"):
        return None
    if isinstance(node, exp.Anonymous) and node.name.upper() == "TRUNC" and kind_of(node) in DATED:
        return exp.cast(node.expressions[0], "DATE") if len(node.expressions) == 1 else None
    if not isinstance(node, exp.Add | exp.Sub) or kind_of(node.this) not in DATED:
        return None
    day, other = node.this, node.expression
    if kind_of(other) in DATED and "time" in (kind_of(day), kind_of(other)) and dialect == "oracle":
        return form("DATE_DIFF('SECOND', CAST($a AS TIMESTAMP), CAST($b AS TIMESTAMP)) / 86400", a=other, b=day)
    if kind_of(other) == "real":
        raise Untranslatable("a fraction of a day is added to a date. Add whole days")
    if kind_of(other) != "whole":
        return None
    amount = other if isinstance(node, exp.Add) else form("-$n", n=other)
    moved = exp.DateAdd(this=day, expression=amount, unit=exp.var("DAY"))
    return exp.cast(moved, "DATE") if kind_of(day) == "date" else moved


def _part(node: exp.Expr, dialect: str) -> exp.Expr | None:
    if isinstance(node, exp.DateTrunc | exp.TimestampTrunc) and dialect in TSQL:
        name = node.text("unit")
    elif isinstance(node, exp.Extract) and dialect in (*TSQL, "bigquery"):
        name = node.name
    else:
        return None
    unit = _UNITS.get({"Y": "DY", "W": "DW"}.get(name.upper(), name.upper()))
    if unit == "WEEK":
        raise Untranslatable("weeks start on another day there, and are numbered otherwise. Use ISO weeks, or days")
    if not (isinstance(node, exp.Extract) and dialect in TSQL and unit):
        return None
    if unit == "DAYOFWEEK":  # Sunday is 1, as under the default DATEFIRST
        return form(_SUNDAY_IS_1, x=node.expression)
    return exp.Extract(this=exp.var("DOY" if unit == "DAYOFYEAR" else unit), expression=node.expression)


def _formatted(node: exp.Expr, dialect: str) -> exp.Expr | None:
    """Without a column's type, sqlglot takes TO_CHAR to be of a number."""
    if isinstance(node, exp.ToChar) and kind_of(node.this) in DATED and (shape := node.args.get("format")):
        return exp.TimeToStr(this=node.this, format=Dialect.get_or_raise(dialect).format_time(shape))
    if isinstance(node, exp.ToChar) and kind_of(node.this) == "whole" and not node.args.get("format"):
        return exp.cast(node.this, "TEXT")
    return None


def _whole_format(node: exp.Expr, dialect: str) -> exp.Expr | None:
    """sqlglot leaves a pattern that it does not know as plain text, so 'YYYY-Q' would group by year."""
    shape = node.args.get("format") if isinstance(node, exp.TimeToStr) else None
    if shape is None or not shape.is_string or dialect in _STRFTIME:
        return None
    if left := re.search(r"[A-Za-z]+", re.sub(r"%-?[A-Za-z](strict)?|['\"]T['\"]", " ", shape.name)):
        raise Untranslatable(f"the date format has '{left[0][:30]}', which is not translated. Use EXTRACT or DATEPART")
    if re.search("%[uwUW]", shape.name):
        raise Untranslatable("the date format numbers weeks or weekdays otherwise there. Use ISO weeks, or EXTRACT")
    return None


def _weekday(node: exp.Expr, dialect: str) -> exp.Expr | None:
    if not (isinstance(node, exp.Anonymous) and dialect in SPARK and node.expressions):
        return None
    name, first, day = node.name.upper(), node.expressions[0], node.expressions[-1]
    if name == "WEEKDAY":  # Monday is 0
        return form("DATE_DIFF('DAY', DATE '1753-01-01', CAST($x AS DATE)) % 7", x=day)
    if name in ("DATE_PART", "DATEPART") and _UNITS.get(first.name.upper()) == "DAYOFWEEK":
        return form(_SUNDAY_IS_1, x=day)
    return None


def _add_months(node: exp.Expr, dialect: str) -> exp.Expr | None:
    """Outside Spark, ADD_MONTHS takes a month's last day to another month's last day."""
    # sqlglot reads Redshift's as a DATEADD, and only the length of its name is left to tell them apart.
    length = node.meta.get("end", 0) - node.meta.get("start", 0) + 1
    renamed = dialect == "redshift" and isinstance(node, exp.TsOrDsAdd) and length == len("ADD_MONTHS")
    if not (renamed or isinstance(node, exp.AddMonths)):
        return None
    day = _dated(iso_date(node.this.name, dialect)) if node.this.is_string else node.this
    moved = _added(day, node.expression, "MONTH")
    if dialect in SPARK:
        return exp.cast(moved, "DATE")
    morrow = _added(day, 1, "DAY")
    last = _added(_added(morrow, node.expression, "MONTH"), -1, "DAY")
    whole = form("CASE WHEN DAY($morrow) = 1 THEN $last ELSE $moved END", morrow=morrow, last=last, moved=moved)
    return exp.cast(whole, "DATE") if kind_of(day) == "date" else whole


def _added(day: exp.Expr, amount: exp.Expr | int, unit: str) -> exp.Expr:
    return exp.DateAdd(this=day.copy(), expression=exp.convert(amount, copy=True), unit=exp.var(unit))


RULES = (
    _formatted,
    _whole_format,
    _weekday,
    _literal,
    _add_months,
    _difference,
    _sum,
    _still_a_date,
    _arithmetic,
    _part,
)
