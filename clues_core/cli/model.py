"""`clues model`: a small model on this machine."""

import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from clues_core.cli import output
from clues_core.cli.options import Json

if TYPE_CHECKING:
    from clues_core.llm.local import ModelFile

app = typer.Typer(rich_markup_mode=None, no_args_is_help=True, help="Run a small model on this machine.")

_DEFAULT = "HuggingFaceTB/SmolLM3-3B"
Model = Annotated[str, Argument(help="A GGUF file, a folder of safetensors, or a model's name on huggingface.co.")]


@app.command()
def serve(
    model: Model = _DEFAULT,
    port: Annotated[int, Option(min=0, max=65535, help="The port, on 127.0.0.1. 0 takes a free one.")] = 8080,
    context: Annotated[int, Option(min=256, max=1 << 20, help="The most tokens of a prompt and its reply.")] = 8192,
    threads: Annotated[int | None, Option(min=1, max=256, help="CPU threads. One per core unless given.")] = None,
    as_json: Json = False,
) -> None:
    """Serve a model behind an OpenAI-compatible endpoint, until Ctrl+C."""
    from clues_core.llm import local

    local.check_port(port)  # before a long download, not after it
    file = _fetch(model)
    _say(f"Loading {file.name}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), local.serve(file, port=port, context=context, threads=threads) as server:
        lines = [
            f"Serving {server.model} on this machine only. Ctrl+C stops it. In another terminal, set:",
            *(f"  {name}={value}" for name, value in server.variables.items()),
        ]
        fields = {"model": server.model, "base_url": server.base_url, "variables": server.variables}
        output.either(as_json, fields, lines)
        sys.stdout.flush()  # a script waits for this
        server.wait()


@app.command()
def fetch(model: Model = _DEFAULT, as_json: Json = False) -> None:
    """Download and convert a model without serving it, and print the path of its GGUF file."""
    file = _fetch(model)
    output.either(as_json, {"model": file.name, "path": str(file.path)}, [str(file.path)])


@app.command()
def record(
    to: Annotated[Path, Option(help="The folder for the new recordings. None is overwritten.")],
    question: Annotated[
        list[str] | None,
        Option(help="One that the planner reads. May be repeated. Those of the examples unless given."),
    ] = None,
    model: Annotated[str, Option(help="As for serve.")] = _DEFAULT,
    interpretations: Annotated[int, Option(min=1, max=10, help="The most interpretations of a question.")] = 2,
    samples: Annotated[int, Option(min=1, max=30, help="Queries per interpretation.")] = 3,
    as_json: Json = False,
) -> None:
    """Have a local model write SQL for the demo database, and keep its replies for `clues replay`."""
    from clues_core.authors.replay.library import shipped, vacancies
    from clues_core.llm import local
    from clues_core.workbench.recorder import Recorder

    paths = vacancies(to, question or [recording.question for recording in shipped().values()])
    made = []
    with Recorder(interpretations, samples) as recorder:
        texts = {asked: recorder.interpret(asked) for asked in paths}  # a declined question costs no model time
        with local.serve(_fetch(model)) as server:
            for asked, path in paths.items():
                _say(f"Recording: {asked}")
                recording, regime = recorder.record(asked, texts[asked], server.model, server.base_url, output.progress)
                path.write_text(recording.to_text(), encoding="utf-8")
                made.append({"path": str(path), "question": asked, "regime": regime})
    output.either(as_json, {"recordings": made}, [f"{one['path']}: Regime {one['regime'] or 'none'}" for one in made])


def _fetch(model: str) -> "ModelFile":
    from clues_core.llm import local
    from clues_core.settings import Settings

    return local.fetch(model, Settings().home / "models", _say)


def _say(message: str) -> None:
    """Also into a log, since these steps take minutes."""
    output.error(message, ())
