#!/usr/bin/env bash
# Prints the path of a real mixture of experts for the tests: IBM's Granite 3.1 1B-A400M (Apache 2.0) in Q8_0.
# The first time, it downloads 2.7 GB of weights and converts them to 1.4 GB.
. "$(dirname "$0")/common.sh"

model=$tools/granite-3.1-1b-a400m-instruct-Q8_0.gguf
if [ ! -f "$model" ]; then
	build/need.sh python >&2
	work=$(mktemp -d "$tools/experts.XXXXXX")
	trap 'rm -rf "$work"' EXIT
	say "getting the mixture of experts" >&2
	python3 -m venv "$work/python"
	"$work/python/bin/pip" install --quiet gguf==0.19.0 huggingface_hub >&2
	PYTHONPATH=backend/model "$work/python/bin/python" -B build/experts.py "$work" "$work/model.gguf" >&2
	mv "$work/model.gguf" "$model"
fi
echo "$model"
