"""Text to one query tree, within stated limits."""

import re
from difflib import get_close_matches

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect, Dialects
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokens import Token, TokenType

from clues_core.errors import Refused, SqlRefused
from clues_core.sql.scripts import as_one_query, statements_in
from clues_core.sql.sqlrender import rendered

MAX_CHARACTERS = 500_000  # room for eight lists of 5,000 ids
MAX_NESTING = 30  # brackets within brackets; the parser runs out of stack at about 40
MAX_DEPTH = 600  # levels of the tree, which a long chain of OR or UNION also adds
MAX_SELECTS = 500

_DIALECTS = sorted(dialect.value for dialect in Dialects if dialect.value)
_ALIASES = {
    "postgresql": "postgres",
    "pg": "postgres",
    "pgsql": "postgres",
    "psql": "postgres",
    "sqlserver": "tsql",
    "mssql": "tsql",
    "transactsql": "tsql",
    "azuresql": "tsql",
    "synapse": "tsql",
    "ohdsi": "tsql",
    "ohdsisql": "tsql",
    "sqlrender": "tsql",
    "sparksql": "spark",
    "pyspark": "spark",
    "mariadb": "mysql",
    "sqlite3": "sqlite",
    "googlesql": "bigquery",
    "duck": "duckdb",
}
_OPENING = {TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE}
_CLOSING = {TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE}
_FENCE = re.compile(
    r"^[ \t]*(`{3,}|~{3,})(?:[\w -]*\r?\n|sql\b)?(.*?)(?:\1|\Z)", re.DOTALL | re.MULTILINE | re.IGNORECASE
)
_BATCH_END = re.compile(r"^[ \t]*GO[ \t\r]*$", re.IGNORECASE | re.MULTILINE)
TOO_DEEP = f"The SQL is nested too deeply; the limit is {MAX_NESTING} levels. Move inner queries into WITH clauses."


def dialect_name(name: str) -> str:
    """sqlglot's name for a dialect."""
    key = "".join(filter(str.isalnum, name.lower()))
    key = _ALIASES.get(key, key)
    if key in _DIALECTS:
        return key
    near = dict.fromkeys(_ALIASES.get(match, match) for match in get_close_matches(key[:40], [*_DIALECTS, *_ALIASES]))
    remedy = f"Did you mean {' or '.join(near)}?" if near else f"Use one of: {', '.join(_DIALECTS)}."
    raise Refused(f"The SQL dialect '{excerpt(name)}' is not known. {remedy}")


def excerpt(text: str, length: int = 60) -> str:
    """Foreign text made fit for a message: short, on one line, and with no terminal codes."""
    words = " ".join("".join(c if c.isprintable() else " " for c in text[: length * 4]).split())
    return words if len(words) <= length else words[: length - 1] + "…"


def parse(sql: str, dialect: str) -> exp.Query:
    """The tree of a text that amounts to one query. Whether it is safe to run is the guard's question."""
    return read(sql, dialect)[0]


def read(sql: str, dialect: str) -> tuple[exp.Query, bool]:
    """The same, and whether the text is just that query, and not a fence, a template or a script."""
    dialect = dialect_name(dialect)
    reader = Dialect.get_or_raise(dialect)
    if len(sql) > MAX_CHARACTERS:
        raise SqlRefused(f"The SQL has {len(sql):,} characters; the limit is {MAX_CHARACTERS:,}. Shorten it.")
    if "\0" in sql or any("\ud800" <= c <= "\udfff" for c in set(sql)):
        raise SqlRefused("The SQL holds characters that are not text. Save it as UTF-8.")
    sql = sql.removeprefix("\ufeff")
    try:
        if dialect == "tsql" and _BATCH_END.search(sql):  # a GO after a table would be read as its alias
            return _tree(_BATCH_END.sub(";", sql), reader, dialect)[0], False
        return _tree(sql, reader, dialect)
    except SqlRefused:
        # Only now, so that what looks like markup inside a sound query's strings is left alone.
        plain = rendered("\n;".join(block for _, block in _FENCE.findall(sql)) or sql, MAX_CHARACTERS)
        if dialect == "tsql":
            plain = _BATCH_END.sub(";", plain)
        if plain == sql:
            raise
    return _tree(plain, reader, dialect)[0], False


