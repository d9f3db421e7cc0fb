checkpoint choose_pipeline:
    """Choose the pipeline that does best on inner folds of the training samples."""
    input:
        runner.sources("choose_pipeline"),
        splits=lambda w: plan.inner_files(SPLIT, w.dataset),
        scores=lambda w: plan.inner_files(SCORES, w.dataset),
    output:
        result=CHOICE,
        name=CHOSEN_NAME,
    log:
        DATASET + "/choice.log",
    localrule: True
    resources:
        **runner.resources("choose_pipeline"),
    run:
        runner.run(rule, wildcards, input, output, log, threads)


def chosen(pattern):
    """An input function: the chosen pipeline's file of this pattern."""
    return runner.of_chosen(pattern, checkpoints.choose_pipeline)


rule export_model:
    """Save the chosen pipeline, refitted on every labelled sample."""
    input:
        runner.sources("export_model"),
        samples=SAMPLES,
        choice=CHOSEN_NAME,
        training=chosen(FINAL_TRAINING),
        selection=chosen(FINAL_SELECTION),
        model=chosen(FINAL_MODEL),
    output:
        model=EXPORTED,
    log:
        DATASET + "/model.log",
    resources:
        **runner.resources("export_model"),
    run:
        runner.run(rule, wildcards, input, output, log, threads)


rule export_named_model:
    """Save any other pipeline, refitted on every labelled sample."""
    input:
        runner.sources("export_named_model"),
        samples=SAMPLES,
        training=FINAL_TRAINING,
        selection=FINAL_SELECTION,
        model=FINAL_MODEL,
    output:
        model=EXPORTED_BY_NAME,
    log:
        EXPORTED_BY_NAME + ".log",
    resources:
        **runner.resources("export_named_model"),
    run:
        runner.run(rule, wildcards, input, output, log, threads)


rule map_own_scene:
    """Classify the whole scene with its exported model."""
    input:
        runner.sources("map_own_scene"),
        model=EXPORTED,
    output:
        map=OWN_MAP,
    log:
        DATASET + "/map.log",
    threads: runner.threads(OWN_MAP)
    resources:
        **runner.resources("map_own_scene"),
    run:
        runner.run(rule, wildcards, input, output, log, threads)


rule predict_new_data:
    """Apply an exported model to a new cube, tray or table."""
    input:
        runner.sources("predict_new_data"),
        model=lambda w: plan.model_for(w.prediction, EXPORTED, EXPORTED_BY_NAME),
    output:
        answer=PREDICTION,
    log:
        PREDICTION + ".log",
    threads: runner.threads(OWN_MAP)
    resources:
        **runner.resources("predict_new_data"),
    run:
        runner.run(rule, wildcards, input, output, log, threads)
