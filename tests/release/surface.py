"""Describes what a program can call: the Python API, the commands and the settings."""

import builtins
import dataclasses
import inspect
import sys
import typing
from collections import ChainMap, defaultdict
from enum import Enum
from functools import cached_property, lru_cache
from importlib import import_module

from pydantic import BaseModel
from typer.main import get_command

import clues_core
from clues_core import Settings, Workbench, records
from clues_core.cli.main import app

DOCUMENTED = ("clues_core.llm.local.fetch", "clues_core.llm.local.serve", "clues_core.omop.importing.import_export")
REQUIRED = "(required)"


def imported(path):
    module, _, name = path.rpartition(".")
    return getattr(import_module(module), name)


def whole():
    with Workbench() as workbench:
        return {"python": python_api(workbench), "commands": commands(), "settings": settings()}


def python_api(workbench):
    """Calls by their path from the package, and the classes that they take or give by name."""
    calls, attributes = {}, []

    def enter(path, part):
        for name in public(part):
            value = getattr(part, name)
            attributes.append(f"{path}.{name}")
            if callable(value):
                calls[f"{path}.{name}"] = value
            elif ours(type(value)) and not isinstance(value, BaseModel):
                enter(f"{path}.{name}", value)

    enter("Workbench", workbench)
    roots = {path: imported(path) for path in (*(f"clues_core.{name}" for name in clues_core.__all__), *DOCUMENTED)}
    calls |= {path: root for path, root in roots.items() if inspect.isfunction(root)}
    taken = reached(hint for call in calls.values() for name, hint in hints(call).items() if name != "return")
    given = reached([*(hints(call).get("return") for call in calls.values()), *roots.values(), *taken])
    classes = [cls for cls in given if cls not in (Workbench, Settings)]
    calls |= {"Workbench": Workbench} | {cls.__name__: cls for cls in taken if cls is not Settings}
    calls |= {f"{c.__name__}.{name}": m for c in classes for name, m in members(c).items() if inspect.isfunction(m)}
    held = defaultdict(set)
    for cls in classes:
        held[cls.__name__] |= {*fields(cls), *members(cls)}
    homes = ["clues_core.records" if getattr(records, c.__name__, None) is c else c.__module__ for c in taken]
    return {
        "imports": sorted({*roots, *(f"{home}.{cls.__name__}" for home, cls in zip(homes, taken, strict=True))}),
        "attributes": attributes,
        "calls": {path: parameters(call) for path, call in sorted(calls.items())},
        "classes": {name: sorted(names) for name, names in sorted(held.items())},
        "errors": {
            path: [base.__name__ for base in root.__mro__]
            for path, root in roots.items()
            if inspect.isclass(root) and issubclass(root, Exception)
        },
    }


def parameters(call):
    found = inspect.signature(call).parameters.values()
    return {p.name: [p.kind.name, default_of(p)] for p in found}


def default_of(parameter):
    if parameter.default is parameter.empty:
        return REQUIRED
    return "(a function)" if callable(parameter.default) else repr(parameter.default)


def public(thing):
    return [name for name in dir(thing) if not name.startswith("_")]


def ours(cls):
    return inspect.isclass(cls) and cls.__module__.startswith("clues_core")


def members(cls):
    own = ChainMap(*(vars(base) for base in cls.__mro__ if ours(base)))
    kinds = (property, cached_property, classmethod, staticmethod)
    return {n: m for n, m in own.items() if not n.startswith("_") and (isinstance(m, kinds) or inspect.isfunction(m))}


def fields(cls):
    if issubclass(cls, BaseModel):
        return {name: field.annotation for name, field in cls.model_fields.items()}
    if dataclasses.is_dataclass(cls) or issubclass(cls, tuple):
        return {name: hint for name, hint in hints(cls).items() if not name.startswith("_")}
    assigned = getattr(getattr(cls.__init__, "__code__", None), "co_names", ())
    source = inspect.getsource(cls)
    return {name: None for name in assigned if not name.startswith("_") and f"self.{name}" in source}


def hints(thing):
    """A name that is imported only for type checking is looked for in the whole package."""
    thing = inspect.unwrap(thing)
    own, package = vars(sys.modules[thing.__module__]), _names_in_package(len(sys.modules))
    return typing.get_type_hints(thing, localns=ChainMap(own, vars(builtins), package, defaultdict(lambda: typing.Any)))


@lru_cache(maxsize=1)
def _names_in_package(_modules_loaded):
    modules = [module for name, module in sorted(sys.modules.items(), reverse=True) if name.startswith("clues_core")]
    return {name: value for module in modules for name, value in vars(module).items()}


def reached(annotations):
    """Our classes in the annotations, and in those of their fields and members."""
    found, waiting = [], list(annotations)
    while waiting:
        hint = waiting.pop()
        waiting += hint if isinstance(hint, list) else typing.get_args(hint)
        cls = typing.get_origin(hint) or hint
        if ours(cls) and cls not in (*found, Workbench):
            found.append(cls)
            waiting += fields(cls).values()
            getters = [getattr(m, "fget", None) or getattr(m, "func", m) for m in members(cls).values()]
            waiting += [hints(getter).get("return") for getter in getters if inspect.isfunction(getter)]
    return found


def commands(command=None, path="clues"):
    """Arguments by their position and options by each spelling."""
    command = command or get_command(app)
    found = {}
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    for p in command.params:
        for name in [f"argument {arguments.index(p) + 1}"] if p in arguments else [*p.opts, *p.secondary_opts]:
            default = p.default.value if isinstance(p.default, Enum) else p.default
            found[name] = {
                "default": REQUIRED if p.required else repr(default),
                "takes": "nothing" if getattr(p, "is_flag", False) else "many" if p.multiple else "one",
                "choices": choices(p.type_descriptor.annotation),
            }
    below = [commands(sub, f"{path} {name}") for name, sub in getattr(command, "commands", {}).items()]
    return dict(ChainMap(*below, {path: found}))


def choices(annotation):
    if typing.get_origin(annotation) is typing.Literal:
        return list(typing.get_args(annotation))
    if inspect.isclass(annotation) and issubclass(annotation, Enum):
        return [member.value for member in annotation]
    return [choice for inner in typing.get_args(annotation) for choice in choices(inner)]


def settings():
    """The home folder is left out, since its default differs between machines."""
    return Settings().model_dump(mode="json", exclude={"home"})
