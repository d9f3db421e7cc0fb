"""What the Snakefile calls: each job's recipe, whether its results are current, and its launch.

Snakemake loads this at every start, so nothing here imports numpy or scikit-learn.
"""
