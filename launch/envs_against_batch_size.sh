#!/usr/bin/env bash
# At a fixed number of samples per update, what do more parallel envs do?
# Further overrides are passed on, for example: env=acrobot output_dir=outputs/acrobot
set -euo pipefail
exec rlexp sweep algo=ppo env=cartpole \
  samples_per_update=512,2048 num_envs=1,4,16,64 'seed=range(10)' "$@"
