"""Options that several commands share."""

from typing import Annotated

from typer import Option

TableOne = Annotated[bool, Option("--table1", help="Describe the patients of each interpretation.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
