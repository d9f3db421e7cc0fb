def unlabelled(wildcards):
    return plan.unlabelled(wildcards.dataset, PIXELS, SAMPLES)


def truth(wildcards):
    return SAMPLES.format(**wildcards) if plan.study.is_labelled(wildcards.dataset) else []


rule sample_pixels:
    """Draw pixels from all over a scene, whatever their labels."""
    input:
        runner.sources("sample_pixels"),
    output:
        result=PIXELS,
    log:
        DATASET + "/pixels.log",
    resources:
        **runner.resources("sample_pixels"),
    run:
        runner.run(rule, wildcards, input, output, log, threads)


rule find_clusters:
    """Find the clusters, and how many there are."""
    input:
        runner.sources("find_clusters"),
        data=unlabelled,
        training=TRAINING,
        selection=SELECTION,
        truth=lambda w: truth(w) if plan.guide(SPLIT, **w) else [],
        guide=lambda w: plan.guide(SPLIT, **w),
    output:
        result=CLUSTERING,
    log:
        CLASSIFIER + "/clustering.log",
    threads: runner.threads(CLUSTERING)
    resources:
        **runner.resources("find_clusters"),
    run:
        runner.run(rule, wildcards, input, output, log, threads)


rule score_clusters:
    """Give every pixel its cluster, and score the map."""
    input:
        runner.sources("score_clusters"),
        data=unlabelled,
        training=TRAINING,
        selection=SELECTION,
        clustering=CLUSTERING,
        truth=truth,
        guide=lambda w: plan.guide(SPLIT, **w),
    output:
        result=CLUSTERS,
    log:
        CLASSIFIER + "/clusters.log",
    threads: runner.threads(CLUSTERS)
    resources:
        **runner.resources("score_clusters"),
    run:
        runner.run(rule, wildcards, input, output, log, threads)


rule export_clusters:
    """Save a clustering's fittest repeat, to apply to other data."""
    input:
        runner.sources("export_clusters"),
        data=unlabelled,
        trainings=lambda w: plan.cluster_files(TRAINING, **w),
        selections=lambda w: plan.cluster_files(SELECTION, **w),
        clusterings=lambda w: plan.cluster_files(CLUSTERING, **w),
        clusters=lambda w: plan.cluster_files(CLUSTERS, **w),
    output:
        model=CLUSTER_EXPORT + ".skops",
    log:
        CLUSTER_EXPORT + ".skops.log",
    resources:
        **runner.resources("export_clusters"),
    run:
        runner.run(rule, wildcards, input, output, log, threads)


rule map_clusters:
    """Write a saved clustering's map of its own scene."""
    input:
        runner.sources("map_clusters"),
        model=CLUSTER_EXPORT + ".skops",
    output:
        map=CLUSTER_EXPORT + ".tif",
    log:
        CLUSTER_EXPORT + ".tif.log",
    resources:
        **runner.resources("map_clusters"),
    run:
        runner.run(rule, wildcards, input, output, log, threads)


rule summarise_clusters:
    """Write one row of scores for each clustering run."""
    input:
        runner.sources("summarise_clusters"),
        faults=FAULTS,
        clusters=plan.cluster_files(CLUSTERS),
    output:
        table=CLUSTER_SUMMARY,
    log:
        "results/clustering.log",
    localrule: True
    resources:
        **runner.resources("summarise_clusters"),
    run:
        runner.run(rule, wildcards, input, output, log, threads)
