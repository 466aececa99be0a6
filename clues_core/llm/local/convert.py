"""Safetensors to an 8-bit GGUF file, one tensor at a time, so that it needs neither PyTorch nor much memory."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from clues_core.errors import Refused
from clues_core.llm.local.checkpoint import USE_GGUF, Config, Tokenizer, read_config, read_tokenizer, weight_files

_Q8, _F32 = gguf.GGMLQuantizationType.Q8_0, gguf.GGMLQuantizationType.F32
_BLOCK = gguf.GGML_QUANT_SIZES[_Q8][0]
_STORED = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}


def convert(folder: Path, to: Path, name: str, report: Callable[[str], None]) -> None:
    config, tokenizer = read_config(folder, name), read_tokenizer(folder, name)
    tensors = _tensors(folder, config, name)
    writer = gguf.GGUFWriter(to, config.model_type)
    writer.add_name(name)
    _describe_network(writer, config)
    _describe_tokenizer(writer, tokenizer, config.vocab_size)
    for key, tensor in tensors.items():
        kind = _kind(tensor)
        size = int(np.prod(gguf.quant_shape_to_byte_shape(tensor.shape, kind)))
        writer.add_tensor_info(key, tensor.shape, np.dtype(np.float32), size, raw_dtype=kind)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for number, (key, tensor) in enumerate(tensors.items()):
            if number % max(1, -(-len(tensors) // 5)) == 0:
                report(f"Converting to 8-bit GGUF: {number / len(tensors):.0%}")
            values = _values(tensor)
            if key.endswith("attn_q.weight"):
                values = _interleaved(values, config.num_attention_heads)
            elif key.endswith("attn_k.weight"):
                values = _interleaved(values, config.key_heads)
            writer.write_tensor_data(gguf.quantize(values, _kind(tensor)))
    finally:
        writer.close()


def _tensors(folder: Path, config: Config, name: str) -> dict[str, LocalTensor]:
    """Under llama.cpp's names."""
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    found = {}
    for file in weight_files(folder):
        damaged = Refused(f"{folder / file} is missing, damaged or cut short. Download it again.")
        try:
            stored = SafetensorsLocal(folder / file).tensors
        except (FileNotFoundError, ValueError, KeyError):
            raise damaged from None
        for key, tensor in stored.items():
            if key.endswith("rotary_emb.inv_freq"):
                continue  # older files store what llama.cpp computes
            if tensor.data_range.offset + tensor.data_range.size > (folder / file).stat().st_size:
                raise damaged
            target = names.get_name(key, try_suffixes=(".weight",))
            if target is None or tensor.dtype not in _STORED:
                raise Refused(f"{name} has a tensor that cannot be converted: {key} ({tensor.dtype}). {USE_GGUF}")
            found[target] = tensor
    return found


def _kind(tensor: LocalTensor) -> gguf.GGMLQuantizationType:
    return _Q8 if len(tensor.shape) == 2 and tensor.shape[1] % _BLOCK == 0 else _F32


def _values(tensor: LocalTensor) -> NDArray[np.float32]:
    stored = np.asarray(tensor.mmap_bytes()).view(_STORED[tensor.dtype]).reshape(tensor.shape)
    if tensor.dtype == "BF16":  # NumPy lacks the type, which is the upper half of a float32
        stored = np.left_shift(stored, 16, dtype=np.uint32).view(np.float32)
    return stored.astype(np.float32, copy=False)


def _interleaved(rows: NDArray[Any], heads: int) -> NDArray[Any]:
    """Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    return rows.reshape(heads, 2, -1, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)


def _describe_network(writer: gguf.GGUFWriter, config: Config) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.key_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_theta)
    writer.add_rope_dimension_count(config.hidden_size // config.num_attention_heads)


def _describe_tokenizer(writer: gguf.GGUFWriter, tokenizer: Tokenizer, size: int) -> None:
    def kind(token: str) -> gguf.TokenType:
        if token in tokenizer.added:
            return gguf.TokenType.CONTROL if token in tokenizer.special else gguf.TokenType.USER_DEFINED
        return gguf.TokenType.NORMAL if token in tokenizer.ids else gguf.TokenType.UNUSED

    by_id = {number: token for token, number in tokenizer.ids.items()}
    tokens = [by_id.get(number, f"[PAD{number}]") for number in range(size)]  # an embedding may have spare rows
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(tokenizer.splitter)
    writer.add_token_list(tokens)
    writer.add_token_types([kind(token) for token in tokens])
    writer.add_token_merges(tokenizer.merges)
    if tokenizer.bos is not None:
        writer.add_bos_token_id(tokenizer.bos)
    writer.add_eos_token_id(tokenizer.eos)
    writer.add_add_bos_token(False)  # the chat template writes it where it is wanted
    writer.add_chat_template(tokenizer.template)
