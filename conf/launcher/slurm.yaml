# Submits job arrays and returns. A site file can start with `defaults: [slurm]`.
name: slurm
