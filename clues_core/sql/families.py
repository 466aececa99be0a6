"""A large concept set in SQL: its roots and exclusions, through `concept_ancestor`."""

from dataclasses import dataclass

from sqlglot import exp

LONGEST_LIST = 100  # ids; a set of more is written as a family
IN_FORCE = "COALESCE(invalid_reason, '') NOT IN ('D', 'U')"  # of a row of concept_relationship


@dataclass(frozen=True)
class Family:
    """The descendants of `roots`, less those of `cut` and the concepts in `without`, and then those in `also`."""

    roots: tuple[int, ...]
    cut: tuple[int, ...] = ()
    without: tuple[int, ...] = ()
    also: tuple[int, ...] = ()

    def query(self) -> exp.Query:
        """One column of ids, which may repeat."""
        own = "kin" if self.cut else None
        member = exp.column("descendant_concept_id", own)
        query = exp.select(member).from_(exp.table_("concept_ancestor", alias=own))
        query = query.where(_among(exp.column("ancestor_concept_id", own), self.roots))
        if self.without:
            query = query.where(exp.not_(_among(member, self.without)))
        if self.cut:
            # PostgreSQL takes quadratic time over a NOT IN whose subquery outgrows its working memory.
            beneath = exp.select("1").from_("concept_ancestor AS excluded_kin")
            beneath = beneath.where(_among(exp.column("ancestor_concept_id", "excluded_kin"), self.cut))
            beneath = beneath.where(exp.column("descendant_concept_id", "excluded_kin").eq(member))
            query = query.where(exp.not_(exp.Exists(this=beneath)))
        return _with(query, self.also)

    def holds(self, column: exp.Expr) -> exp.Expr:
        return column.isin(query=self.query())


@dataclass(frozen=True)
class SourceCodes:
    """The source concepts that map to some concepts, and those in `also`."""

    concepts: Family | tuple[int, ...]
    dated: bool  # the database marks deleted links
    also: tuple[int, ...] = ()

    def holds(self, column: exp.Expr) -> exp.Expr:
        target, own = exp.column("concept_id_2"), self.concepts
        query = exp.select("concept_id_1").from_("concept_relationship").where("relationship_id = 'Maps to'")
        query = query.where(own.holds(target) if isinstance(own, Family) else _among(target, own))
        return column.isin(query=_with(query.where(IN_FORCE) if self.dated else query, self.also))


def left_out(tree: exp.Expr) -> set[int]:
    """The ids that a query names only to take them out of a family."""
    in_families = (
        test for select in tree.find_all(exp.Select) if _is_family(select) for test in select.find_all(exp.Not)
    )
    return {
        int(n.name) for test in in_families for n in test.find_all(exp.Literal) if not isinstance(n.parent, exp.Select)
    }


def _is_family(select: exp.Select) -> bool:
    return select.named_selects == ["descendant_concept_id"] and all(n.is_int for n in select.find_all(exp.Literal))


def _with(query: exp.Select, ids: tuple[int, ...]) -> exp.Query:
    listed = exp.values([(concept,) for concept in ids], "listed", ["concept_id"]) if ids else None
    return query.union(exp.select("concept_id").from_(listed), distinct=False) if listed else query


def _among(column: exp.Column, ids: tuple[int, ...]) -> exp.Expr:
    return column.eq(ids[0]) if len(ids) == 1 else column.isin(*ids)
