"""Reads a text file as blocks of whole lines in UTF-8, whatever it was saved as."""

import codecs
import gzip
import json
from collections.abc import Iterator
from typing import IO

import pyarrow as pa

from clues_core.errors import Refused
from clues_core.files.text import as_text
from clues_core.omop.importing.notes import Notes

BLOCK_BYTES = 24_000_000


def text_blocks(raw: IO[bytes], name: str, notes: Notes) -> Iterator[bytes]:
    packed = raw.read(2) == b"\x1f\x8b"
    raw.seek(0)
    rest, line = b"", 1
    for chunk in _chunks(gzip.GzipFile(fileobj=raw) if packed else raw, name):
        data = rest + chunk
        # A last CR may be the first half of a line end.
        end = (data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1) if chunk else len(data)
        if len(data) - end > 4 * BLOCK_BYTES:
            raise Refused(f"{name}, line {line}: the line does not end. Check that this is a text file.")
        block, rest = data[:end], data[end:]
        if block:
            yield _as_utf8(block, name, line, notes)
            line += count_lines(block)


def count_lines(block: bytes) -> int:
    """The line ends in it."""
    return block.count(b"\n") or block.count(b"\r")


def _chunks(stream: IO[bytes] | gzip.GzipFile, name: str) -> Iterator[bytes]:
    """Ends with an empty one."""
    chunk = stream.read(BLOCK_BYTES)
    encoding = json.detect_encoding(chunk).removesuffix("-sig")
    decoder = None if encoding == "utf-8" else codecs.getincrementaldecoder(encoding)()
    chunk = chunk.removeprefix(codecs.BOM_UTF8)
    while True:
        try:
            yield decoder.decode(chunk, final=not chunk).encode() if decoder else chunk
        except UnicodeDecodeError:
            raise Refused(f"{name} starts as {encoding.upper()} but is cut or damaged. Export it again.") from None
        if not chunk:
            return
        chunk = stream.read(BLOCK_BYTES)


def _as_utf8(block: bytes, name: str, line: int, notes: Notes) -> bytes:
    if (nul := block.find(b"\0")) >= 0:
        raise Refused(f"{name}, line {line + count_lines(block[:nul])}: this is not text. Save it as CSV in UTF-8.")
    try:
        pa.array([block], pa.large_binary()).cast(pa.large_string())
    except pa.ArrowInvalid:
        # A file that was appended to can hold both encodings.
        lines = block.splitlines(keepends=True)
        odd = {at: text for at, text in enumerate(lines) if text.decode(errors="ignore").encode() != text}
        try:
            mended = as_text(b"".join(odd.values()), name).encode().splitlines(keepends=True)
        except Refused:  # one by one is slower, and names the line
            mended = [as_text(text, f"{name}, line {line + at}").encode() for at, text in odd.items()]
        for at, text in zip(odd, mended, strict=True):
            lines[at] = text
        first = line + min(odd)
        notes.add("encoding", name, f"Lines that are not UTF-8 were read as Windows-1252, first line {first}.")
        return b"".join(lines)
    return block
