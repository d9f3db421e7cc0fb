rule fail_for_faults:
    """Make the run end as a failure, when a dataset had to be left out."""
    output:
        NEVER_MADE,
    retries: 0
    localrule: True
    run:
        runner.fail()


rule download_scene:
    """Fetch a public scene into the cache that all projects share."""
    input:
        runner.sources("download_scene"),
    output:
        result=DOWNLOAD,
    log:
        DATASET + "/download.log",
    localrule: True
    resources:
        **runner.resources("download_scene"),
    run:
        runner.run(rule, wildcards, input, output, log, threads)


rule extract_tray:
    """Calibrate one scan, and take the mean spectrum of each object on it."""
    input:
        runner.sources("extract_tray"),
    output:
        result=OBJECTS,
        overlay=TRAY + "/overlay.png",
    log:
        TRAY + "/objects.log",
    group:
        runner.group("extract_tray")
    resources:
        **runner.resources("extract_tray"),
    run:
        runner.run(rule, wildcards, input, output, log, threads)


rule read_samples:
    """Gather the labelled spectra of a scene, a table or a set of trays."""
    input:
        runner.sources("read_samples"),
        download=lambda w: DOWNLOAD.format(**w) if plan.sources.is_downloaded(w.dataset) else [],
        trays=lambda w: expand(OBJECTS, dataset=w.dataset, tray=plan.sources.trays(w.dataset)),
        parts=lambda w: expand(SAMPLES, dataset=plan.sources.parts(w.dataset)),
    output:
        result=SAMPLES,
    log:
        DATASET + "/samples.log",
    resources:
        **runner.resources("read_samples"),
    run:
        runner.run(rule, wildcards, input, output, log, threads)


rule tabulate_objects:
    """List the objects of all trays with their spectra."""
    input:
        runner.sources("tabulate_objects"),
        samples=SAMPLES,
    output:
        table=SPECTRA,
    log:
        DATASET + "/spectra.log",
    resources:
        **runner.resources("tabulate_objects"),
    run:
        runner.run(rule, wildcards, input, output, log, threads)
