#!/usr/bin/env bash
# Puts llama.cpp's server and a small real model into .tools, for `make test-model`.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/.tools/bin:$PATH
model=HuggingFaceTB/SmolLM2-135M-Instruct

if ! command -v llama-server >/dev/null; then
	if ! command -v micromamba >/dev/null; then
		echo "This needs llama.cpp's llama-server: put it or micromamba on PATH, and then try again." >&2
		exit 1
	fi
	echo "Installing llama.cpp from conda-forge into .tools/llama"
	micromamba create --quiet --yes --prefix "$PWD/.tools/llama" --override-channels --channel conda-forge llama.cpp
	mkdir -p .tools/bin
	ln -sf ../llama/bin/llama-server .tools/bin/
fi

if ! [ -f .tools/model.gguf ]; then
	echo "Converting $model into .tools/model.gguf"
	work=$(mktemp -d "$PWD/.tools/model.XXXXXX")
	trap 'rm -rf "$work"' EXIT
	python3 -m venv "$work/venv"
	"$work/venv/bin/pip" install --quiet --disable-pip-version-check gguf==0.19.0 safetensors ml_dtypes huggingface_hub
	"$work/venv/bin/python" scripts/convert-model.py "$model" "$work"
	mv "$work/model.gguf" .tools/
fi
