# The table of contents. Settings are in config/config.yaml, and all logic is in workflow/bandsift/.
from bandsift.planning.runner import Runner

runner = Runner(workflow, config)
plan = runner.plan


include: "rules/paths.smk"
include: "rules/samples.smk"
include: "rules/prepare.smk"
include: "rules/models.smk"
include: "rules/export.smk"
include: "rules/report.smk"


rule all:
    default_target: True
    input:
        plan.files(REPORT),
        plan.predictions(PREDICTION),
        SUMMARY,


onsuccess:
    runner.print_headlines(HEADLINE)
