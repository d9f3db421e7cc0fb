# Snakemake reads this file by itself, in a checkout and in an installed copy.

# The stamps beside the results decide what is stale, and say so through file times.
rerun-triggers: [mtime]
rerun-incomplete: true
keep-going: true
# Jobs already run in processes of their own; without this, each would start Snakemake again.
force-use-threads: true
scheduler: greedy
quiet: [rules, host]
