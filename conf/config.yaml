# Every key and its default is in rlexp/config/schema.py. Later lines override earlier ones.
defaults:
  - rlexp_defaults
  - backend: sync
  - algo: ppo
  - network: auto
  - env: gym
  - optional tuned: ${algo}-${env}
  - launcher: local
  - _self_

hydra:
  help:
    app_name: rlexp train
    template: |
      usage: rlexp train [KEY=VALUE ...]
             rlexp sweep [KEY=VALUE,VALUE,... ...]
             rlexp sweep experiment=NAME_OR_FILE [launcher=slurm]

      Set any two of num_envs (N), steps_per_update (T) and samples_per_update (B = N × T).
      Setting only num_envs keeps the preset's B. dry_run=true prints the plan and stops.

      Presets, chosen as group=option:

      $APP_CONFIG_GROUPS
      Keys, set as algo.lr=1e-3:

      $CONFIG
      --cfg job prints the config, --config-dir DIR adds presets, --hydra-help lists the rest.
