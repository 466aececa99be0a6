"""What every part of a definition shares, and the walks over a tree of them."""

from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from functools import cache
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
    waiting = [node]
    while waiting:
        part = waiting.pop()
        if isinstance(part, kind):
            yield part
        if isinstance(part, tuple):
            waiting += part[::-1]
        elif isinstance(part, Node) or part is node:
            waiting += [getattr(part, name) for name in _names(cast(Any, type(part)))[::-1]]


def rewrite(node: T, change: Callable[[Any], Any]) -> T:
    """A copy in which `change` has been applied to every node, innermost first."""
    rebuilt: Any = node
    if isinstance(node, tuple):
        rebuilt = tuple(rewrite(item, change) for item in node)
    elif isinstance(node, Node):
        rebuilt = change(replace(node, **{f.name: rewrite(getattr(node, f.name), change) for f in fields(node)}))
    return rebuilt  # type: ignore[no-any-return]
