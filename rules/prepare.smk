rule split_samples:
    """Divide the samples into training and test."""
    input:
        runner.sources("split_samples"),
        samples=SAMPLES,
        outer=lambda w: plan.outer_split(SPLIT, **w),
    output:
        result=SPLIT,
    log:
        REPEAT + "/split.log",
    run:
        runner.run(rule, wildcards, input, output, log, threads)


rule find_outliers:
    """Mark the outliers of each class, among the training samples only."""
    input:
        runner.sources("find_outliers"),
        samples=SAMPLES,
        split=SPLIT,
    output:
        result=OUTLIERS,
    log:
        REPEAT + "/outliers.log",
    run:
        runner.run(rule, wildcards, input, output, log, threads)


rule preprocess_spectra:
    """Fit a preprocessing chain. Its output holds no test sample."""
    input:
        runner.sources("preprocess_spectra"),
        samples=SAMPLES,
        split=SPLIT,
        outliers=OUTLIERS,
    output:
        result=TRAINING,
    log:
        PREPROCESS + "/training.log",
    run:
        runner.run(rule, wildcards, input, output, log, threads)
