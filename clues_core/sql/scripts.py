"""A script of temporary tables as one query, in which each state of each table is a WITH step. Nothing is written."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain, count
from typing import TypeVar

from sqlglot import exp
from sqlglot.tokens import Token, TokenType

from clues_core.errors import SqlRefused
from clues_core.sql.ctes import cte_of

MAX_STATEMENTS = 400
Node = TypeVar("Node", bound=exp.Expr)

_OPENERS = frozenset("ALTER CREATE DECLARE DELETE DROP EXEC EXECUTE IF INSERT MERGE SET TRUNCATE UPDATE".split())  # noqa: SIM905
_JOINERS = ("UNION", "ALL", "EXCEPT", "INTERSECT", "DISTINCT", "MINUS")
# These change no answer. They are dropped, and so never reach the database.
_IDLE = re.compile(
    r"SET NOCOUNT (ON|OFF)|(UPDATE STATISTICS|ANALYZE) # ?\w+"
    r"|CREATE ((NON)?CLUSTERED )?(COLUMNSTORE )?INDEX \w+ ON # .*"
)
_IF_THERE = re.compile(r"IF OBJECT_ID \( [^()]* \) IS NOT NULL")
_ADVICE = "Only steps that fill temporary tables can come before the one SELECT. Write the rest as WITH steps."


def statements_in(tokens: list[Token], unmarked: bool) -> Iterator[list[Token]]:
    """With `unmarked`, as in SQL Server, a statement needs no semicolon."""
    current: list[Token] = []
    depth, has_rows = 0, False
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        word = _word(token) if not depth else ""
        if word == ";" or (unmarked and current and _opens(word, current, has_rows, following)):
            yield from [current] if current else []
            current, has_rows = [], False
        if word != ";":
            current.append(token)
        has_rows = has_rows or word in ("SELECT", "VALUES")
        depth += (token.token_type == TokenType.L_PAREN) - (token.token_type == TokenType.R_PAREN)
    yield from [current] if current else []


def _word(token: Token) -> str:
    quoted = token.token_type in (TokenType.STRING, TokenType.NATIONAL_STRING, TokenType.IDENTIFIER)
    return "'" if quoted else token.text.upper().partition(" ")[0]


def _opens(word: str, current: list[Token], has_rows: bool, following: Token | None) -> bool:
    first, last, next_ = _word(current[0]), _word(current[-1]), _word(following) if following else ""
    if word in ("SELECT", "WITH"):
        goes_on = last in _JOINERS or (word == "WITH" and next_ in ("(", "TIES", "ROLLUP", "CUBE"))
        awaited = not has_rows and (first in ("WITH", "INSERT") or last == "AS")
        return not (goes_on or awaited)
    own = (word, next_) == ("IF", "EXISTS") or (word, first) == ("SET", "UPDATE") or (first == "WITH" and not has_rows)
    return word in _OPENERS and not own and last not in (".", "@", "#", "AS")


def as_one_query(statements: list[list[Token]], parse: Callable[[list[Token]], exp.Expr]) -> exp.Query:
    if len(statements) > MAX_STATEMENTS:
        raise SqlRefused(f"The SQL holds {len(statements):,} statements; the limit is {MAX_STATEMENTS}. Split it.")
    texts = [" ".join(token.text.upper() for token in tokens) for tokens in statements]
    trees = [
        (number, parse(tokens))
        for number, (tokens, text, following) in enumerate(zip(statements, texts, [*texts[1:], ""], strict=True), 1)
        if not (_IDLE.fullmatch(text) or (_IF_THERE.fullmatch(text) and following.startswith("DROP ")))
    ]
    sources = [source for _, tree in trees for source in tree.find_all(exp.Table, exp.CTE)]
    marked = {_key(source) for source in sources if _key(source).startswith("#")}
    made = {
        _key(table)
        for _, tree in trees
        if (maker := tree.find(exp.Create, exp.Into))
        for table in [maker.find(exp.Table)]
        if table
    }
    script = _Script({(s.name or s.alias).lower() for s in sources if _key(s) not in marked}, marked | made)
    for number, tree in trees:
        try:
            script.take(tree)
        except _Unfit as reason:
            raise SqlRefused(f"The SQL holds {len(statements)} statements, and number {number} {reason}") from None
    if script.result is None:
        raise SqlRefused("The script returns nothing. End it with a SELECT from its last temporary table.")
    return script.result


class _Unfit(Exception):
    pass


@dataclass
class _Temporary:
    name: str
    columns: list[exp.ColumnDef] = field(default_factory=list)  # where they were declared
    step: str | None = None  # None while it is empty


def _key(table: exp.Expr) -> str:
    """#person is another table than person."""
    marked = isinstance(table.this, exp.Identifier) and (
        table.this.args.get("temporary") or table.this.args.get("global_")
    )
    return "#" * bool(marked) + table.name.lower()


