"""What a form is made of, and the places in a definition that its controls change."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, reduce
from typing import Any, Literal

from pydantic import RootModel

from clues_core.cohort.describe.protocol import protocol_lines
from clues_core.files.documents import load
from clues_core.records import ConceptSet, Definition
from clues_core.records.definition import Period, Range, Topic

# The last four have no value of their own. A search takes one of its options with an offer.
Kind = Literal[
    "choice", "several", "number", "decimal", "date", "text", "flag", "json", "search", "menu", "action", "remove"
]
Path = tuple[str | int, ...]


@dataclass(frozen=True)
class Offer:
    """Something that a search found, with all that a definition needs to hold it."""

    name: str
    remark: str
    topic: Topic
    concept_set: ConceptSet | None = None
    cohort: Definition | None = None  # the saved one that the topic names


@dataclass(frozen=True)
class Control:
    key: str
    label: str
    kind: Kind
    value: Any
    change: Callable[[Any], Definition]  # its result is not checked yet
    options: Mapping[str, str] = field(default_factory=dict)
    hint: str = ""
    folded: bool = False
    for_drugs: tuple[str, ...] = ()  # the options of a search that suit nothing else

    def options_for(self, offer: Offer) -> dict[str, str]:
        drug = offer.topic.domain == "drug"
        return {option: label for option, label in self.options.items() if drug or option not in self.for_drugs}


@dataclass(frozen=True)
class Part:
    key: str
    title: str
    words: str
    items: tuple["Control | Part", ...]

    def controls(self) -> Iterator[Control]:
        for item in self.items:
            yield from item.controls() if isinstance(item, Part) else (item,)


@dataclass(frozen=True)
class Place:
    """Where a node is. What several groups share has a path in each, and is changed in all."""

    whole: Definition
    paths: tuple[Path, ...] = ((),)

    @property
    def node(self) -> Any:
        return reduce(_step, self.paths[0], self.whole)

    @property
    def key(self) -> str:
        return "-".join(map(str, ("all",) * (len(self.paths) > 1) + self.paths[0]))

    def at(self, *steps: str | int) -> "Place":
        return Place(self.whole, tuple((*path, *steps) for path in self.paths))

    def each(self, name: str) -> Iterator["Place"]:
        return (self.at(name, number) for number in range(len(getattr(self.node, name))))

    def changed(self, change: Callable[[Any], Any]) -> Definition:
        """An item of a list that is changed to None is removed."""
        return reduce(lambda whole, path: _changed(whole, path, change), self.paths, self.whole)

    def control(
        self, name: str, label: str, kind: Kind, value: Any, change: Callable[[Any, Any], Any], **rest: Any
    ) -> Control:
        """`change` takes the node and the control's new value."""
        return Control(
            f"{self.key}-{name}", label, kind, value, lambda new: self.changed(lambda old: change(old, new)), **rest
        )

    def field(self, name: str, label: str, kind: Kind = "number", blank: Any = None, **rest: Any) -> Control:
        def change(old: Any, new: Any) -> Any:
            return _changed(old, (name,), lambda _: blank if new is None else new)

        return self.control(name, label, kind, getattr(self.node, name), change, **rest)

    def one_of(self, name: str, label: str, options: Mapping[Any, str], **rest: Any) -> Control:
        """A choice for a field. A value that is not among the options stays on offer."""
        values = [*options, *({getattr(self.node, name)} - set(options))]
        keys = {repr(value): value for value in values}
        labels = {key: options.get(value, "As written") for key, value in keys.items()}
        now = next(key for key, value in keys.items() if value == getattr(self.node, name))
        return self.control(
            name, label, "choice", now, lambda old, new: replace(old, **{name: keys[new]}), options=labels, **rest
        )

    def ends(
        self, low: str, high: str, *, dates: bool = False, optional: bool = False, **rest: Any
    ) -> Iterator[Control]:
        """The two ends of a range or a period. With both blank, there is no period and no `optional` range."""
        kind, names = (Period, ("start", "end")) if dates else (Range, ("low", "high"))
        for name, label in zip(names, (low, high), strict=True):

            def change(old: Any, new: Any, name: str = name) -> Any:
                ends: Any = {end: getattr(old, end, None) for end in names} | {name: new}
                return None if (dates or optional) and set(ends.values()) <= {None, ""} else kind(**ends)

            value = getattr(self.node, name, None)
            yield self.control(name, label, "date" if dates else "number", value, change, **rest)

    def remover(self, label: str = "Remove") -> Control:
        return self.control("remove", label, "remove", None, lambda *_: None)

    def json(self) -> Control:
        def read(old: Any, text: str) -> Any:
            return (
                load(text, Definition, "The JSON")
                if old is self.whole
                else load(text, _shape(old.__class__), "The JSON").root
            )

        return self.control("json", "As JSON", "json", self.node, read, folded=True)

    def part(self, title: str, words: str, items: Iterable[Control | Part]) -> Part:
        return Part(self.key, title, words[:1].upper() + words[1:], tuple(items))


def folded(controls: Iterable[Control]) -> Iterator[Control]:
    return (replace(control, folded=True) for control in controls)


def as_json(node: Any) -> str:
    whole = node if isinstance(node, Definition) else _shape(node.__class__).model_construct(node)
    return whole.model_dump_json(indent=1)


def said(**parts: Any) -> str:
    """The description's own lines for these parts alone, without the label of the first."""
    lines = protocol_lines(Definition.model_construct(**parts))
    text = "\n".join(lines if "measure" in parts else lines[:-1])
    return text if text.startswith("Date ") else text.partition(": ")[2]


@cache
def _shape(kind: Any) -> Any:
    return RootModel[kind]


def _step(node: Any, step: str | int) -> Any:
    return node[step] if isinstance(step, int) else getattr(node, step)


def _changed(node: Any, path: Path, change: Callable[[Any], Any]) -> Any:
    if not path:
        return change(node)
    step = path[0]
    new = _changed(_step(node, step), path[1:], change)
    if isinstance(step, int):
        return (*node[:step], *([] if new is None else [new]), *node[step + 1 :])
    return node.model_copy(update={step: new}) if isinstance(node, Definition) else replace(node, **{step: new})
