rule select_bands:
    """Choose bands or channels: one set, or one for each count of a curve."""
    input:
        runner.recipe("models.select_bands"),
        unpack(curve_of_point),
        training=TRAINING,
    output:
        result=SELECTION,
    log:
        SELECTOR / "selection.log",
    group:
        runner.group("models.select_bands")
    threads: runner.threads("models.select_bands", SELECTION)
    resources:
        **runner.resources("models.select_bands"),
    run:
        runner.run("models.select_bands", wildcards, input, threads)


rule fit_model:
    """Fit a model on the chosen bands, and then score it."""
    input:
        runner.recipe("models.fit_model"),
        unpack(model_extras),
        samples=samples,
        split=SPLIT,
        training=TRAINING,
        selection=lambda wildcards: selections([Run(**wildcards)]),
    output:
        result=MODEL,
        scores=SCORES,
    log:
        FIT / "model.log",
    group:
        runner.group("models.fit_model")
    threads: runner.threads("models.fit_model", MODEL)
    resources:
        **runner.resources("models.fit_model"),
    run:
        runner.run("models.fit_model", wildcards, input, threads)