class _Script:
    def __init__(self, taken: set[str], made: set[str]) -> None:
        self._made = made  # the tables that may be dropped
        self.result: exp.Query | None = None
        self._taken = taken
        self._steps: list[exp.CTE] = []
        self._tables: dict[str, _Temporary] = {}
        self._variables: dict[str, exp.Expr] = {}

    def take(self, tree: exp.Expr) -> None:
        if isinstance(tree, exp.Query):
            self._select(tree)
        elif isinstance(tree, exp.Create) and tree.kind in ("TABLE", "VIEW"):
            self._create(tree)
        elif isinstance(tree, exp.Insert):
            self._insert(tree)
        elif isinstance(tree, exp.Drop | exp.TruncateTable):
            for table in tree.find_all(exp.Table):
                if isinstance(tree, exp.TruncateTable):
                    self._held(table).step = None
                elif table.db or _key(table) not in self._made:
                    self._held(table)
                else:
                    self._tables.pop(_key(table), None)
        elif isinstance(tree, exp.Declare):
            for item in tree.expressions:
                self._declare(item)
        else:
            name = re.sub(r"\W", "", tree.name if isinstance(tree, exp.Command) else tree.key)[:20].upper()
            raise _Unfit(f"({name}) is not a step that only reads. {_ADVICE}")

    def _select(self, query: exp.Query) -> None:
        into = query.find(exp.Into)
        if into is not None:
            into.pop()
            self._new(into.this, bool(into.args.get("temporary")), query)
        elif self.result is not None:
            raise _Unfit("returns a second result. Give one SELECT statement.")
        else:
            self.result = self._bound(query)
            own = query.args.get("with_") or exp.With()
            own.set("expressions", [*(step.copy() for step in self._steps), *own.expressions])
            query.set("with_", own if own.expressions else None)

    def _create(self, create: exp.Create) -> None:
        declared = create.this.expressions if isinstance(create.this, exp.Schema) else []
        table = create.this.this if declared else create.this
        temporary, query = bool(create.find(exp.TemporaryProperty)), create.expression
        if query is not None and (declared or not isinstance(query, exp.Query)):
            raise _Unfit("both declares and fills a table. Name the columns in its SELECT.")
        made = self._new(table, temporary, query and _unwrapped(query))
        made.columns = [column for column in declared if isinstance(column, exp.ColumnDef)]
        harmless = (exp.NotNullColumnConstraint, exp.PrimaryKeyColumnConstraint)
        if any(not isinstance(rule.kind, harmless) for column in made.columns for rule in column.constraints):
            raise _Unfit("gives a column a default, an identity or a rule. Compute its values in a SELECT.")

    def _new(self, table: exp.Table, temporary: bool, query: exp.Query | None) -> _Temporary:
        if table.db or not (temporary or _key(table).startswith("#")):
            raise _Unfit(f"writes a table that is not temporary. {_ADVICE}")
        made = _Temporary(table.name)
        made.step = self._step(made.name, self._bound(query)) if query else None
        self._tables[_key(table)] = made
        return made

    def _held(self, table: exp.Table) -> _Temporary:
        if table.db or _key(table) not in self._tables:
            raise _Unfit(f"changes a table that the script has not made as a temporary one. {_ADVICE}")
        return self._tables[_key(table)]

    def _insert(self, insert: exp.Insert) -> None:
        listed = [name.name.lower() for name in insert.this.expressions] if isinstance(insert.this, exp.Schema) else []
        table, rows = self._held(insert.this.this if listed else insert.this), insert.expression
        if isinstance(rows, exp.Values):
            selects = [exp.select(*row.expressions) for row in rows.expressions]
            rows = exp.union(*selects, distinct=False) if len(selects) > 1 else selects[0]
        extras = {key for key, value in insert.args.items() if value} - {"this", "expression", "with_"}
        if extras or not isinstance(rows, exp.Query):
            raise _Unfit("is not a plain INSERT of a SELECT or of VALUES. Write it as one.")
        rows = _unwrapped(rows)
        if insert.args.get("with_"):
            rows.set("with_", insert.args["with_"])
        rows = self._bound(rows)
        if table.columns:
            names = [column.name.lower() for column in table.columns]
            if not set(listed) <= set(names) or not (rows.is_star or len(rows.selects) == len(listed or names)):
                raise _Unfit("gives other columns than its table has. Make them match.")
            given = self._step(f"{table.name}_rows", rows, listed or names)
            rows = _typed(table, listed or names).from_(given)
        elif listed:
            raise _Unfit("names columns of a table that was made by SELECT. Leave the list out, or CREATE the table.")
        else:
            rows = exp.select("*").from_(self._step(f"{table.name}_rows", rows))
        if table.step:
            rows = exp.union(exp.select("*").from_(table.step), rows, distinct=False)
        table.step = self._step(table.name, rows)

    def _declare(self, item: exp.Expr) -> None:
        value, kind, names = item.args.get("default"), item.args.get("kind"), item.this
        if not (value and isinstance(kind, exp.DataType)):
            raise _Unfit("declares a variable with no value. Write it as DECLARE @name INT = 1.")
        for name in names if isinstance(names, list) else [names]:
            self._variables[name.name.lower()] = self._bound(exp.Cast(this=value, to=kind))

    def _step(self, name: str, query: exp.Query, columns: list[str] | None = None) -> str:
        if query.find(exp.Rand, exp.Uuid, exp.TableSample):
            raise _Unfit("is random, so each use of its table would see other rows. Choose the rows by a rule.")
        name = re.sub(r"\W", "_", name.lower())
        name = next(n for n in chain([name], (f"{name}_{i}" for i in count(2))) if n not in self._taken)
        self._taken.add(name)
        alias = exp.TableAlias(this=exp.to_identifier(name), columns=list(map(exp.to_identifier, columns or ())))
        self._steps.append(exp.CTE(this=query, alias=alias))
        return name

    def _bound(self, query: Node) -> Node:
        """Reading each temporary table and variable as it stands now."""
        for table in list(query.find_all(exp.Table)):
            key = _key(table)
            if key in self._tables and not table.db and (key.startswith("#") or cte_of(table) is None):
                held = self._tables[key]
                if not (held.step or held.columns):
                    raise _Unfit("reads a table that was emptied. Fill it first.")
                held.step = held.step or self._step(held.name, _typed(held, []).where("1 = 0"))
                if not table.alias and held.step != table.name:
                    table.set("alias", exp.TableAlias(this=exp.to_identifier(table.name)))
                table.set("this", exp.to_identifier(held.step))
            elif key.startswith("#"):
                raise _Unfit("reads a temporary table that no earlier step makes. Paste the whole script.")
        for column in query.find_all(exp.Column):
            if column.table:
                column.set("table", exp.Identifier(this=column.table, quoted=column.args["table"].quoted))
        for variable in list(query.find_all(exp.Parameter)):
            if value := self._variables.get(variable.name.lower()):
                variable.replace(value.copy())
        return query


def _unwrapped(query: exp.Query) -> exp.Query:
    inner = query.unnest()
    return inner if isinstance(inner, exp.Query) else query


def _typed(table: _Temporary, filled: list[str]) -> exp.Select:
    """A value takes its column's type, which can cut off a fraction or a time of day."""
    select = exp.Select()
    for column in table.columns:
        name = column.name.lower()
        value = exp.column(name) if name in filled else exp.null()
        select.append(
            "expressions", exp.alias_(exp.Cast(this=value, to=column.kind.copy()) if column.kind else value, name)
        )
    return select
