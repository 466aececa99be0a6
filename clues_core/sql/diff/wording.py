"""Parts of a canonical tree, said with the names that the reader knows."""

from collections import Counter
from collections.abc import Collection, Mapping

from sqlglot import exp
from sqlglot.errors import ErrorLevel

from clues_core.sql.ctes import sources_of
from clues_core.sql.parsing import excerpt

_SHOWN_VALUES = 6


class Wording:
    def __init__(self, trees: Collection[exp.Query], dialect: str, names: Mapping[int, str]) -> None:
        self._dialect = dialect
        self._names = names
        self._labels: dict[int, str] = {}
        for tree in trees:
            for node in tree.find_all(exp.CTE, exp.Alias):
                if "id" in node.meta:
                    self._labels[node.meta["id"]] = node.meta["label"]
            for select in tree.find_all(exp.Select):
                self._label_sources([source for source in sources_of(select) if "id" in source.meta])

    def _label_sources(self, sources: list[exp.Expr]) -> None:
        totals = Counter(source.meta["label"] for source in sources)
        seen: Counter[str] = Counter()
        for source in sources:
            label = source.meta["label"]
            seen[label] += 1
            self._labels[source.meta["id"]] = f"{label}#{seen[label]}" if totals[label] > 1 else label or "subquery"

    def readable(self, node: exp.Expr, twins: Mapping[int, int] | None = None) -> exp.Expr:
        """A copy with real names. With `twins`, the right query's parts take the names of their partners."""

        def label(key: int) -> exp.Identifier:
            return exp.Identifier(this=self._labels.get((twins or {}).get(key, key), "").lower())

        copy = node.copy()
        for part in list(copy.walk()):
            meta = part.meta
            if isinstance(part, exp.Identifier):
                part.set("quoted", False)
                part.set("this", part.name.lower())
            elif isinstance(part, exp.Column) and "source" in meta:
                part.set("table", label(meta["source"]))
                if "output" in meta:
                    part.set("this", label(meta["output"]) if twins else exp.Identifier(this=meta["name"].lower()))
            elif isinstance(part, exp.Alias) and "id" in meta:
                bare = part.this
                copy = bare if part is copy else copy
                part.replace(bare)
            elif isinstance(part, exp.CTE) and "id" in meta:
                part.set("alias", exp.TableAlias(this=label(meta["id"])))
            elif "id" in meta and isinstance(part.args.get("alias"), exp.TableAlias):
                part.set("alias", None)
                if "cte" in meta:
                    part.set("this", label(meta["cte"]))
        return copy

    def text(self, node: exp.Expr) -> str:
        return node.sql(self._dialect, comments=False, unsupported_level=ErrorLevel.IGNORE).strip(", ")

    def say(self, node: exp.Expr) -> str:
        copy = self.readable(node)
        for part in list(copy.walk()):
            if "values" in part.meta:
                part.set("this", self.values(part.meta["values"], named=_is_concept(part.parent)))
            elif part.is_int and isinstance(part.parent, exp.EQ | exp.NEQ) and _is_concept(part.parent):
                part.replace(exp.Var(this=self.values([part.name], named=True)))
        return excerpt(self.text(copy), 220)

    def values(self, texts: Collection[str], *, named: bool) -> str:
        ordered = sorted(texts, key=lambda text: (len(text), text))
        shown = [self._value(text) if named else text for text in ordered[:_SHOWN_VALUES]]
        more = len(ordered) - len(shown)
        return ", ".join(shown) + (f" and {more:,} more" if more else "")

    def _value(self, text: str) -> str:
        name = self._names.get(int(text)) if text.isdecimal() and len(text) < 20 else None
        return f"{name} ({text})" if name else text

    def list_change(self, test: exp.Expr, before: frozenset[str], after: frozenset[str]) -> str:
        ids = all(text.isdecimal() for text in before | after) and self.say(test.this).endswith("id")
        parts = [
            f"{len(texts):,} {'id' if ids else 'value'}{'s' * (len(texts) > 1)} {verb}: "
            + self.values(texts, named=_is_concept(test))
            for verb, texts in (("added", after - before), ("removed", before - after))
            if texts
        ]
        negated = isinstance(test.parent, exp.Not) or test.args.get("negate")
        return f"In the {'excluded ' if negated else ''}list for {self.say(test.this)}, {'; '.join(parts)}"


def _is_concept(test: exp.Expr | None) -> bool:
    """The year 2020 is not concept 2020."""
    tested = test.this if test is not None else None
    return isinstance(tested, exp.Column) and "concept" in tested.meta.get("name", tested.name).lower()
