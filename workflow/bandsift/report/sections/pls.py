"""The usual diagnostics of a PLS model, if the study has one."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from bandsift.evaluation.comparison import PIPELINE
from bandsift.report.figures.models import (
    ERROR_CURVES,
    draw_components,
    draw_influence,
    draw_on_spectrum,
)
from bandsift.report.findings import Findings, where
from bandsift.report.page.blocks import Attachment, Block, Paragraph, Picture, title_of
from bandsift.report.sections.explanation import channels_of, curve_table

ROUNDING = 1e-20


def pls_section(findings: Findings) -> Iterator[Block]:
    if (model := _best_pls_fit(findings)) is None:
        return
    pipeline = {key: model.attrs[key] for key in PIPELINE}
    selection = findings.selection_of(model)
    which = (
        "the exported model"
        if model is findings.final_model
        else f"the top-ranked PLS pipeline, in its first fit under the split {model.attrs['split']}"
    )
    yield Paragraph(
        f"This is {title_of(tuple(pipeline.values()))}, {which}. "
        f"Its number of components is {int(model.n_components)}."
    )
    for variable in ERROR_CURVES.keys() & model.keys():
        fits = where(findings.models, split=findings.lead, **pipeline)
        figure = draw_components(model, [fit for fit in fits if fit is not model], variable)
        caption = "The error on inner folds of the training samples, which chose that number."
        yield Picture("pls-components", figure, caption)
    yield from _on_spectrum(findings, model, selection)
    yield from _influence(findings, model)


def _best_pls_fit(findings: Findings) -> xr.Dataset | None:
    fits = (
        where(findings.models, split=split, **dict(zip(PIPELINE, pipeline, strict=True)))[0]
        for split, ranking in findings.rankings.items()
        for pipeline in ranking.index
    )
    if "vip" in findings.final_model:
        return findings.final_model
    return next((fit for fit in fits if "vip" in fit), None)


def _on_spectrum(findings: Findings, model: xr.Dataset, selection: xr.Dataset) -> Iterator[Block]:
    bands, channels = channels_of(selection)
    if not len(channels):
        return
    coefficients = model.coefficient.transpose(..., "channel").values[..., channels]
    curves = {"Coefficient": coefficients, "VIP": model.vip.values[channels]}
    yield Picture(
        "pls-coefficients",
        draw_on_spectrum(findings.samples, findings.key, bands, curves),
        f"{findings.key.caption}. Below are the coefficients of the preprocessed bands, and "
        "each band's variable importance in projection (VIP), which is above 1 for more than an "
        "average share.",
    )
    columns = {"coefficient": coefficients}
    if "fitted_class" in model.dims:
        trained = findings.samples.label.values[model.trained.values]
        names = findings.names_of(np.unique(trained))
        columns = {f"coefficient {n}": row for n, row in zip(names, coefficients, strict=True)}
    yield curve_table(bands, "pls-coefficients", {**columns, "vip": curves["VIP"]})


def _influence(findings: Findings, model: xr.Dataset) -> Iterator[Block]:
    trained = model.trained.values
    table = pd.DataFrame(findings.identify(trained))
    names = table.get("sample_id")
    if names is None:
        names = "row " + table.row.astype(str) + ", column " + table.column.astype(str)
    labels = findings.samples.label.values[trained]
    leverage, residual = model.leverage.values, model.spectral_residual.values
    # As many components as the channels have dimensions leave nothing but rounding errors.
    is_exact = residual.max() < ROUNDING * findings.samples.spectra.values[trained].var()
    yield Picture(
        "pls-influence",
        draw_influence(leverage, residual * (not is_exact), labels, names.tolist(), findings.key),
        "Training samples. Those far to the right pull hard on the model; the line is at three "
        "times the mean leverage. "
        + (
            "The components describe these few channels fully, so there are no residuals."
            if is_exact
            else "Those high up have spectra that it does not describe."
        ),
    )
    distances = {name: model[name].values for name in ("leverage", "spectral_residual")}
    yield Attachment("pls-influence", table.assign(**distances))
