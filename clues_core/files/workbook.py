"""The rows of each visible sheet of an xlsx file."""

import io
import warnings
import zipfile
from itertools import islice
from typing import Any

from clues_core.errors import Refused
from clues_core.files.tables import Row
from clues_core.files.text import MAX_BYTES

NO_VALUE = "\0"  # stands for a formula that was never calculated, or that gave an error
_MOST_UNPACKED = 200_000_000  # bytes
_MOST_ROWS = 1_048_576  # Excel's own limit
_MOST_COLUMNS = 200


def is_workbook(content: bytes) -> bool:
    return content.startswith(b"PK\x03\x04") and len(content) <= MAX_BYTES


def sheets(content: bytes, name: str) -> dict[str, list[Row]]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MOST_UNPACKED:
                raise Refused(f"{name} unpacks to over {_MOST_UNPACKED // 1_000_000} MB. Save the questions alone.")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            return _read(content)
    except Refused:
        raise
    except Exception:  # openpyxl raises whatever the damaged part happens to cause
        raise Refused(f"{name} is damaged, or is not an Excel workbook. Save it as .xlsx or CSV.") from None


def _read(content: bytes) -> dict[str, list[Row]]:
    from openpyxl import load_workbook  # slow to import

    found: dict[str, list[Row]] = {}
    books = (load_workbook(io.BytesIO(content), read_only=True, data_only=only).worksheets for only in (True, False))
    for values, formulas in zip(*books, strict=True):
        if values.sheet_state == "visible":
            values.reset_dimensions()  # some programs write a wrong size, which would cut the list short
            formulas.reset_dimensions()
            for number, (cells, written) in enumerate(islice(zip(values, formulas, strict=True), _MOST_ROWS), start=1):
                texts = list(map(_text, cells[:_MOST_COLUMNS], written))
                if any(text.strip() for text in texts):
                    found.setdefault(values.title, []).append(Row(number, texts))
    return found


def _text(cell: Any, written: Any) -> str:
    if cell.data_type == "e" or (cell.value is None and written.value and cell.data_type != "str"):
        return NO_VALUE
    return "" if cell.value is None else str(cell.value).replace("_x000D_", " ")
