#!/usr/bin/env bash
# Which backend suits slow, uneven and real-time envs.
# Further overrides are passed on, for example: launcher=slurm launcher.runs_per_job=10
set -euo pipefail
rlexp sweep experiment=step_cost output_dir=outputs/step_cost "$@"
rlexp sweep experiment=real_time output_dir=outputs/real_time "$@"
