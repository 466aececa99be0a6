"""Writes a file for a user, never over another and never in part."""

from pathlib import Path

from clues_core.errors import Refused


def write_new(to: Path, content: bytes) -> None:
    try:
        file = to.open("xb")
    except FileExistsError:
        raise Refused(f"{to} already exists. Choose another name.") from None
    except OSError as error:
        raise Refused(f"Cannot write {to} ({error.strerror}). Choose another place.") from None
    try:
        with file:
            file.write(content)
    except OSError as error:
        to.unlink(missing_ok=True)
        raise Refused(f"Cannot write {to} ({error.strerror}). Choose another place.") from None
