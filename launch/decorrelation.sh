#!/usr/bin/env bash
# Whether more envs help by decorrelating the batch.
# Further overrides are passed on, for example: launcher=slurm launcher.runs_per_job=10
set -euo pipefail
rlexp sweep experiment=decorrelation output_dir=outputs/decorrelation "$@"
