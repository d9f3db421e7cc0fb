"""How the band searches and the classifiers' tuning went."""

from collections.abc import Iterator

import pandas as pd
import xarray as xr

from bandsift.evaluation.comparison import PIPELINE
from bandsift.report.blocks import Block, Folded, Table, decimal, title_of
from bandsift.report.findings import Findings, grouped
from bandsift.report.search_figures import Curves, draw_cars, draw_convergence, draw_size_curves
from bandsift.report.style import picture

SPREAD = "Lines are means over the repeats, and shading is their range."
TUNED = {"C": "C", "gamma": "Gamma", "n_components": "Components", "n_evaluations": "Evaluations"}


def search_section(findings: Findings) -> Iterator[Block]:
    by_selector = (("split", "preprocess"), "selector")
    if curves := _curves(findings.selections, "subset_accuracy", *by_selector):
        yield picture(
            draw_size_curves(curves),
            "Accuracy against the number of bands, on the training samples that chose them. "
            f"It shows where more bands stop helping, but runs higher than a test score. {SPREAD}",
        )
    if curves := _curves(findings.selections, "best_fitness", *by_selector):
        caption = f"Convergence of the band searches, on training samples. {SPREAD}"
        yield picture(draw_convergence(curves, "Best fitness"), caption)
    for title, lines in _curves(findings.selections, "rmsecv", *by_selector).items():
        for name, repeats in lines.items():
            caption = f"CARS in {title} / {name}: a line for each repeat, a dot on the run kept."
            yield picture(draw_cars(repeats), caption)
    by_classifier = (("split", "preprocess", "selector"), "classifier")
    if curves := _curves(findings.models, "best_fitness", *by_classifier):
        caption = f"Tuning of C and gamma, on inner folds of the training samples. {SPREAD}"
        yield picture(draw_convergence(curves, "Best inner accuracy"), caption)
    if tuned := [model for model in findings.models if "inner_accuracy" in model]:
        yield Folded("The settings that tuning found", [Table(_tuned_table(tuned), labels=5)])


def _curves(results: list[xr.Dataset], variable: str, panel: tuple[str, ...], line: str) -> Curves:
    panels = grouped([result for result in results if variable in result], *panel)
    return {
        title_of(key): {name: repeats for (name,), repeats in grouped(members, line).items()}
        for key, members in panels.items()
    }


def _tuned_table(models: list[xr.Dataset]) -> pd.DataFrame:
    rows = (
        {
            **{key.capitalize(): model.attrs[key] for key in ("split", *PIPELINE, "repeat")},
            "Inner accuracy %": decimal(100 * model.inner_accuracy.item()),
            **{
                title: f"{model[name].item():.4g}" for name, title in TUNED.items() if name in model
            },
        }
        for model in models
    )
    return pd.DataFrame(rows).fillna("")
