"""The one reader of users' text, however their editor saved it."""

import codecs
from pathlib import Path

from clues_core.errors import Refused

MAX_BYTES = 30_000_000

# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    ((codecs.BOM_UTF8,), "utf-8"),
)


def read_text(path: Path) -> str:
    return decode(read_bytes(path), str(path))


def read_bytes(path: Path) -> bytes:
    """At most one byte over the limit, which `decode` then refuses."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Refused(f"Cannot read {path} ({error.strerror}). Check the name of the file.") from None


def decode(content: bytes | str, name: str) -> str:
    """Text with no byte order mark, and with plain line ends."""
    if len(content) > MAX_BYTES:
        raise Refused(f"{name} is over the limit of {MAX_BYTES // 1_000_000} MB. Split it.")
    text = content if isinstance(content, str) else _decode_bytes(content, name)
    if "\0" in text:
        raise Refused(f"{name} is not a text file. Save it as plain text in UTF-8.")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def marked_encoding(start: bytes) -> str | None:
    """The encoding that a file's first bytes give away."""
    if start[:2].count(0) == 1:
        return "utf-16-be" if start[0] == 0 else "utf-16-le"
    return next((encoding for marks, encoding in _MARKS if start.startswith(marks)), None)


def _decode_bytes(content: bytes, name: str) -> str:
    marked = marked_encoding(content)
    for encoding in [marked] if marked else ["utf-8", "cp1252"]:
        try:
            return content.decode(encoding)
        except UnicodeDecodeError:
            continue
    raise Refused(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
