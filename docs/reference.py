"""Writes the generated part of reference.md from the code: `python -m docs.reference`."""

import ast
import textwrap
from collections.abc import Iterable, Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic.fields import FieldInfo
from typer.main import get_command

import clues_core
from clues_core import Workbench, settings
from clues_core.cli.main import app
from clues_core.files.questions.reading import MAX_QUESTIONS
from clues_core.files.text import MAX_BYTES
from clues_core.records.definition.whole import MAX_NODES
from clues_core.sql.parsing import MAX_CHARACTERS, MAX_NESTING, MAX_SELECTS
from clues_core.ui.access import Access
from clues_core.uncertainty import validation

PAGE = Path(__file__).with_suffix(".md")
MARK = "<!-- `python -m docs.reference` writes the rest. -->\n"
# Public, though not in `clues_core.__all__`.
FUNCTIONS = ("clues_core.llm.local.fetch", "clues_core.llm.local.serve", "clues_core.omop.importing.import_export")


def page() -> str:
    written, _ = PAGE.read_text(encoding="utf-8").split(MARK)
    sections = {
        "Commands": [
            "Each explains its options and their values under `--help`, and all but the first take `--json`.",
            "\n".join(_commands(get_command(app), "clues")),
        ],
        "Settings": [
            "Set these in the environment, which overrides the Settings page. In Python, write "
            "`Workbench(min_cell=10)`. Defaults follow the equals sign.",
            "\n".join(
                _setting(name, field) for name, field in (settings.Settings.model_fields | Access.model_fields).items()
            ),
        ],
        "Limits": [
            f"A question may have {settings.MAX_QUESTION:,} characters, a note {settings.MAX_TEXT:,} and a query "
            f"{MAX_CHARACTERS:,}, with {MAX_SELECTS} SELECTs and {MAX_NESTING} levels of brackets. "
            f"A run takes {settings.MAX_INTERPRETATIONS} interpretations of {settings.MAX_SAMPLES} "
            f"queries, a definition {MAX_NODES:,} nodes, a batch {MAX_QUESTIONS:,} questions, and an input file "
            f"{MAX_BYTES // 10**6} MB. `clues score` takes {validation.MAX_INTERPRETATIONS} interpretations and "
            f"{validation.MAX_ANSWERS:,} answers. Anything larger is refused with its limit."
        ],
        "Python": [
            f"`clues_core` exports {_listed(clues_core.__all__)}. Also public are {_listed(FUNCTIONS)}. "
            "Every error is a `CluesError`, and `Declined`, `NotFound` and `Conflict` are kinds of `Refused`. "
            "Use `help()` for the arguments of these methods:",
            "\n".join(_python()),
        ],
        "Warning codes": [f"{_listed(sorted(warning_codes()))}."],
    }
    blocks = [block for title, texts in sections.items() for block in (f"## {title}", *texts)]
    return f"{written}{MARK}\n" + "\n\n".join(map(_wrapped, blocks)) + "\n"


def _wrapped(block: str) -> str:
    return "\n".join(
        textwrap.fill(line, 120, subsequent_indent="  " * line.startswith("- "), break_on_hyphens=False)
        for line in block.splitlines()
    )


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _commands(command: Any, path: str) -> Iterator[str]:
    below = getattr(command, "commands", {})
    if not below or command.invoke_without_command:
        usage = " ".join([path, *(_parameter(one) for one in command.params if one.opts != ["--json"])])
        sentences = command.help.split(". ")
        yield f"- `{usage}`: {sentences[-1 if below else 0].rstrip('.')}."
    for name in sorted(below):
        if not below[name].hidden:
            yield from _commands(below[name], f"{path} {name}")


def _parameter(one: Any) -> str:
    name = (
        (one.metavar or one.name.upper()) if one.param_type_name == "argument" else (one.secondary_opts or one.opts)[0]
    )
    return name if one.required else f"[{name}]"


def _setting(name: str, field: FieldInfo) -> str:
    if not field.description:
        raise ValueError(f"The setting {name} needs a description.")
    default = "" if field.default_factory or field.default in (None, "") else field.default
    shown = str(default).lower() if isinstance(default, bool) else str(default)
    return f"- `{settings.variable_of(name)}{'=' * bool(shown)}{shown}`: {field.description}."


def _python() -> Iterator[str]:
    with TemporaryDirectory() as home, Workbench(home=home, store=None) as workbench:
        parts = {name: getattr(workbench, name) for name in dir(workbench) if not name.startswith("_")}
        parts = {
            f"workbench.{name}": part
            for name, part in parts.items()
            if type(part).__module__.startswith("clues_core.workbench.")
        }
        for path, part in {"workbench": workbench, **parts}.items():
            members = (name for name in dir(type(part)) if not name.startswith("_"))
            methods = [n for n in members if not isinstance(getattr(type(part), n), property | cached_property)]
            yield f"- **{path}:** {_listed(methods)}"


def warning_codes() -> set[str]:
    """Every `code` that the package gives to a Notice. A part that varies is written as *."""
    codes = set()
    root = Path(clues_core.__file__).parent
    for file in root.rglob("*.py"):
        if "Notice(" in (source := file.read_text(encoding="utf-8")):
            tree = ast.parse(source)
            module = ".".join(file.relative_to(root.parent).with_suffix("").parts)
            for call in ast.walk(tree):
                if isinstance(call, ast.Call) and ast.unparse(call.func) == "Notice":
                    (code,) = (keyword.value for keyword in call.keywords if keyword.arg == "code")
                    codes |= _texts(code, tree, module)
    return codes


def _texts(value: ast.expr, tree: ast.Module, module: str) -> set[str]:
    match value:
        case ast.Constant(str(text)):
            return {text}
        case ast.JoinedStr(parts):
            return {"".join(str(part.value) if isinstance(part, ast.Constant) else "*" for part in parts)}
        case ast.IfExp(_, one, other):
            return _texts(one, tree, module) | _texts(other, tree, module)
        case ast.Name(name) if name.isupper():
            return {getattr(import_module(module), name)}
        case ast.Name(name):
            (given,) = (
                n.value for n in ast.walk(tree) if isinstance(n, ast.Assign) and ast.unparse(n.targets[0]) == name
            )
            return _texts(given, tree, module)
    raise ValueError(f"{module} has a warning whose code cannot be read: {ast.unparse(value)}")


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
