"""What a site can set, and the limits that it cannot."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from platformdirs import user_data_path
from pydantic import Field, RootModel, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from clues_core.errors import Refused
from clues_core.files.documents import load
from clues_core.files.text import read_bytes

MAX_QUESTION = 8_000  # characters
MAX_TEXT = 20_000  # characters of an interpretation or a note
MAX_NAME = 200
MAX_INTERPRETATIONS = 10
MAX_SAMPLES = 30  # per interpretation
DEMO_VERSION = 2  # the newest; it goes up whenever the same seed gives other data
RESULT_MB = 50
MEMORY_MB = 4_000
LIMITS = ("max_result_mb", "memory_mb")  # these take effect when the database is opened
DEMO_LABEL = "CLUES demo v{}"  # what each version calls its vocabulary
# What the Settings page may save. The key is not among them.
SAVABLE = ("base_url", "model", "judge_model", "interpretations", "samples", "temperature", "disambiguate", "examples",
           "judge", "answers", "second_opinion", "disambiguation_model", "model_writes", *LIMITS)  # fmt: skip
SOURCE = ("database", "cdm_schema", "vocabulary_schema")  # what the Data page saves, unless it may hold a password
_OPENAI_NAMES = {"base_url": "OPENAI_BASE_URL", "api_key": "OPENAI_API_KEY"}


class Settings(BaseSettings):
    """A field is as given, else from its variable, else as saved in the home folder, else the default."""

    model_config = SettingsConfigDict(env_prefix="CLUES_", env_ignore_empty=True, frozen=True)

    home: Path = Field(
        default_factory=lambda: user_data_path("clues-workbench", appauthor=False),
        description="The folder for the store, the demo and the term index; by default in the user's data folder",
    )
    database: str | None = Field(
        default=None,
        repr=False,
        description="A DuckDB file, a Parquet folder or a warehouse's URL, in place of the demo",
    )  # a URL may hold a password
    cdm_schema: str | None = Field(default=None, description="The patient tables' schema, or catalog.schema")
    vocabulary_schema: str | None = Field(default=None, description="The vocabulary's schema, if it has its own")
    demo: int | None = Field(default=None, ge=1, le=DEMO_VERSION, description="The version of the demo, 1 or 2")
    store: str | None = Field(default=None, repr=False, description="The URL of a shared PostgreSQL store")
    model: str | None = Field(default=None, description="The language model to use in place of the planner")
    min_cell: int = Field(default=5, ge=0, description="Smaller counts are masked; 0 shows everything")
    patient_rows: bool = Field(default=False, description="Show patients' own rows, and whole database errors")
    second_person: bool = Field(default=False, description="An approval takes two people")
    spot_checks: float = Field(default=0, ge=0, le=1, description="The share of unflagged runs drawn for review")
    material_change: float = Field(
        default=0.05, ge=0, allow_inf_nan=False, description="The relative change at which a design check speaks"
    )
    interpretations: int = Field(
        default=3, ge=1, le=MAX_INTERPRETATIONS, description="The most interpretations of a question"
    )
    samples: int = Field(default=3, ge=1, le=MAX_SAMPLES, description="The most queries for one interpretation")
    query_seconds: float = Field(default=120, gt=0, allow_inf_nan=False, description="The time limit of a query")
    max_rows: int = Field(default=10_000, ge=1, le=1_000_000, description="A longer result is cut, with a warning")
    max_result_mb: int = Field(default=RESULT_MB, ge=1, le=500, description="A larger result fails its query")
    memory_mb: int = Field(
        default=MEMORY_MB,
        ge=100,
        le=10_000_000,
        description="DuckDB's memory; it may spill four times as much into the home folder",
    )
    defaults: Annotated[dict[str, str], NoDecode] = Field(
        default_factory=dict, description="The team's choices, such as case_definition=two,elderly=75"
    )
    base_url: str | None = Field(default=None, repr=False, description="The model's endpoint, if not OpenAI's")
    api_key: SecretStr | None = Field(default=None, description="The endpoint's key")
    judge_model: str | None = Field(default=None, description="Another model to judge likeness")
    disambiguation_model: str | None = Field(default=None, description="Another model to propose interpretations")
    model_writes: Literal["sql", "definitions"] = Field(
        default="sql", description="With definitions, the planner writes all SQL"
    )
    temperature: float = Field(default=1, ge=0, le=2, description="The temperature at which queries are written")
    disambiguate: bool = Field(default=True, description="Have the model look for rival interpretations")
    examples: int = Field(default=2, ge=0, le=10, description="The number of example queries in a prompt")
    repairs: int = Field(default=2, ge=0, le=2, description="How often a failed query is sent back")
    judge: bool = Field(default=True, description="Have the model compare interpretations")
    answers: Literal["tables", "sentences", "judge"] = Field(
        default="tables", description="With sentences or judge, masked results go to the model"
    )
    second_opinion: bool = Field(default=True, description="Check the model's answers with the planner")
    concurrency: int = Field(default=16, ge=1, le=128, description="The most model requests at once")
    model_seconds: float = Field(default=120, gt=0, allow_inf_nan=False, description="How long to wait for a reply")
    model_retries: int = Field(default=4, ge=0, le=10, description="Retries after a 429, a 5xx or a lost connection")
    model_tokens: int = Field(default=2048, ge=16, le=200_000, description="The first length limit of a reply")
    vagueness_model: str = Field(
        default="HuggingFaceTB/SmolLM2-360M-Instruct", description="The local model that scores vagueness"
    )

    def __init__(self, **values: Any) -> None:
        own_key = values.get("api_key")
        values = {name: os.environ[v] for name, v in _OPENAI_NAMES.items() if os.environ.get(v)} | values
        saved: dict[str, Any] = {}
        try:
            super().__init__(**values)
            # A saved schema belongs to the saved database.
            given = self.model_fields_set | set(SOURCE if "database" in self.model_fields_set else ())
            if saved := {k: v for k, v in read_saved(self.home).items() if k not in given}:
                if saved.get("base_url"):
                    values["api_key"] = own_key  # the variable's key was not set for an endpoint typed into a page
                super().__init__(**saved, **values)
        except ValidationError as error:
            fault = error.errors()[0]
            name = variable_of(str(fault["loc"][0]))
            if saved:
                name = f"{fault['loc'][0]} in {saved_path(self.home)}"
            if fault["type"] == "extra_forbidden":
                raise Refused(f"{name} is not a setting. Use one of: {', '.join(Settings.model_fields)}.") from None
            raise Refused(f"{name} is not usable. {fault['msg']}. Correct it, or unset it for the default.") from None

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        try:
            return home.expanduser().absolute()
        except RuntimeError:
            raise ValueError("it starts with the folder of an unknown user") from None

    @field_validator("database", mode="before")
    @classmethod
    def _path_as_text(cls, database: object) -> object:
        return str(database) if isinstance(database, Path) else database

    @field_validator("defaults", mode="before")
    @classmethod
    def _pairs(cls, defaults: object) -> object:
        if not isinstance(defaults, str):
            return defaults
        return {key.strip(): value.strip() for key, _, value in (pair.partition("=") for pair in defaults.split(","))}

    @field_validator("model", "judge_model", "disambiguation_model")
    @classmethod
    def _model_name(cls, name: str | None) -> str | None:
        return checked_text(name or "", "model's name", MAX_NAME, required=False) or None


def variable_of(name: str) -> str:
    return _OPENAI_NAMES.get(name, f"CLUES_{name.upper()}")


def saved_path(home: Path) -> Path:
    return home / "settings.json"


def read_saved(home: Path) -> Mapping[str, Any]:
    if not (path := saved_path(home)).exists():
        return {}
    try:
        saved = load(read_bytes(path), RootModel[dict[str, Any]], str(path)).root
    except Refused:
        raise Refused(f"{path} cannot be read as a JSON object. Correct it, or delete it.") from None
    return {name: value for name, value in saved.items() if name in (*SAVABLE, *SOURCE, "demo")}


def checked_text(text: str, what: str, limit: int, *, required: bool = True) -> str:
    """A user's text without the space around it, if it is fit to store."""
    text = text.strip()
    if required and not text:
        raise Refused(f"The {what} is empty. Type it and try again.")
    if len(text) > limit:
        raise Refused(f"The {what} has {len(text):,} characters; the limit is {limit:,}. Shorten it.")
    if any(c == "\0" or "\ud800" <= c <= "\udfff" for c in text):
        raise Refused(f"The {what} holds characters that are not text. Type it again, or save it as UTF-8.")
    return text


def check_count(count: int, what: str, limit: int) -> None:
    if not 1 <= count <= limit:
        raise Refused(f"A run takes from 1 to {limit} {what}, not {count:,}. Stay within that limit.")
