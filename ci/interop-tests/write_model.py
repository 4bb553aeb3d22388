"""Downloads a small chat model, and writes it to the path given in GGUF, the format that llama.cpp reads."""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import safetensors
from huggingface_hub import snapshot_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]


def add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, source: Path) -> None:
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.__getitem__)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    # The merges, the ids of the special tokens and the chat template.
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer, quiet=True)


def add_weights(writer: gguf.GGUFWriter, source: Path, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for name, tensor in safetensors.deserialize((source / "model.safetensors").read_bytes()):
        # numpy has no bfloat16, which is the upper half of a float32.
        assert tensor["dtype"] == "BF16"
        bits = np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16
        weights = bits.view(np.float32).reshape(tensor["shape"])
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # For the rotary embedding, llama.cpp pairs a head's adjacent rows, and the source its two halves.
            halves = weights.reshape(-1, 2, head_size // 2, config["hidden_size"])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        gguf_name = names.get_name(name, try_suffixes=[".weight"])
        assert gguf_name, name
        writer.add_tensor(gguf_name, weights.astype(np.float16) if weights.ndim > 1 else weights)


def write(destination: Path) -> None:
    with tempfile.TemporaryDirectory(dir=destination.parent) as folder:
        source = Path(snapshot_download(MODEL, revision=REVISION, allow_patterns=FILES, cache_dir=folder))
        config = json.loads((source / "config.json").read_bytes())
        unfinished = Path(folder, destination.name)
        writer = gguf.GGUFWriter(unfinished, "llama")
        add_shape(writer, config)
        add_tokenizer(writer, source)
        add_weights(writer, source, config)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        unfinished.replace(destination)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
