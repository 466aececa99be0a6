"""The one reader of users' text, however their editor saved it."""

import json
import logging
import re
import unicodedata
from pathlib import Path

from clues_core.errors import Refused

MAX_BYTES = 30_000_000

_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff\u00ad"))

logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # what it warns of is refused here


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
    text = content if isinstance(content, str) else as_text(content, name)
    if "\0" in text:
        raise Refused(f"{name} is not a text file. Save it as plain text in UTF-8.")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def as_text(content: bytes, name: str) -> str:
    """The encodings are tried in order. Detectors that go by statistics misread short files without a word."""
    from bs4 import UnicodeDammit  # slow to import

    encodings = [json.detect_encoding(content), "windows-1252"]
    found = UnicodeDammit(content, user_encodings=encodings)
    meant = [found.detector.sniffed_encoding] if found.detector.sniffed_encoding else encodings
    if found.unicode_markup != "" and (found.original_encoding not in meant or found.contains_replacement_characters):
        raise Refused(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return found.unicode_markup or ""


def unfenced(text: str) -> str:
    """Without a code fence around it. Each line keeps its number."""
    return re.sub(r"\A(\s*)```\w*(\n.*\n)```\s*\Z", r"\1\2", text, flags=re.DOTALL)


def tidy(text: str) -> str:
    """Without what the eye does not see, so that one question is the same text however it was saved."""
    return " ".join(unicodedata.normalize("NFC", _COLOURS.sub("", text)).translate(_INVISIBLE).split())
