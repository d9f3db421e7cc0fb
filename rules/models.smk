rule select_bands:
    """Choose bands."""
    input:
        runner.sources("select_bands"),
        training=TRAINING,
    output:
        result=SELECTION,
    log:
        SELECTOR + "/selection.log",
    group:
        runner.group("select_bands")
    threads: runner.threads(SELECTION)
    resources:
        **runner.resources("select_bands"),
    run:
        runner.run(rule, wildcards, input, output, log, threads)


rule train_classifier:
    """Fit a classifier on the chosen bands."""
    input:
        runner.sources("train_classifier"),
        samples=SAMPLES,
        training=TRAINING,
        selection=SELECTION,
        network=lambda w: plan.network(MODEL, **w),
    output:
        result=MODEL,
    log:
        CLASSIFIER + "/model.log",
    group:
        runner.group("train_classifier")
    threads: runner.threads(MODEL)
    resources:
        **runner.resources("train_classifier"),
    run:
        runner.run(rule, wildcards, input, output, log, threads)


rule score_model:
    """Score the fitted pipeline on the test samples."""
    input:
        runner.sources("score_model"),
        samples=SAMPLES,
        split=SPLIT,
        training=TRAINING,
        selection=SELECTION,
        model=MODEL,
    output:
        result=SCORES,
    log:
        CLASSIFIER + "/scores.log",
    group:
        runner.group("score_model")
    resources:
        **runner.resources("score_model"),
    run:
        runner.run(rule, wildcards, input, output, log, threads)
