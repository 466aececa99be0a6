"""Tells an error about a query's text from one that may quote a value, by its code and never by its wording."""

import re

from clues_core.errors import QueryFailed, QueryRejected

# SQLSTATE classes: syntax or a name, a feature that is not supported, a catalogue, a schema.
_CLASSES = ("42", "0A", "3D", "3F")
# DuckDB's and Spark's, by name, so that neither has to be imported.
_TYPES = frozenset(
    {"BinderException", "ParserException", "CatalogException", "SyntaxException", "AnalysisException", "ParseException"}
)
_SPARK_CODE = re.compile(r"SQLSTATE: (\w{5})\b")


def query_failure(error: Exception, message: str) -> QueryFailed:
    cause = getattr(error, "orig", None) or error
    about_text = _sqlstate(cause).startswith(_CLASSES) or any(kind.__name__ in _TYPES for kind in type(cause).__mro__)
    return QueryRejected(message) if about_text else QueryFailed(message)


def _sqlstate(error: BaseException) -> str:
    if code := getattr(error, "sqlstate", None):  # PostgreSQL, Snowflake
        return str(code)
    driver = type(error).__module__.partition(".")[0]
    if driver == "pyodbc":
        return str(error.args[0]) if error.args else ""
    # This driver passes the code on only at the end of the message's first part.
    codes = _SPARK_CODE.findall(str(error)) if driver == "databricks" else []
    return str(codes[0]) if len(set(codes)) == 1 else ""
