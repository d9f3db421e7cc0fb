rule map_scene:
    """Map the scene for the report, with pipelines as fitted in a split's first repeat."""
    input:
        runner.recipe("report.map_scene"),
        unpack(first_fits),
        samples=SAMPLES,
        choice=CHOSEN_NAME,
    output:
        result=MAP,
    log:
        DATASET / "{split}/map.log",
    resources:
        **runner.resources("report.map_scene"),
    run:
        runner.run("report.map_scene", wildcards, input)


rule embed_samples:
    """Place the samples on a plane, for plots only."""
    input:
        runner.recipe("report.embed_samples"),
        samples=SAMPLES,
    output:
        result=EMBEDDINGS,
    log:
        DATASET / "embeddings.log",
    resources:
        **runner.resources("report.embed_samples"),
    run:
        runner.run("report.embed_samples", wildcards, input)


rule write_report:
    """Draw the report, and publish it together with its models and maps."""
    input:
        runner.recipe("report.write_report"),
        unpack(findings),
    output:
        drafts=report(
            directory(REPORT),
            patterns=["{name}.html", "figures/{name}.png", "tables/{name}.csv"],
            category="{dataset}",
        ),
    log:
        f"{REPORT}.log",
    threads: runner.threads("report.write_report", REPORT)
    resources:
        **runner.resources("report.write_report"),
    run:
        runner.run("report.write_report", wildcards, input, threads)


rule summarise_runs:
    """Write one row of scores for each run of a task."""
    input:
        runner.recipe("report.summarise_runs"),
        scores=summarised,
    output:
        drafts=directory(SUMMARY),
    log:
        f"{SUMMARY}.log",
    localrule: True
    resources:
        **runner.resources("report.summarise_runs"),
    run:
        runner.run("report.summarise_runs", wildcards, input)
