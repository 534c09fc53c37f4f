"""Download Granite 3.1 1B-A400M, and write it as a Q8_0 GGUF with the help of the starter's converter.

Usage: experts.py WORK_FOLDER OUTPUT_FILE
"""

import json
import sys
from pathlib import Path

import gguf
from convert import Q8_0, add_shape, pair_rotary_rows, read_bfloat16
from gguf.utility import SafetensorsLocal
from huggingface_hub import hf_hub_download

REPOSITORY = "ibm-granite/granite-3.1-1b-a400m-instruct"
FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]


def add_experts(writer, config):
    writer.add_expert_count(config["num_local_experts"])
    writer.add_expert_used_count(config["num_experts_per_tok"])
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])


def add_tokenizer(writer, source):
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | added
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("refact")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if t in added else gguf.TokenType.NORMAL for t in tokens])
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer, quiet=True)


def parts_of(name, weights, config):
    """Yield a tensor under llama.cpp's names. The experts' gate and up matrices come as one."""
    if name.endswith("input_linear.weight"):
        layer, hidden = name.split(".")[2], config["intermediate_size"]
        yield f"blk.{layer}.ffn_gate_exps.weight", weights[:, :hidden]
        yield f"blk.{layer}.ffn_up_exps.weight", weights[:, hidden:]
        return
    rotary_heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    if heads := rotary_heads.get(name.split(".")[-2]):
        weights = pair_rotary_rows(weights, heads)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GRANITE_MOE, config["num_hidden_layers"])
    yield names.get_name(name, try_suffixes=(".weight",)), weights


def convert(source, output):
    for name in FILES:
        hf_hub_download(REPOSITORY, name, local_dir=source)
    config = json.loads((source / "config.json").read_bytes())
    writer = gguf.GGUFWriter(output, "granitemoe", use_temp_file=True)
    writer.add_name("Granite 3.1 1B-A400M Instruct")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    add_shape(writer, config)
    add_experts(writer, config)
    add_tokenizer(writer, source)
    with SafetensorsLocal(source / "model.safetensors") as tensors:
        for name, tensor in tensors.items():
            for target, weights in parts_of(name, read_bfloat16(tensor), config):
                if weights.ndim == 1 or "ffn_gate_inp" in target:
                    writer.add_tensor(target, weights)
                else:
                    writer.add_tensor(target, gguf.quantize(weights.copy(), Q8_0), raw_dtype=Q8_0)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
