#!/bin/sh
# Install a real Ollama with small models, for the tests marked `live`. Safe to run again.
#
#   scripts/setup_ollama.sh          smollm2:135m and smollm2:360m
#   scripts/setup_ollama.sh 1.7b     those, and smollm2:1.7b (q8_0; a few minutes more)
#
# Needs micromamba, and a Python with huggingface_hub and gguf (the `local` extra and the dev group; or set PYTHON).
# Everything goes under ${REINS_TOOLS:-~/.cache/reins-tools}/ollama.
set -eu

case "${1:-}" in
    "" | 1.7b) ;;
    *) echo "usage: $0 [1.7b]" >&2; exit 2 ;;
esac

root="${REINS_TOOLS:-$HOME/.cache/reins-tools}/ollama"
ollama="$root/env/bin/ollama"
python="${PYTHON:-$(dirname "$0")/../.venv/bin/python}"
command -v "$python" >/dev/null || python=python3

mkdir -p "$root/home" "$root/models"
[ -x "$ollama" ] || micromamba create --quiet --yes --prefix "$root/env" --channel conda-forge 'ollama=0.24.*=cpu*'

port=$("$python" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
export OLLAMA_HOST="127.0.0.1:$port" OLLAMA_MODELS="$root/models" OLLAMA_NO_CLOUD=1 HF_HUB_DISABLE_TELEMETRY=1
HOME="$root/home" "$ollama" serve >"$root/setup.log" 2>&1 &
server=$!
trap 'kill $server' EXIT

until "$ollama" list >/dev/null 2>&1; do
    kill -0 $server 2>/dev/null || { echo "Ollama did not start: see $root/setup.log" >&2; exit 1; }
    sleep 0.2
done

create() {
    "$ollama" create "$@" 2>>"$root/setup.log" ||
        { echo "Could not import $1: see $root/setup.log" >&2; exit 1; }
}

import_weights() {
    name=$1 repository=$2
    shift 2
    weights="$root/weights"
    rm -rf "$weights"
    "$python" - "$repository" "$weights" <<'PY'
import sys
from huggingface_hub import snapshot_download

files = ["config.json", "generation_config.json", "*token*.json", "vocab.json", "merges.txt", "model.safetensors"]
snapshot_download(sys.argv[1], local_dir=sys.argv[2], allow_patterns=files, ignore_patterns=["*/*"])
PY
    echo 'FROM .' >"$weights/Modelfile"
    (cd "$weights" && create "$name" "$@")
    rm -rf "$weights"
}

# Ollama does not recognise SmolLM2's way of splitting text into words, and would feed the model other tokens
# than it was trained on.
set_tokenizer() {
    "$ollama" show --modelfile "$1" >"$root/Modelfile"
    imported=$(sed -n 's/^FROM //p' "$root/Modelfile")
    "$python" -m gguf.scripts.gguf_new_metadata --force --pre-tokenizer smollm "$imported" "$root/mended.gguf" \
        2>>"$root/setup.log" || { echo "Could not set the tokenizer of $1: see $root/setup.log" >&2; exit 1; }
    sed 's/^FROM .*/FROM mended.gguf/' "$root/Modelfile" >"$root/Mended"
    (cd "$root" && create "$1" --file Mended)
    rm "$root/Modelfile" "$root/Mended" "$root/mended.gguf"
}

import_model() {
    "$ollama" show "$1" >/dev/null 2>&1 || import_weights "$@"
    "$ollama" show --verbose "$1" | grep 'tokenizer\.ggml\.pre  *smollm' >/dev/null || set_tokenizer "$1"
}

import_model smollm2:135m HuggingFaceTB/SmolLM2-135M-Instruct
import_model smollm2:360m HuggingFaceTB/SmolLM2-360M-Instruct
[ -z "${1:-}" ] || import_model smollm2:1.7b HuggingFaceTB/SmolLM2-1.7B-Instruct --quantize q8_0

"$ollama" list
echo "To serve them: OLLAMA_NO_CLOUD=1 OLLAMA_MODELS=$root/models $ollama serve"
