"""Which rows of a table are replicates of one sample, where the user has not said."""

import re

import pandas as pd

from bandsift.errors import InputError
from bandsift.io.tables.parts import TableParts, list_some
from bandsift.io.tables.quantities import is_continuous
from bandsift.io.tables.roles import divide_alike, is_nested
from bandsift.io.tables.words import READING, REPLICATE, SAMPLE, THING, names_a_sample, words_of

_EXTENSION = r"(?:\.[A-Za-z]\w{1,3}){0,2}$"
_REPLICATE_MARK = re.compile(
    rf"(?i)[-_. ]*(?<![a-z])(?:rep(?:licate)?|scan|side)[-_. ]*\w{{1,3}}{_EXTENSION}"
)
_COUNTER = re.compile(
    r"(?:[-_. ]+(?:[rR]?\d+|[A-Za-z])"  # A7-2, A7_r2, jar (G) b
    r"|(?<=\d)(?:[A-Za-z]|[rR]\d+)"  # A7b, A7r2
    r"| ?\(\d+\)"  # A7 (2)
    r"|\d{5}(?=\.[Aa][Ss][Dd])"  # A700002.asd: ASD's software appends five digits
    rf"|(?<=[A-Za-z])0\d{{2,}}){_EXTENSION}"  # leafA002
)
FEWEST_MEASURED_SAMPLES = 10


def find_replicates(
    parts: TableParts, label: str | None, is_quantity: bool
) -> tuple[str | None, pd.Series | None]:
    """The column that identifies samples, if one evidently does, and the ids that it gives.

    Where replicates may exist but cannot be told, a labelled table is refused.
    """
    columns, titles, source, notes = parts.columns, parts.titles, parts.source, parts.notes
    others = [name for name in columns if name != label and (columns[name] != "").any()]
    named = [name for name in others if name == titles or names_a_sample(name)]
    labels = columns[label] if label else None
    repeating = _distinct_divisions(columns, [name for name in named if _repeats(columns[name])])
    if labels is not None and not is_quantity:
        # 'fruit' or 'class id' that merely restates the class says nothing of replicates.
        repeating = [
            name
            for name in repeating
            if words_of(name) & SAMPLE or not is_nested(labels, columns[name])
        ]
    unique = [name for name in others if not _repeats(columns[name])]
    if len(repeating) <= 1:
        for name in repeating or [n for n in unique if n in named or words_of(n) & READING]:
            if (stems := _without_counters(columns[name], labels, is_quantity)) is not None:
                notes.append(
                    f"Names in '{name}' such as '{columns[name].iloc[0]}' are taken as replicates "
                    f"of '{stems.iloc[0]}'. If they are not, name the column as `sample`."
                )
                return name, stems
    if len(repeating) == 1:
        notes.append(f"Rows with the same '{repeating[0]}' are taken as replicates of one sample.")
        return repeating[0], columns[repeating[0]]
    own = max((name for name in unique if name in named), key=_names_a_thing, default=None)
    trusted = bool(own and _names_a_thing(own))
    if is_quantity and labels is not None:
        if not (repeating or trusted) and (runs := _runs_of_one_value(labels)) is not None:
            notes.append(
                f"Neighbouring rows with the same '{label}' are taken as replicates of one sample. "
                "If they are not, set `sample: false`."
            )
            return label, runs
        others = [name for name in others if not _is_measured(columns[name])]
    doubts = repeating or _suspects(columns, others, labels, trusted, is_quantity)
    if doubts:
        question = (
            f"some rows may be replicates of one sample, judging by {list_some(map(repr, doubts))}."
            " Name the column that identifies a sample as `sample`, or set `sample: false` if every"
            " row is a sample of its own."
        )
        if label:
            raise InputError(f"{source}: {question}")
        notes.append(question[0].upper() + question[1:])
        return None, None
    notes.append("No column shows replicates, so only spectra that are near copies stay together.")
    return own, columns[own] if own else None


def without_counter(name: str) -> str:
    """'A7' from 'A7_rep2' or 'A7-2.sed'."""
    marked = _REPLICATE_MARK.sub("", name)
    return _COUNTER.sub("", name) if marked == name else marked


def _names_a_thing(name: str) -> bool:
    return bool(words_of(name) & THING)


def _is_measured(cells: pd.Series) -> bool:
    return is_continuous(cells) and not cells[cells != ""].str.isdecimal().all()


def _runs_of_one_value(values: pd.Series) -> pd.Series | None:
    """The place where each row's run of equal values starts, if most rows lie in such runs."""
    starts = values.index.to_series().where(values != values.shift()).ffill()
    sizes = starts.value_counts()
    is_usual = sizes[sizes > 1].sum() >= 0.6 * len(values)
    return starts if is_usual and len(sizes) >= FEWEST_MEASURED_SAMPLES else None


def _suspects(
    columns: pd.DataFrame,
    names: list[str],
    labels: pd.Series | None,
    trusted: bool,
    is_quantity: bool,
) -> list[str]:
    """Columns that count replicates, or that cut each class into many small groups."""
    counters = [
        n for n in names if words_of(n) & REPLICATE and 1 < columns[n].nunique() < len(columns)
    ]
    if labels is None or (trusted and not counters):
        return counters
    return [n for n in names if _looks_like_samples(columns[n], labels, is_quantity)] + counters


def _looks_like_samples(cells: pd.Series, labels: pd.Series, is_quantity: bool) -> bool:
    filled = cells != ""
    sizes = cells[filled].value_counts()
    if filled.mean() < 0.5 or len(sizes) < 2 or sizes[sizes > 1].sum() < 0.6 * filled.sum():
        return False
    if is_nested(cells, labels):
        classes = labels[labels != ""].nunique()
        return len(sizes) >= (FEWEST_MEASURED_SAMPLES if is_quantity else 2 * classes)
    if is_quantity:
        return False
    # Ids that restart in each class: many short runs of equal length.
    runs = (cells != cells.shift()).cumsum().value_counts()
    return len(sizes) >= 5 and runs.nunique() == 1 and 1 < runs.iloc[0] <= 10


def _without_counters(
    cells: pd.Series, labels: pd.Series | None, is_quantity: bool
) -> pd.Series | None:
    """'A7' from 'A7_rep2' or 'A7-2', if that leaves several samples in each class."""
    marked = cells.str.replace(_REPLICATE_MARK, "", regex=True)
    if 1 < marked.nunique() < cells.nunique():
        return marked
    stems = cells.str.replace(_COUNTER, "", regex=True)
    if labels is None or _repeats(cells) or not is_nested(stems, labels):
        return None
    return stems if _looks_like_samples(stems, labels, is_quantity) else None


def _repeats(cells: pd.Series) -> bool:
    return not cells[cells != ""].is_unique


def _distinct_divisions(columns: pd.DataFrame, names: list[str]) -> list[str]:
    return [
        name
        for at, name in enumerate(names)
        if not any(divide_alike(columns[name], columns[other]) for other in names[:at])
    ]
