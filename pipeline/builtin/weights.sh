#!/bin/sh
# Rebuilds weights.bin and prints its held-out figures. Run it from the top of
# the checkout, with the public corpus as its argument.
set -eu
corpus=${1:-../shared/corpora/dev.jsonl}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
go run ./pipeline/builtin/internal/trainset "$corpus" >"$scratch/training.jsonl"
go run ./cmd/injectlabel train "$scratch/training.jsonl" --group-column source --folds 20 \
	--max-false-positives 6.5% -o pipeline/builtin/weights.bin
