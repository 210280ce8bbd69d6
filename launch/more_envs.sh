#!/usr/bin/env bash
# What more envs do at a fixed B, and whether staggering helps.
# Further overrides are passed on, for example: launcher=slurm launcher.runs_per_job=10
set -euo pipefail
rlexp sweep experiment=more_envs output_dir=outputs/more_envs "$@"
rlexp sweep experiment=staggering output_dir=outputs/staggering "$@"
