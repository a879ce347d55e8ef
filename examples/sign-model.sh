#!/usr/bin/env bash
# Signs a model's folder with the tree hash, so that all processors, and a GPU, share each file of weights.
# If the folder is not there, the model is fetched from huggingface.co with hf (pip install huggingface_hub).
#   sign-model.sh release.key release.pub distilgpt2 distilbert/distilgpt2
set -euo pipefail
usage="usage: sign-model.sh KEY PUB FOLDER MODEL"
key=${1:?$usage} pub=${2:?$usage} folder=${3:?$usage} model=${4:?$usage}
[[ $folder == /* ]] || folder=./$folder

[[ -d $folder ]] || hf download "$model" --local-dir "$folder" --include '*.safetensors' --include '*.json' --include '*.txt'

# The hub's own cache holds links, and signing a link covers only its target's name.
if [[ -n $(find "$folder/" -type l -print -quit) ]]; then
  echo "sign-model.sh: the folder holds links; copy it with cp -RL, or download with --local-dir" >&2
  exit 2
fi

# The note keeps one signed model from passing for another. hf keeps its own records in .cache/huggingface.
common=(--bundle "$folder/model.fsig" --note "$model" --exclude .cache/huggingface "$folder")
falcongpu sign -k "$key" --hash fsverity-sha256 "${common[@]}"
falcongpu verify -p "$pub" "${common[@]}"