def _tree(sql: str, reader: Dialect, dialect: str) -> tuple[exp.Query, bool]:
    def statement(tokens: list[Token]) -> exp.Expr:
        return reader.parser().parse(tokens, sql)[0] or exp.Semicolon()

    try:
        tokens = _join_schema_variables(reader.tokenize(sql), dialect)
        _check_nesting(tokens)
        statements = list(statements_in(tokens, unmarked=dialect == "tsql"))
        if len(statements) > 1:
            tree: exp.Expr = as_one_query(statements, statement)
        else:
            _check_start(statements)
            tree = statement(statements[0])
    except RecursionError:
        raise SqlRefused(TOO_DEEP) from None
    except ParseError as error:
        raise SqlRefused(_syntax_message(error, dialect)) from None
    except SqlglotError:
        raise SqlRefused("The SQL could not be read. Look for a quote or a comment that is not closed.") from None
    except (ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError):
        # sqlglot builds some functions before it counts their arguments.
        raise SqlRefused("The SQL could not be read. Check the arguments of its functions.") from None
    if not isinstance(tree, exp.Query):
        raise SqlRefused("The text is not a query. Give one SELECT statement.")
    _check_tree(tree)
    return tree, len(statements) == 1


def _join_schema_variables(tokens: list[Token], dialect: str) -> list[Token]:
    """Reads OHDSI's `@cdm_database_schema.` as a schema name in every dialect."""
    joined: list[Token] = []
    for token in tokens:
        if token.token_type == TokenType.DOT and len(joined) > 2:
            lead, at, name = joined[-3:]
            # In DuckDB, `@p.x` in an expression is an absolute value.
            names_table = lead.token_type in (TokenType.FROM, TokenType.JOIN) or "schema" in name.text.lower()
            if at.text == "@" and at.end + 1 == name.start == at.start + 1 and (names_table or dialect == "tsql"):
                joined[-2:] = [Token(TokenType.VAR, "@" + name.text, name.line, name.col, at.start, name.end)]
        joined.append(token)
    return joined


def _check_start(statements: list[list[Token]]) -> None:
    if not statements:
        raise SqlRefused("The SQL is empty. Give one SELECT statement.")
    if (first := statements[0][0]).token_type not in (
        TokenType.SELECT,
        TokenType.WITH,
        TokenType.FROM,
        TokenType.L_PAREN,
    ):
        raise SqlRefused(
            f"The text starts with '{excerpt(first.text)}', so it is not a read-only query. Give one SELECT statement."
        )


def _check_nesting(tokens: list[Token]) -> None:
    depth = 0
    for token in tokens:
        depth += (token.token_type in _OPENING) - (token.token_type in _CLOSING)
        if depth > MAX_NESTING:
            raise SqlRefused(TOO_DEEP)


def _check_tree(tree: exp.Expr) -> None:
    selects = 0
    stack = [(tree, 1)]
    while stack:
        node, depth = stack.pop()
        if depth > MAX_DEPTH:
            raise SqlRefused(f"The SQL chains more than {MAX_DEPTH} operations. Write a long OR as an IN list.")
        if isinstance(node, exp.Select):
            selects += 1
            if not node.expressions:
                raise SqlRefused("A SELECT has no columns. Name what it should return.")
        stack.extend((child, depth + 1) for child in node.iter_expressions())
    if selects > MAX_SELECTS:
        raise SqlRefused(f"The SQL holds {selects:,} SELECTs; the limit is {MAX_SELECTS}. Split the question.")


def _syntax_message(error: ParseError, dialect: str) -> str:
    first = error.errors[0] if error.errors else {}
    place = ""
    if first.get("line"):
        place = f" at line {first['line']}, column {first['col']}, near '{excerpt(first.get('highlight') or '')}'"
    return f"The SQL is not valid {dialect_name(dialect)}{place}. Correct it, or name the dialect it is written in."
