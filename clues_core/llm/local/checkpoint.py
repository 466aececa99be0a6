"""Reads a model's folder, and refuses what the converter would get wrong without anyone noticing."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, PositiveInt, ValidationError

from clues_core.errors import Refused

INDEX = "model.safetensors.index.json"
USE_GGUF = "Download a GGUF build of the model and name that file instead."

# llama.cpp splits text by a named rule, not by the one in the file. Under the wrong name it still runs, but worse.
_SPLITTERS = {("Digits", "ByteLevel"): "smollm", ("ByteLevel",): "gpt-2"}
_LLAMA_3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# A model that thinks aloud takes minutes for each reply on a CPU.
_NO_THINKING = "{%- set enable_thinking = false -%}\n"


class Config(BaseModel):
    model_type: str
    vocab_size: PositiveInt
    hidden_size: PositiveInt
    intermediate_size: PositiveInt
    num_hidden_layers: PositiveInt
    num_attention_heads: PositiveInt
    num_key_value_heads: PositiveInt | None = None
    max_position_embeddings: PositiveInt
    rms_norm_eps: float
    rope_theta: float = 10_000

    @property
    def key_heads(self) -> int:
        return self.num_key_value_heads or self.num_attention_heads


@dataclass(frozen=True)
class Tokenizer:
    ids: dict[str, int]
    special: frozenset[str]
    added: frozenset[str]
    merges: list[str]
    splitter: str
    template: str
    bos: int | None
    eos: int


def read_config(folder: Path, name: str) -> Config:
    given = _json(folder / "config.json")
    if given.get("model_type") not in ("llama", "smollm3"):
        kind = str(given.get("model_type", "unknown"))[:40]
        raise Refused(
            f"{name} has the architecture {kind!r}, and only 'llama' and 'smollm3' can be converted. {USE_GGUF}"
        )
    rope = given.get("rope_parameters") or {}  # where newer files keep rope_theta
    try:
        config = Config.model_validate(given | rope)
    except (ValidationError, TypeError):
        raise Refused(f"The config.json of {name} lacks the model's sizes. Download it again.") from None
    head = config.hidden_size // config.num_attention_heads
    unusual = {
        "scaled rotary positions": given.get("rope_scaling") or rope.get("rope_type", "default") != "default",
        "biases": given.get("attention_bias") or given.get("mlp_bias"),
        "quantised weights": given.get("quantization_config"),
        "another activation than SiLU": given.get("hidden_act", "silu") != "silu",
        "its own head size": given.get("head_dim") not in (None, head),
        "a sliding window": given.get("use_sliding_window"),
        # llama.cpp takes it for granted that SmolLM3 leaves them out of every fourth layer.
        "its own layers without positions": given.get("no_rope_layer_interval", 4) != 4,
    }
    if found := [what for what, present in unusual.items() if present]:
        raise Refused(f"{name} is a Llama model with {' and '.join(found)}, which cannot be converted. {USE_GGUF}")
    return config


def read_tokenizer(folder: Path, name: str) -> Tokenizer:
    given, settings = _json(folder / "tokenizer.json"), _json(folder / "tokenizer_config.json")
    beside = folder / "chat_template.jinja"
    template = beside.read_text(encoding="utf-8") if beside.exists() else settings.get("chat_template")
    if not isinstance(template, str):
        raise Refused(f"{name} has no chat template, so it cannot follow instructions. Choose its Instruct variant.")
    try:
        model, first, added = given["model"], given["pre_tokenizer"], given["added_tokens"]
        ids = model["vocab"] | {token["content"]: token["id"] for token in added}
        bos, eos = (settings[key] for key in ("bos_token", "eos_token"))
        return Tokenizer(
            ids=ids,
            special=frozenset(token["content"] for token in added if token["special"]),
            added=frozenset(token["content"] for token in added),
            merges=[merge if isinstance(merge, str) else " ".join(merge) for merge in model["merges"]],
            splitter=_splitter(first.get("pretokenizers", [first])),
            template=_NO_THINKING * ("enable_thinking" in template) + template,
            bos=None if bos is None else ids[bos if isinstance(bos, str) else bos["content"]],
            eos=ids[eos if isinstance(eos, str) else eos["content"]],
        )
    except (KeyError, TypeError, AttributeError):
        raise Refused(
            f"The tokenizer of {name} is not byte-level BPE of the GPT-2, SmolLM or Llama 3 kind. {USE_GGUF}"
        ) from None


def _splitter(steps: list[dict[str, Any]]) -> str:
    kinds = tuple(step["type"] for step in steps)
    if kinds == ("Split", "ByteLevel") and steps[0]["pattern"] == {"Regex": _LLAMA_3}:
        return "smaug-bpe"  # Llama 3's rule, without its opening token
    return _SPLITTERS[kinds]


def weight_files(folder: Path) -> list[str]:
    if not (folder / INDEX).exists():
        return ["model.safetensors"]
    return sorted({Path(file).name for file in _json(folder / INDEX).get("weight_map", {}).values()})


def _json(path: Path) -> dict[str, Any]:
    try:
        found = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        found = None
    if not isinstance(found, dict):
        raise Refused(f"{path} is missing or is not a JSON object. Download the model again.")
    return found
