# Paths follow the stages, so ten classifiers share one selection.
DATASET = "results/{dataset}"
TRAY = DATASET + "/trays/{tray}"
REPEAT = DATASET + "/{split}/{repeat}"
PREPROCESS = REPEAT + "/{preprocess}"
SELECTOR = PREPROCESS + "/{selector}"
CLASSIFIER = SELECTOR + "/{classifier}"

DOWNLOAD = DATASET + "/download.nc"
OBJECTS = TRAY + "/objects.nc"
SAMPLES = DATASET + "/samples.nc"
SPECTRA = DATASET + "/spectra.csv"
SPLIT = REPEAT + "/split.nc"
OUTLIERS = REPEAT + "/outliers.nc"
TRAINING = PREPROCESS + "/training.nc"
SELECTION = SELECTOR + "/selection.nc"
MODEL = CLASSIFIER + "/model.nc"
SCORES = CLASSIFIER + "/scores.nc"
CHOICE = DATASET + "/choice.nc"
CHOSEN_NAME = DATASET + "/choice.txt"
# The refit on every labelled sample passes through the same rules as any repeat.
FINAL_TRAINING, FINAL_SELECTION, FINAL_MODEL = (
    path.replace("{split}/{repeat}", "final/all") for path in (TRAINING, SELECTION, MODEL)
)
EXPORTED = DATASET + "/model.skops"
EXPORTED_BY_NAME = DATASET + "/models/{preprocess}.{selector}.{classifier}.skops"
OWN_MAP = DATASET + "/map.tif"
PREDICTION = "results/predictions/{prediction}.{suffix}"
MAP = DATASET + "/{split}/map.nc"
PIXELS = DATASET + "/pixels.nc"
CLUSTERING = CLASSIFIER + "/clustering.nc"
CLUSTERS = CLASSIFIER + "/clusters.nc"
CLUSTER_EXPORT = DATASET + "/clusters/{preprocess}.{selector}.{classifier}"
CLUSTER_SUMMARY = "results/clustering.csv"
EMBEDDINGS = DATASET + "/embeddings.nc"
REPORT = DATASET + "/report.html"
HEADLINE = DATASET + "/headline.txt"
SUMMARY = "results/summary.csv"
NEVER_MADE = ".snakemake/bandsift/no-faults"
FAULTS = [NEVER_MADE] if plan.faults else []


wildcard_constraints:
    dataset="[^/.]+",
    tray="[^/.]+",
    split="[^/.]+",
    repeat=r"[1-9]\d*|inner-\d|all",
    preprocess="[^/.]+",
    selector="[^/.]+",
    classifier="[^/.]+",
    prediction="[^/.]+",
    suffix="tif|csv",
