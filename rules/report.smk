rule map_scene:
    """Classify every pixel with the recommended pipeline, as fitted in the split's first repeat."""
    input:
        runner.sources("map_scene"),
        samples=SAMPLES,
        choice=CHOSEN_NAME,
        trainings=plan.gather(TRAINING, repeat="1"),
        selections=plan.gather(SELECTION, repeat="1"),
        models=plan.gather(MODEL, repeat="1"),
    output:
        result=MAP,
    log:
        DATASET + "/{split}/map.log",
    run:
        runner.run(rule, wildcards, input, output, log, threads)


rule embed_samples:
    """Place the samples on a plane, for plots only."""
    input:
        runner.sources("embed_samples"),
        samples=SAMPLES,
    output:
        result=EMBEDDINGS,
    log:
        DATASET + "/embeddings.log",
    run:
        runner.run(rule, wildcards, input, output, log, threads)


rule write_report:
    """Draw the figures, and write the page and its tables."""
    input:
        runner.sources("write_report"),
        samples=SAMPLES,
        splits=plan.gather(SPLIT),
        outliers=plan.gather(OUTLIERS),
        trainings=plan.gather(TRAINING, repeat="1"),
        selections=plan.gather(SELECTION),
        models=plan.gather(MODEL),
        scores=plan.gather(SCORES),
        choice=CHOICE,
        final=chosen(FINAL_SELECTION),
        exported=EXPORTED,
        own_map=lambda w: plan.own_maps(OWN_MAP, w.dataset),
        maps=lambda w: plan.files(MAP, **w) if plan.study.is_scene(w.dataset) else [],
        embeddings=lambda w: [] if plan.study.is_scene(w.dataset) else EMBEDDINGS.format(**w),
        spectra=lambda w: SPECTRA.format(**w) if plan.sources.trays(w.dataset) else [],
    output:
        page=REPORT,
        headline=HEADLINE,
        bands=DATASET + "/bands.csv",
        outliers=DATASET + "/outliers.csv",
        misclassified=DATASET + "/misclassified.csv",
    log:
        DATASET + "/report.log",
    run:
        runner.run(rule, wildcards, input, output, log, threads)


rule summarise_study:
    """Write one row of scores for each run."""
    input:
        runner.sources("summarise_study"),
        scores=plan.files(SCORES),
    output:
        table=SUMMARY,
    log:
        "results/summary.log",
    run:
        runner.run(rule, wildcards, input, output, log, threads)
