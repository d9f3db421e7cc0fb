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
    group:
        runner.group("split_samples")
    resources:
        **runner.resources("split_samples"),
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
    group:
        runner.group("find_outliers")
    resources:
        **runner.resources("find_outliers"),
    run:
        runner.run(rule, wildcards, input, output, log, threads)


def spectra_to_learn_from(wildcards):
    if wildcards.split == "clusters":
        return {"samples": unlabelled(wildcards)}
    files = {"samples": SAMPLES, "split": SPLIT, "outliers": OUTLIERS}
    return {name: pattern.format(**wildcards) for name, pattern in files.items()}


rule preprocess_spectra:
    """Fit a preprocessing chain. Its output holds no test sample."""
    input:
        runner.sources("preprocess_spectra"),
        unpack(spectra_to_learn_from),
    output:
        result=TRAINING,
    log:
        PREPROCESS + "/training.log",
    group:
        runner.group("preprocess_spectra")
    resources:
        **runner.resources("preprocess_spectra"),
    run:
        runner.run(rule, wildcards, input, output, log, threads)
