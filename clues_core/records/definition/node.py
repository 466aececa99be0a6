"""What every part of a definition shares, and the walks over a tree of them."""

from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from functools import cache, lru_cache
from operator import is_
from typing import Annotated, Any, ClassVar, TypeVar, cast
from unicodedata import category

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

T = TypeVar("T")
MOST_DAYS = 100_000


def _one_line(text: str) -> str:
    if not text.isprintable() and any(category(c) in ("Cc", "Cf", "Cs", "Zl", "Zp") for c in text):
        raise ValueError("it holds a line break or a control character")
    if text.isspace():
        raise ValueError("it is blank")
    return text


Name = Annotated[str, Field(max_length=400), AfterValidator(_one_line)]
Days = Annotated[int, Field(strict=True, ge=0, le=MOST_DAYS)]
Positive = Annotated[int, Field(strict=True, ge=1, le=1_000_000_000)]
Flag = Annotated[bool, Field(strict=True)]


class Node:
    """A frozen dataclass with a `kind` tag. A definition checks each of its nodes as it is made."""

    __pydantic_config__: ClassVar = ConfigDict(extra="forbid", revalidate_instances="always", allow_inf_nan=False)
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def faults(self) -> Iterator[str]:
        """What the types of the fields cannot rule out."""
        return iter(())

    @model_validator(mode="after")
    def _sound(self: T) -> T:
        for fault in self.faults():  # type: ignore[attr-defined]
            raise ValueError(fault)
        return self

    @model_serializer(mode="wrap")
    def _brief(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """The tag first, and no field that has its default. So a released default can never change."""
        said = dump(self)
        kept = {f.name: said[f.name] for f in fields(self) if f.name in said and getattr(self, f.name) != f.default}
        return {"kind": said.get("kind"), **kept}


@cache
def _names(kind: Any) -> tuple[str, ...]:
    return tuple(kind.model_fields if issubclass(kind, BaseModel) else getattr(kind, "__dataclass_fields__", ()))


def find(node: object, kind: type[T]) -> Iterator[T]:
    """Every part of this kind, outermost first."""
    parts = _kept_parts(_Same(node)) if isinstance(node, BaseModel) else _parts(node)
    return (part for part in parts if isinstance(part, kind))


def _parts(node: object) -> Iterator[object]:
    waiting = [node]
    while waiting:
        yield (part := waiting.pop())
        if isinstance(part, tuple):
            waiting += part[::-1]
        elif isinstance(part, Node) or part is node:
            waiting += [getattr(part, name) for name in _names(cast(Any, type(part)))[::-1]]


class _Same:
    """A key that stands for one object, since hashing a tree takes as long as walking it."""

    def __init__(self, node: object) -> None:
        self.node = node

    def __hash__(self) -> int:
        return id(self.node)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.node is self.node


@lru_cache(maxsize=32)
def _kept_parts(whole: _Same) -> tuple[object, ...]:
    """A definition is searched dozens of times, and never changes."""
    return tuple(part for part in _parts(whole.node) if part is not None and not isinstance(part, bool))


def rewrite(node: T, change: Callable[[Any], Any]) -> T:
    """With `change` applied to every node, innermost first. What it leaves alone stays the same object."""
    rebuilt: Any = node
    if isinstance(node, tuple):
        items = tuple(rewrite(item, change) for item in node)
        rebuilt = node if all(map(is_, items, node)) else items
    elif isinstance(node, Node):
        old = {name: getattr(node, name) for name in _names(cast(Any, type(node)))}
        new = {name: part for name, was in old.items() if (part := rewrite(was, change)) is not was}
        rebuilt = change(replace(node, **new) if new else node)
    return rebuilt  # type: ignore[no-any-return]
