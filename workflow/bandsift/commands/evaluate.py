"""`bandsift evaluate`: a saved model on new labelled data."""

import json
from pathlib import Path
from typing import Any

from bandsift.commands.labelled import predict_labelled
from bandsift.errors import InputError
from bandsift.files import write_text
from bandsift.prediction.apply import Prediction
from bandsift.prediction.model import load_model
from bandsift.report.new_data import Assessment, assess, assess_quantity
from bandsift.report.page.blocks import Caution
from bandsift.report.page.render import render_page


def evaluate_file(model_file: Path, source: Path, output: Path, settings: dict[str, Any]) -> str:
    """Write the scores, the report and its figures and tables. Returns what to tell the user."""
    page, folder = output.with_suffix(".html"), output.with_suffix(".files")
    if output.suffix.lower() != ".json":
        raise InputError(f"{output}: the output's name must end in .json.")
    given = [
        model_file,
        source,
        *(Path(settings.get(k, source)) for k in ("labels", "target", "mask")),
    ]
    if output.exists() and any(path.exists() and output.samefile(path) for path in given):
        raise InputError(f"{output} is an input. Choose another name.")
    existing = [str(path) for path in (output, page, folder) if path.exists()]
    if existing and not settings.get("overwrite"):
        raise InputError(
            f"This would replace what already exists: {', '.join(existing)}. "
            "Choose another name, or pass --overwrite."
        )

    model = load_model(model_file, settings.get("trusted", ()))
    prediction = Prediction(
        model,
        settings.get("resample", False),
        settings.get("any_range", False),
        unknown=settings.get("unknown"),
    )
    result = (_assess_values if model.about.quantity else _assess_classes)(
        prediction, source, settings
    )
    if prediction.screen.authenticates:
        result.record["task"] = "authentication"
    if warning := prediction.check_drift(source):
        result.lines.append(warning)
        result.sections["Answer"] = [*result.sections["Answer"], Caution(warning)]
    drift = prediction.writer.outcome.drift
    result.record["drift"] = drift and drift._asdict()
    header = {
        "name": f"{model.about.dataset} model on {source.name}",
        "outline": f"{model.about.pipeline.replace('/', ' / ')}, not retrained",
        "credit": None,
    }
    write_text(page, render_page(header, result.sections, folder, "model", names=result.names))
    write_text(output, json.dumps(result.record, indent=1, allow_nan=False))
    return "\n".join([*result.lines, f"Wrote {output} and {page}"])


def _assess_classes(prediction: Prediction, source: Path, settings: dict[str, Any]) -> Assessment:
    if "target" in settings:
        raise InputError("This model names classes, so give them with --label or --labels.")
    return assess(
        predict_labelled(prediction, source, settings),
        prediction.model.about.class_names,
        settings.get("metric"),
        settings.get("probability_sample", False),
    )


def _assess_values(prediction: Prediction, source: Path, settings: dict[str, Any]) -> Assessment:
    quantity = prediction.model.about.quantity
    assert quantity is not None
    unused = [key for key in ("label", "field", "probability_sample") if settings.get(key)]
    if unused := unused + ["metric"] * (settings.get("metric", "rmse") != "rmse"):
        raise InputError(
            f"This model predicts the quantity '{quantity.name}', so "
            f"--{unused[0].replace('_', '-')} has no use. Name the measured values with --target."
        )
    answers = predict_labelled(prediction, source, {"target": quantity.name, **settings})
    return assess_quantity(answers, quantity.name, quantity.margins)
