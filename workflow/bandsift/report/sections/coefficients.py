"""A linear model as a plain table, for firmware or a spreadsheet."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from bandsift.report.band_lists import band_positions
from bandsift.report.channels import positions_and_widths
from bandsift.report.findings import Findings
from bandsift.report.page.blocks import Attachment, Block, Paragraph


def coefficient_table(
    findings: Findings, model: xr.Dataset, selection: xr.Dataset, name: str
) -> Iterator[Block]:
    """Nothing, unless the model is linear and its channels lie on the spectrum."""
    is_spectral = "centre" in selection or selection.sizes["weight"] == model.sizes.get("channel")
    if "intercept" not in model or not is_spectral or "feature" in selection.coords:
        return
    channels = (
        np.array([selection.centre, selection.width])
        if "centre" in selection
        else positions_and_widths(selection)[:, selection.response_band.values]
    )
    unit = "nm" if band_positions(findings.samples)[1] else "bands"
    terms = pd.DataFrame(channels.T.round(3), columns=[f"centre_{unit}", f"width_{unit}"])
    terms.insert(0, "term", [f"channel {number + 1}" for number in terms.index])
    terms.loc[len(terms), "term"] = "intercept"
    values = np.column_stack([np.atleast_2d(model.coefficient), np.atleast_1d(model.intercept)])
    if findings.classes:
        names = [f"coefficient {name}" for name in findings.names_of(model.fitted_code.values)]
        use = "Each class has a column, and the one with the highest result is the answer."
    else:
        names, use = ["coefficient"], "The result is the prediction."
    yield Attachment(name, terms.join(pd.DataFrame(values.T, columns=names)))
    preprocess = model.attrs["preprocess"]
    first = f" after the preprocessing “{preprocess}”" * (preprocess != "raw")
    yield Paragraph(
        f"The model is linear, and tables/{name}.csv holds it: multiply each channel's value"
        f"{first} by its coefficient, and add them to the intercept. {use}"
    )
