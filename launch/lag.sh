#!/usr/bin/env bash
# How much lag each algorithm bears.
# Further overrides are passed on, for example: launcher=slurm launcher.runs_per_job=10
set -euo pipefail
rlexp sweep experiment=lag output_dir=outputs/lag "$@"
