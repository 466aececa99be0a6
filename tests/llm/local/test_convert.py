import json

import httpx2
import numpy as np
import pytest
from scipy.special import expit, log_softmax, softmax

from clues_core import Refused
from clues_core.llm.local import checkpoint, extra, fetch, serve


def next_token(weights, tokens, heads=4, theta=500):
    """Log-probabilities by the Llama of Transformers, written out apart from the converter."""
    w = {name.split(".")[-1]: values for name, values in weights.items()}

    def norm(x, scale):
        return x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-5) * scale

    x = w["embed_tokens"][tokens]
    size = x.shape[1] // heads
    q, k, v = ((norm(x, w["input_layernorm"]) @ w[f"{n}_proj"].T).reshape(len(x), -1, size) for n in "qkv")
    angles = np.tile(np.outer(range(len(x)), theta ** (-np.arange(0, size, 2) / size)), 2)[:, None]
    q, k = (
        a * np.cos(angles) + np.concatenate([-a[..., size // 2 :], a[..., : size // 2]], -1) * np.sin(angles)
        for a in (q, k)
    )
    k, v = (a.repeat(heads // a.shape[1], axis=1) for a in (k, v))
    attention = softmax(np.einsum("hd,thd->ht", q[-1], k) / np.sqrt(size), axis=1)
    x = x[-1] + w["o_proj"] @ np.einsum("ht,thd->hd", attention, v).ravel()
    gate, up = (w[f"{n}_proj"] @ norm(x, w["post_attention_layernorm"]) for n in ("gate", "up"))
    x = x + w["down_proj"] @ (gate * expit(gate) * up)
    return log_softmax(w["embed_tokens"] @ norm(x, w["norm"]))


def split_by(pattern):
    return {"pretokenizers": [{"type": "Split", "pattern": {"Regex": pattern}}, {"type": "ByteLevel"}]}


def alter(folder, file, change):
    path = folder / f"{file}.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))


@pytest.mark.parametrize("architecture", ["llama", "smollm3"])
def test_the_converted_model_computes_what_the_original_does(tiny, weights, tmp_path, architecture):
    if architecture == "smollm3":  # its first layer is Llama's
        template = "{{ 'a' if enable_thinking is not defined or enable_thinking else 'b' }}{{ messages[0].content }}"
        alter(tiny, "config", {"model_type": architecture})
        alter(tiny, "tokenizer", {"pre_tokenizer": split_by(checkpoint._LLAMA_3)})
        alter(tiny, "tokenizer_config", {"bos_token": None, "chat_template": template})
    with (
        serve(fetch(str(tiny), tmp_path / "cache"), context=256, threads=1) as server,
        httpx2.Client(base_url=server.root, trust_env=False, timeout=120) as client,
    ):
        tokens = client.post("/tokenize", json={"content": "<s>abcd efghij"}).json()["tokens"]
        reply = client.post("/completion", json={"prompt": tokens, "n_predict": 1, "n_probs": 10, "temperature": 0})
        asked = client.post("/apply-template", json={"messages": [{"role": "user", "content": "c"}]}).json()["prompt"]
    assert asked == {"llama": "<s>c</s>", "smollm3": "bc"}[architecture]
    assert tokens == [0, 30, 31, 28, 6, 7, 8, 9, 10, 11]
    served = {top["id"]: top["logprob"] for top in reply.json()["completion_probabilities"][0]["top_logprobs"]}
    assert len(served) == 10
    assert list(served.values()) == pytest.approx(next_token(weights, tokens)[list(served)], abs=0.06)


def test_a_folder_is_converted_once_and_again_when_it_changes(tiny, tmp_path):
    said = []
    first = fetch(str(tiny), tmp_path / "cache", said.append)
    assert first.name == "tiny" and said
    assert fetch(str(tiny), tmp_path / "cache", pytest.fail) == first
    (tiny / "chat_template.jinja").write_text("{{ messages }}")
    assert fetch(str(tiny), tmp_path / "cache").path != first.path


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("config", {"model_type": "gpt2"}, "architecture 'gpt2'.*GGUF"),
        ("config", {"rope_scaling": {"rope_type": "llama3"}}, "scaled rotary positions"),
        ("config", {"attention_bias": True}, "biases"),
        ("config", {"model_type": "smollm3", "no_rope_layer_interval": 3}, "layers without positions"),
        ("config", {"model_type": "smollm3", "use_sliding_window": True}, "sliding window"),
        ("tokenizer", {"pre_tokenizer": split_by(r"\s+")}, "tokenizer"),
        ("config", {"hidden_size": None}, "lacks the model's sizes"),
        ("tokenizer", {"pre_tokenizer": {"type": "Metaspace"}}, "tokenizer"),
        ("tokenizer_config", {"chat_template": None}, "no chat template"),
    ],
)
def test_what_would_be_converted_wrongly_is_refused(tiny, tmp_path, file, change, message):
    alter(tiny, file, change)
    with pytest.raises(Refused, match=message):
        fetch(str(tiny), tmp_path / "cache")


def test_weights_that_are_cut_short_are_refused(tiny, tmp_path):
    path = tiny / "model.safetensors"
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(Refused, match="cut short"):
        fetch(str(tiny), tmp_path / "cache")


def test_an_interrupted_conversion_leaves_no_model(tiny, tmp_path):
    def interrupt(message):
        if " 0%" not in message:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fetch(str(tiny), tmp_path / "cache", interrupt)
    assert {path.suffix for path in (tmp_path / "cache").iterdir()} <= {".lock"}


@pytest.mark.parametrize(
    ("source", "message"),
    [("tiny/config.json", "not a GGUF file"), ("models/absent.gguf", "no model at"), ("smol", "no model at")],
)
def test_a_source_that_is_no_model_is_refused(tiny, tmp_path, monkeypatch, source, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(Refused, match=message):
        fetch(source, tmp_path / "cache")


def test_without_the_extra_the_refusal_says_how_to_install_it(monkeypatch, tmp_path):
    monkeypatch.setattr(extra, "find_spec", lambda name: None)
    with pytest.raises(Refused, match=r"xllamacpp.*pip install.*\[local\]"):
        fetch("absent.gguf", tmp_path)
