"""`clues vagueness`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from clues_core.cli import output
from clues_core.cli.options import Json
from clues_core.errors import Refused

if TYPE_CHECKING:
    from clues_core.records.vagueness import Findings
    from clues_core.vagueness.report import Item


def vagueness(
    file: Annotated[Path | None, Argument(help="JSON Lines, CSV or xlsx with clear, vague, sql and spans.")] = None,
    run: Annotated[str | None, Option("--run", metavar="RUN", help="Score this run's question instead.")] = None,
    interpretation: Annotated[int | None, Option(help="Of the run, from 1. The first unless given.")] = None,
    saved: Annotated[str | None, Option(metavar="ID", help="Show saved scores, or examples. Calls no model.")] = None,
    record: Annotated[Path | None, Option(help="Score the example pairs again, into this recording.")] = None,
    local: Annotated[bool, Option("--local", help="Score with a small model on this machine.")] = False,
    least: Annotated[float | None, Option("--min", help="Keep only pairs with at least this ratio.")] = None,
    most: Annotated[float | None, Option("--max", help="Keep only pairs with at most this ratio.")] = None,
    to: Annotated[Path | None, Option(help="Write the kept pairs to this new .jsonl or .csv file.")] = None,
    tokens: Annotated[bool, Option("--tokens", help="Put each token's entropies into the JSON.")] = False,
    as_json: Json = False,
) -> None:
    """Score how much vaguer one wording is than another, by token entropy. Run it again to resume."""
    from clues_core.files.text import read_bytes
    from clues_core.vagueness import examples, report
    from clues_core.workbench import Workbench

    if sum(source is not None for source in (file, run, saved, record)) != 1:
        raise Refused("Give one source: a file, --run, --saved or --record. `--saved examples` needs no model.")
    if interpretation is not None and run is None:
        raise Refused("--interpretation chooses among those of a run. Give --run too.")
    report.check_range(least, most)
    if to and to.suffix.lower() not in (".jsonl", ".csv"):
        raise Refused(f"The name {to} gives no format. End it in .jsonl or .csv.")
    for target in filter(None, (to, record)):  # before the scoring, not after it
        if not target.parent.is_dir() or (target is to and target.exists()):
            raise Refused(f"{target} exists already, or its folder does not. Choose another name.")
    with Workbench() as workbench:
        scoring = workbench.vagueness
        if saved is not None:
            found = scoring.findings(saved)
        else:
            if run is not None:
                id = scoring.add_run(run, 0 if interpretation is None else interpretation - 1, local=local)
            else:
                content, name = (read_bytes(file), file.name) if file else (examples.pairs_file(), "Example pairs")
                id = scoring.add_file(content, name=name, local=local)
            found = scoring.run(id, progress=_Log())
    items = report.within(found, least, most)
    if record:
        _write(record, examples.as_recording(found.traces), found)
    if to:
        _write(to, report.exported(items, table=to.suffix.lower() == ".csv"), found)
    output.either(as_json, report.to_json(found, items, tokens=tokens), _lines(found, items))


class _Log:
    """Says each step once, also into a log, since a file can take hours."""

    last = ""

    def __call__(self, done: int, total: int, message: str) -> None:
        if message != self.last:
            output.error(message, ())
        self.last = message


def _write(path: Path, content: bytes, found: "Findings") -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise Refused(f"Cannot write {path} ({error.strerror}). The scores are in --saved {found.study.id}.") from None


def _lines(found: "Findings", items: Sequence["Item"]) -> Iterator[str]:
    from clues_core.sql.parsing import excerpt
    from clues_core.vagueness.examples import faint_signal
    from clues_core.vagueness.report import figure, models_of, spread_text
    from clues_core.vagueness.scores import METHOD

    for number, trace, score in items:
        ratios = f"ratio {figure(score.ratio)}, unmasked {figure(score.unmasked_ratio)}"
        yield f"{number}. {ratios}: {trace.pair.label or trace.pair.vague}"
        for span in score.spans:
            sums = f"{span.clear:.2f} to {span.vague:.2f} nats"
            yield f"   {excerpt(span.text)}: {sums}, share {figure(span.share, '.0%')}"
        yield from (f"   {line}" for line in filter(None, (trace.error, *score.warnings, *trace.pair.notes)))
        if found.study.total == 1 and (caution := faint_signal(trace, score)):
            yield f"   {caution}"
    yield ""
    if len(items) < len(found.traces):
        yield f"{len(items):,} of {len(found.traces):,} pairs are within the range."
    if found.spread and found.spread.pairs > 1:
        yield spread_text(found.spread)
    yield f"Scored by {', '.join(models_of(found.traces)) or found.study.scorer}. {METHOD}"
    yield from found.notes
    yield f"`clues vagueness --saved {found.study.id}` shows or exports these scores again."
