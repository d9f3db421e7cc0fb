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
    resources:
        **runner.resources("map_scene"),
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
    resources:
        **runner.resources("embed_samples"),
    run:
        runner.run(rule, wildcards, input, output, log, threads)


def classification_results(wildcards):
    if not plan.select(**wildcards):
        return {}
    is_scene = plan.study.is_scene(wildcards.dataset)
    patterns = {
        "samples": SAMPLES,
        "splits": SPLIT,
        "outliers": OUTLIERS,
        "selections": SELECTION,
        "models": MODEL,
        "scores": SCORES,
        "choice": CHOICE,
        "exported": EXPORTED,
        **({"maps": MAP} if is_scene else {"embeddings": EMBEDDINGS}),
        **({"spectra": SPECTRA} if plan.sources.trays(wildcards.dataset) else {}),
    }
    return {
        **{name: plan.files(pattern, **wildcards) for name, pattern in patterns.items()},
        "trainings": plan.files(TRAINING, repeat="1", **wildcards),
        "own_map": plan.own_maps(OWN_MAP, **wildcards),
    }


def clustering_results(wildcards):
    if not plan.cluster_files(CLUSTERS, **wildcards):
        return {}
    patterns = {
        "clusterings": CLUSTERING,
        "clusters": CLUSTERS,
        "cluster_selections": SELECTION,
        "cluster_models": CLUSTER_EXPORT + ".skops",
    }
    if plan.study.is_scene(wildcards.dataset):
        patterns["cluster_maps"] = CLUSTER_EXPORT + ".tif"
    files = {name: plan.cluster_files(pattern, **wildcards) for name, pattern in patterns.items()}
    return {**files, "data": unlabelled(wildcards), "truth": truth(wildcards)}


rule write_report:
    """Draw the figures, and write the page and its tables."""
    input:
        runner.sources("write_report"),
        unpack(classification_results),
        unpack(clustering_results),
        final=lambda w: chosen(FINAL_SELECTION)(w) if plan.select(**w) else [],
    output:
        page=report(REPORT, category="{dataset}", subcategory="Report"),
        headline=HEADLINE,
        figures=report(
            directory(DATASET + "/figures"),
            patterns=["{name}.png"],
            category="{dataset}",
            subcategory="Figures",
        ),
        tables=report(
            directory(DATASET + "/tables"),
            patterns=["{name}.csv"],
            category="{dataset}",
            subcategory="Tables",
        ),
    log:
        DATASET + "/report.log",
    resources:
        **runner.resources("write_report"),
    run:
        runner.run(rule, wildcards, input, output, log, threads)


rule summarise_study:
    """Write one row of scores for each run."""
    input:
        runner.sources("summarise_study"),
        faults=FAULTS,
        scores=plan.files(SCORES),
    output:
        table=SUMMARY,
    log:
        "results/summary.log",
    localrule: True
    resources:
        **runner.resources("summarise_study"),
    run:
        runner.run(rule, wildcards, input, output, log, threads)
