#!/usr/bin/env bash
# At a fixed number of samples per update, what do more parallel envs do?
# Further overrides are passed on, for example: env=acrobot output_dir=outputs/acrobot
set -euo pipefail
exec rlexp sweep experiment=envs_against_batch_size "$@"
