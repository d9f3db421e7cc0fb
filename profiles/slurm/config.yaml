# bandsift run --profile slurm      or, in a checkout,      snakemake --profile profiles/slurm
# docs/slurm.md shows how to add your account, partition and GPUs.

executor: slurm
# Submissions in the queue at once.
jobs: 100
# The most cores that one submission asks for, and the most used on the submitting host.
cores: 8
local-cores: 2
# Each retry asks for twice the memory and time.
retries: 2
# So that `--resources runtime=…` caps each job, and not their sum.
set-resource-scopes: {runtime: local}
# Seconds to wait for a result to show on a network file system.
latency-wait: 60
slurm-init-seconds-before-status-checks: 10
