#!/usr/bin/env bash
# A3C with and without a snapshot, beside A2C.
# Further overrides are passed on, for example: launcher=slurm launcher.runs_per_job=10
set -euo pipefail
rlexp sweep experiment=hogwild output_dir=outputs/hogwild "$@"
