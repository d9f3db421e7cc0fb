"""How the band searches, the tuning and the networks' training went."""

from collections.abc import Iterator

import pandas as pd
import xarray as xr

from bandsift.evaluation.comparison import PIPELINE
from bandsift.report.figures.searches import (
    SPREAD,
    draw_cars,
    draw_convergence,
    draw_losses,
    gather_curves,
)
from bandsift.report.findings import Findings
from bandsift.report.page.blocks import Block, Folded, Picture, Table, file_name, title_of

BY_MODEL = ("split", "preprocess", "selector"), ("selector", "model")
LEARNT = {
    "inner_accuracy": "Inner accuracy",
    "inner_rmse": "Inner RMSE",
    "accuracy_before": "Inner accuracy before tuning",
    "accuracy_after": "Inner accuracy after tuning",
    "C": "C",
    "gamma": "Gamma",
    "epsilon": "Epsilon",
    "n_components": "Components",
    "n_evaluations": "Evaluations",
}


def search_section(findings: Findings) -> Iterator[Block]:
    key = findings.method_key
    if curves := gather_curves(findings.selections, "best_fitness"):
        caption = f"Convergence of the band searches, on training samples. {SPREAD}"
        yield Picture("band-search", draw_convergence(curves, "Best fitness", key), caption)
    if curves := gather_curves(findings.selections, "rmsecv"):
        caption = "CARS: a line for each repeat, and a mark on the run whose bands were kept."
        yield Picture("cars", draw_cars(curves, key), caption)
    networks = [model for model in findings.models if "loss" in model]
    others = [model for model in findings.models if "loss" not in model]
    if curves := gather_curves(others, "best_fitness", *BY_MODEL):
        caption = f"Tuning of C and gamma, on inner folds of the training samples. {SPREAD}"
        yield Picture(
            "svm-tuning",
            draw_convergence(
                curves, "Best inner accuracy" if findings.classes else "Lowest inner RMSE", key
            ),
            caption,
        )
    # Tuned heads share their network's training, so each network is drawn once.
    trained = {
        n.loss.values.tobytes(): n
        for n in reversed([n for n in networks if n.attrs["repeat"] in ("1", "1-fold-1")])
    }
    for network in reversed(trained.values()):
        place = tuple(network.attrs[name] for name in ("split", *PIPELINE))
        caption = f"Training of {title_of(place)} in its first fit."
        yield Picture(file_name("losses", *place), draw_losses(network), caption)
    if curves := gather_curves(networks, "best_fitness", *BY_MODEL):
        caption = f"Tuning of the softmax heads, on inner validation samples. {SPREAD}"
        yield Picture("head-tuning", draw_convergence(curves, "Cross-entropy", key), caption)
    telling = {"inner_accuracy", "inner_rmse", "accuracy_before", "member_weight"}
    if tuned := [model for model in findings.models if telling & model.keys()]:
        data = pd.DataFrame(map(_learnt, tuned))
        cells = data.map(lambda cell: f"{cell:.4g}" if isinstance(cell, float) else cell, "ignore")
        table = Table("tuning", cells.fillna(""), labels=5, data=data)
        yield Folded("What tuning and inner validation found", [table])


def _learnt(model: xr.Dataset) -> dict[str, object]:
    row = {key.capitalize(): model.attrs[key] for key in ("split", *PIPELINE, "repeat")}
    row |= {title: model[name].item() for name, title in LEARNT.items() if name in model}
    if "member_weight" in model:
        row |= {f"Weight of {name}": w for name, w in model.member_weight.to_series().items()}
    return row
