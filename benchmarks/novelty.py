"""The novelty detector: what it rejects, what it keeps, and what it adds to mapping a scene."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import xarray as xr
from sklearn.base import clone
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bandsift.classification import LDA, SVM, AutoClassifier
from bandsift.locations import INDIAN_PINES
from bandsift.novelty import NoveltyDetector
from bandsift.prediction.apply import predict_file
from bandsift.prediction.model import Model
from benchmarks.harness import find_file, indian_pines, parse_options, print_table, threads, timed
from benchmarks.prediction import make_model
from benchmarks.suite import CLASSES, QUANTITIES, Table, tables

# None stands for whole spectra.
CHANNELS = (None, 10, 6, 3)
FEW_SAMPLES, DRAWS = 20, 5
PEERS = {
    "Local outlier factor": make_pipeline(StandardScaler(), LocalOutlierFactor(novelty=True)),
    "Isolation forest": IsolationForest(random_state=0),
}


def measure(spectra: np.ndarray, channels: int | None) -> np.ndarray:
    """What so many evenly spaced Gaussian filters see, each 6% of the range wide."""
    if channels is None:
        return spectra
    places = (np.arange(spectra.shape[1])[:, None] + 0.5) / spectra.shape[1]
    weights = np.exp(-0.5 * (40 * (places - (np.arange(channels) + 0.5) / channels)) ** 2)
    return spectra @ (weights / weights.sum(axis=0))


def title(channels: int | None) -> str:
    return f"{channels} channels" if channels else "All bands"


def rejected(detector: NoveltyDetector, spectra: np.ndarray, channels: int | None) -> float:
    return 100 * np.mean(detector.predict(measure(spectra, channels)) < 0)


def foreign_to(own: np.ndarray, others: list[np.ndarray]) -> dict[str, np.ndarray]:
    """All on the scale of `own`, so that no check of units or brightness would catch them."""
    bands, low, high = own.shape[1], own.min(), own.max()
    grid = np.linspace(0, 1, bands)
    stretched = [
        np.array([np.interp(grid, np.linspace(0, 1, len(row)), row) for row in other[:20]])
        for other in others
    ]
    scaled = [(other - other.mean()) / other.std() * own.std() + own.mean() for other in stretched]
    return {
        "Other materials": np.vstack(scaled),
        "Noise": np.random.default_rng(0).uniform(low, high, (100, bands)),
        "Flat spectra": np.linspace(low, high, 100)[:, None] + np.zeros(bands),
    }


def score_tables(folder: Path | None, tasks: list[str]) -> None:
    found = {task.split()[0]: table for task, table in tables(folder, tasks)}
    if len(found) < 2:
        return
    rows, random = [], np.random.default_rng(0)
    for channels in CHANNELS:
        shares: list[dict[str, float]] = []
        for name, table in found.items():
            X, others = measure(table.X, channels), [t.X for n, t in found.items() if n != name]
            detector = NoveltyDetector().fit(X, table.y, table.groups)
            draws = (random.choice(len(X), FEW_SAMPLES, replace=False) for _ in range(DRAWS))
            groups = np.arange(len(X)) if table.groups is None else table.groups.to_numpy()
            small = [NoveltyDetector().fit(X[few], groups=groups[few]) for few in draws]
            foreign = foreign_to(table.X, others)
            shares.append(
                {
                    "Genuine": rejected(detector, table.X_test, channels),
                    f"Genuine, {FEW_SAMPLES} to train": np.mean(
                        [rejected(each, table.X_test, channels) for each in small]
                    ),
                    **{kind: rejected(detector, own, channels) for kind, own in foreign.items()},
                }
            )
        means = {kind: np.mean([own[kind] for own in shares]) for kind in shares[0]}
        genuine, flat = ([own[kind] for own in shares] for kind in ("Genuine", "Flat spectra"))
        sizes, names = [len(table.X_test) for table in found.values()], list(found)
        more = {
            "Genuine, all rows pooled": np.average(genuine, weights=sizes),
            "Genuine, at most": f"{max(genuine):.1f} ({names[np.argmax(genuine)]})",
            "Flat, at least": f"{min(flat):.0f} ({names[np.argmin(flat)]})",
        }
        rows.append({"Input": title(channels), **means, **more})
    print_table(f"Rejected (%), mean of {len(found)} tables", rows)


def unseen_auroc(detector: object, spectra: np.ndarray, labels: np.ndarray, train: float) -> float:
    X, X_test, y, y_test = train_test_split(
        spectra, labels, train_size=train, stratify=labels, random_state=0
    )
    return np.mean(
        [
            roc_auc_score(
                y_test != label,
                clone(detector).fit(X[y != label], y[y != label]).score_samples(X_test),
            )
            for label in np.unique(labels)
        ]
    )


def score_unseen(folder: Path | None, quick: bool) -> None:
    spectra, labels = indian_pines()
    some = np.isin(labels, [1, 4, 13]) if quick else slice(None)
    data = {"Indian Pines": (spectra[some], labels[some], 0.15)}
    for _, table in tables(folder, ["grapes variety"]):
        data["Grapes"] = np.vstack([table.X, table.X_test]), np.hstack([table.y, table.y_test]), 0.7
    trials = [(title(channels), NoveltyDetector(), channels) for channels in CHANNELS]
    trials += [(f"{name}, all bands", peer, None) for name, peer in PEERS.items()]
    rows = [
        {"Detector": name}
        | {
            dataset: unseen_auroc(detector, measure(X, channels), y, train)
            for dataset, (X, y, train) in data.items()
        }
        for name, detector, channels in trials
    ]
    print_table("A class left out: mean AUROC", rows)


def score_oregano(folder: Path | None) -> None:
    if path := find_file(folder, "oregano.csv"):
        table, rows = Table(path, "class"), []
        trials = [(title(channels), NoveltyDetector(), channels) for channels in CHANNELS]
        trials += [("All bands, rate 0.05", NoveltyDetector(0.05), None)]
        trials += [("All bands, `simca`", NoveltyDetector(0.05, simca=2), None)]
        for name, detector, channels in trials:
            detector.fit(measure(table.X, channels))
            is_out = detector.predict(measure(table.X_test, channels)) < 0
            counts = {
                label: f"{is_out[own].sum()} of {own.sum()}"
                for label in np.unique(table.y_test)
                for own in [table.y_test == label]
            }
            rows.append({"Input": name, **counts})
        print_table("Oregano: rejected", rows)


def score_scene(folder: Path | None) -> None:
    """The limit comes from held-out fields, as in a study."""
    if not (path := find_file(folder, "indian-pines-fields.npz")):
        return
    (spectra, labels), parts = indian_pines(), np.load(path)
    labelled = xr.load_dataset(INDIAN_PINES).labels.values > 0
    fields, folds, rows = parts["group"][labelled], parts["fold"][labelled], []
    # Thick cloud is bright and white, so it has the light's shape, as the brightest roof has.
    cloud = spectra[spectra.mean(axis=1).argmax()] * np.linspace(1.5, 3, 100)[:, None]
    for channels in CHANNELS:
        X = measure(spectra, channels)
        detector = NoveltyDetector().fit(X, labels, fields)
        answers = [
            NoveltyDetector().fit(X[~held], labels[~held], fields[~held]).predict(X[held])
            for held in folds == np.unique(folds)[1:, None]
        ]
        row = {"Input": title(channels), "Held-out fields": 100 * np.mean(np.hstack(answers) < 0)}
        changed = {"× 0.95": 0.95 * spectra, "× 0.9": 0.9 * spectra, "Cloud": cloud}
        rows.append(
            row | {name: rejected(detector, own, channels) for name, own in changed.items()}
        )
    print_table("Indian Pines: rejected (%)", rows)


def time_maps(quick: bool) -> Iterator[dict[str, object]]:
    """Against the same model with no detector and no check of its range."""
    spectra, labels = (part[::3] for part in indian_pines())
    scene = xr.load_dataset(INDIAN_PINES).sortby("wavelength").cube.values
    with TemporaryDirectory() as name:
        source, output = Path(name, "scene.npy"), Path(name, "map.tif")
        np.save(source, scene if quick else np.tile(scene, (3, 3, 1)))

        def seconds(model: Model, **options: bool) -> float:
            work = partial(predict_file, model, source, output, overwrite=True, **options)
            return timed(work, 2, time.process_time)[0]

        models = [("lda", LDA(), 10), ("lda", LDA(), 200), ("svm", SVM(), 10)]
        models += [("auto", AutoClassifier(), 10), ("auto", AutoClassifier(), 200)] * (not quick)
        for method, classifier, bands in models:
            model = make_model(classifier, spectra, labels, bands)
            checked = seconds(model)
            model.pipeline.detector = None
            plain = seconds(model, any_range=True)
            times = {
                "Without (s)": plain,
                "With (s)": checked,
                "Added (%)": 100 * (checked / plain - 1),
            }
            yield {"Model": method, "Bands": bands, **times}


def time_fits(quick: bool) -> Iterator[dict[str, object]]:
    sizes = [(20, 1), (20, 2000), (1000, 200), (10_000, 200), (100_000, 10), (20_000, 2000)]
    for samples, bands in sizes[: 3 if quick else None]:
        X = np.random.default_rng(0).standard_normal((samples, bands), np.float32).cumsum(axis=1)
        fit, detector = timed(partial(NoveltyDetector().fit, X), clock=time.process_time)
        apply, _ = timed(partial(detector.predict, X), clock=time.process_time)
        yield {"Samples": samples, "Bands": bands, "Fit (s)": fit, "Predict (s)": apply}


def main() -> None:
    options = parse_options(__doc__)
    with threads(1):
        score_tables(options.data, CLASSES[:2] if options.quick else [*QUANTITIES, *CLASSES])
        score_unseen(options.data, options.quick)
        score_oregano(options.data)
        if not options.quick:
            score_scene(options.data)
        print_table("Mapping a scene, in CPU time", list(time_maps(options.quick)))
        print_table("The estimator alone, in CPU time", list(time_fits(options.quick)))


if __name__ == "__main__":
    main()
