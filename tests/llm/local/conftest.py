import json
import os
from pathlib import Path

import numpy as np
import pytest

from clues_core.llm import local
from clues_core.llm.local import extra

_REAL_MODEL = os.environ.get("CLUES_TEST_MODEL")
_WIDTH, _HEADS, _KEY_HEADS, _INNER = 64, 4, 2, 96
_TOKENS = ["<s>", "</s>", *"abcdefghijklmnopqrstuvwxyz", "Ġ", "Ċ", "ab", "cd"]


@pytest.fixture(scope="session")
def local_extra():
    if extra.missing():
        (pytest.fail if _REAL_MODEL else pytest.skip)("the local extra is not installed; run `make local`")


@pytest.fixture(scope="module")
def real_server(local_extra):
    if not _REAL_MODEL:
        pytest.skip("CLUES_TEST_MODEL does not name a GGUF file; see docs/models.md")
    with local.serve(local.fetch(_REAL_MODEL, Path()), threads=1) as server:
        yield server


@pytest.fixture
def weights():
    """A one-layer Llama with random weights, each of which bfloat16 holds exactly."""
    keys = _WIDTH // _HEADS * _KEY_HEADS
    layer = {
        "input_layernorm": (_WIDTH,),
        "post_attention_layernorm": (_WIDTH,),
        "self_attn.q_proj": (_WIDTH, _WIDTH),
        "self_attn.k_proj": (keys, _WIDTH),
        "self_attn.v_proj": (keys, _WIDTH),
        "self_attn.o_proj": (_WIDTH, _WIDTH),
        "mlp.gate_proj": (_INNER, _WIDTH),
        "mlp.up_proj": (_INNER, _WIDTH),
        "mlp.down_proj": (_WIDTH, _INNER),
    }
    shapes = {"embed_tokens": (len(_TOKENS), _WIDTH), "norm": (_WIDTH,)}
    shapes |= {f"layers.0.{name}": shape for name, shape in layer.items()}
    random = np.random.default_rng(7)
    return {name: (len(shape) == 1) + random.integers(-32, 33, shape) / 128 for name, shape in shapes.items()}


@pytest.fixture
def tiny(local_extra, weights, tmp_path):
    """That model's folder, as a hub holds it."""
    folder = tmp_path / "tiny"
    folder.mkdir()
    header, body = {}, b""
    for name, values in weights.items():
        data = (values.astype("<f4").view("<u4") >> 16).astype("<u2").tobytes()
        span = [len(body), len(body) + len(data)]
        header[f"model.{name}.weight"] = {"dtype": "BF16", "shape": values.shape, "data_offsets": span}
        body += data
    index = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(len(index).to_bytes(8, "little") + index + body)
    documents = {
        "config": {
            "model_type": "llama",
            "vocab_size": len(_TOKENS),
            "hidden_size": _WIDTH,
            "intermediate_size": _INNER,
            "num_hidden_layers": 1,
            "num_attention_heads": _HEADS,
            "num_key_value_heads": _KEY_HEADS,
            "max_position_embeddings": 256,
            "rms_norm_eps": 1e-5,
            "rope_theta": 500,
        },
        "tokenizer": {
            "model": {"vocab": {token: n for n, token in enumerate(_TOKENS)}, "merges": ["a b", ["c", "d"]]},
            "pre_tokenizer": {"type": "ByteLevel"},
            "added_tokens": [{"id": n, "content": _TOKENS[n], "special": True} for n in (0, 1)],
        },
        "tokenizer_config": {
            "bos_token": "<s>",
            "eos_token": {"content": "</s>"},
            "chat_template": "{% for m in messages %}<s>{{ m['content'] }}</s>{% endfor %}",
        },
    }
    for name, document in documents.items():
        (folder / f"{name}.json").write_text(json.dumps(document))
    return folder
