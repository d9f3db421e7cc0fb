# The table of contents. Settings are in config/config.yaml, and all logic is in workflow/bandsift/.
from bandsift.planning.runner import Runner

runner = Runner(workflow, config)
plan = runner.plan


include: "rules/paths.smk"
include: "rules/samples.smk"
include: "rules/prepare.smk"
include: "rules/models.smk"
include: "rules/export.smk"
include: "rules/cluster.smk"
include: "rules/report.smk"


rule all:
    default_target: True
    input:
        expand(REPORT, dataset=plan.datasets),
        plan.predictions(PREDICTION),
        plan.files(SUMMARY),
        plan.cluster_files(CLUSTER_SUMMARY),
        FAULTS,


onstart:
    runner.start()


onsuccess:
    runner.finish()


onerror:
    runner.finish()
