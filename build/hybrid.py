"""Write a hybrid model with random Q8_0 weights, in the shape of LFM2-350M. It is for timing; its text means nothing.

Usage: hybrid.py MODEL_WITH_A_TOKENIZER OUTPUT_FILE
"""

import sys

import gguf
import numpy as np

LAYERS, ATTENTION_LAYERS = 16, {2, 5, 8, 10, 12, 14}
WIDTH, HIDDEN, HEADS, KV_HEADS, CONVOLUTION = 1024, 4608, 16, 8, 3
HEAD_WIDTH = WIDTH // HEADS
Q8_0 = gguf.GGMLQuantizationType.Q8_0

random = np.random.default_rng(0)


def add_shape(writer):
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_block_count(LAYERS)
    writer.add_context_length(32768)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(HIDDEN)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv([KV_HEADS if layer in ATTENTION_LAYERS else 0 for layer in range(LAYERS)])
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_shortconv_l_cache(CONVOLUTION)


def copy_tokenizer(writer, source):
    for name, field in source.fields.items():
        if name.startswith("tokenizer."):
            writer.add_key_value(name, field.contents(), *field.types)


def add_matrix(writer, name, rows, columns, kept_rows=1):
    weights = random.standard_normal((rows, columns), np.float32) * kept_rows / np.float32(columns**0.5)
    writer.add_tensor(name + ".weight", gguf.quants.quantize(weights, Q8_0), raw_dtype=Q8_0)


def add_norm(writer, name, width=WIDTH):
    writer.add_tensor(name + ".weight", np.ones(width, np.float32))


def add_layer(writer, layer):
    block = f"blk.{layer}."
    if layer in ATTENTION_LAYERS:
        for name, heads in [("q", HEADS), ("k", KV_HEADS), ("v", KV_HEADS), ("output", HEADS)]:
            add_matrix(writer, block + "attn_" + name, heads * HEAD_WIDTH, WIDTH)
        add_norm(writer, block + "attn_q_norm", HEAD_WIDTH)
        add_norm(writer, block + "attn_k_norm", HEAD_WIDTH)
    else:
        writer.add_tensor(block + "shortconv.conv.weight", random.standard_normal((WIDTH, CONVOLUTION), np.float32) / 2)
        add_matrix(writer, block + "shortconv.in_proj", 3 * WIDTH, WIDTH)
        add_matrix(writer, block + "shortconv.out_proj", WIDTH, WIDTH)
    add_norm(writer, block + "attn_norm")
    add_norm(writer, block + "ffn_norm")
    add_matrix(writer, block + "ffn_gate", HIDDEN, WIDTH)
    add_matrix(writer, block + "ffn_up", HIDDEN, WIDTH)
    add_matrix(writer, block + "ffn_down", WIDTH, HIDDEN)


def write(source, output):
    writer = gguf.GGUFWriter(output, "lfm2")
    add_shape(writer)
    copy_tokenizer(writer, source)
    tokens = source.fields["tokenizer.ggml.tokens"].contents()
    # Only words get output weights, since a trained model seldom writes part of a character. Ġ is a leading space.
    words = np.array([[t[0] == "Ġ" and t[1:].isascii() and t[1:].isalpha()] for t in tokens], np.float32)
    add_matrix(writer, "token_embd", len(tokens), WIDTH)
    add_matrix(writer, "output", len(tokens), WIDTH, words)
    add_norm(writer, "token_embd_norm")
    for layer in range(LAYERS):
        add_layer(writer, layer)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    write(gguf.GGUFReader(sys.argv[1]), sys.argv[2])
