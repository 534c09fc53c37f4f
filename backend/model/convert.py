"""Write SmolLM2's safetensors release as a Q8_0 GGUF, with llama.cpp's gguf package.

Usage: convert.py SOURCE_FOLDER OUTPUT_FILE
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from gguf.utility import SafetensorsLocal

Q8_0 = gguf.GGMLQuantizationType.Q8_0


def add_shape(writer, config):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_vocab_size(config["vocab_size"])


def add_tokenizer(writer, source):
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    # Selects how llama.cpp splits text before merging; the default would join digits.
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer, quiet=True)


def read_bfloat16(tensor):
    if tensor.dtype != "BF16":
        sys.exit(f"expected BF16 weights, found {tensor.dtype}")
    return gguf.dequantize(tensor.mmap_bytes(), gguf.GGMLQuantizationType.BF16).reshape(tensor.shape)


def pair_rotary_rows(weights, heads):
    """Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    rows = np.arange(len(weights)).reshape(heads, 2, -1)
    return weights[rows.transpose(0, 2, 1).ravel()]


def add_tensors(writer, source, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary_heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    with SafetensorsLocal(source / "model.safetensors") as tensors:
        for name, tensor in tensors.items():
            weights = read_bfloat16(tensor)
            if heads := rotary_heads.get(name.split(".")[-2]):
                weights = pair_rotary_rows(weights, heads)
            target = names.get_name(name, try_suffixes=(".weight",))
            if weights.ndim == 1:
                writer.add_tensor(target, weights)
            else:
                writer.add_tensor(target, gguf.quantize(weights, Q8_0), raw_dtype=Q8_0)


def convert(source, output):
    config = json.loads((source / "config.json").read_bytes())
    writer = gguf.GGUFWriter(output, "llama")
    writer.add_name("SmolLM2 135M Instruct")
    writer.add_license("apache-2.0")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    add_shape(writer, config)
    add_tokenizer(writer, source)
    add_tensors(writer, source, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
