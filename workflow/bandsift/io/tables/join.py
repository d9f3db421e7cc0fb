"""Labels that are kept in a second file or sheet."""

from contextlib import suppress
from pathlib import Path

import pandas as pd

from bandsift.errors import InputError
from bandsift.io.instruments.collection import list_sheets
from bandsift.io.instruments.listing import MOST_SHEETS, spectrum_names
from bandsift.io.tables.cells import Row, fold_name, read_cells
from bandsift.io.tables.file_names import match_files
from bandsift.io.tables.layout import MOST_TITLE_ROWS, count_numbers
from bandsift.io.tables.mat import read_mat_columns
from bandsift.io.tables.parts import FILE, TableParts, list_some, text_frame
from bandsift.io.tables.roles import match_column
from bandsift.io.tables.words import READING, names_a_column, names_a_sample, words_of


def join_labels(
    parts: TableParts, path: Path, sheet: str | None, label: str | None, sample: str | None
) -> list[str]:
    """Add the columns of a labels table to `parts`, and return their names."""
    source = f"{path}, sheet '{sheet}'" if sheet else str(path)
    count = len(parts.values)
    if path.suffix.lower() == ".mat":
        extra = read_mat_columns(path, count)
    else:
        extra = _read_columns(read_cells(path, sheet), source, count, label)
    if parts.is_files:
        theirs, left, right, _ = match_files(
            parts.columns[FILE], extra, match_column(label, extra), source
        )
        extra = _join_by_key(parts, extra, (FILE, theirs), (left, right), label, source)
    elif keys := _find_keys(parts, extra, label, sample):
        compared = _comparable(parts.columns[keys[0]], extra[keys[1]])
        extra = _join_by_key(parts, extra, keys, compared, label, source)
    elif len(extra) == count:
        parts.notes.append(f"The rows of {source} are matched to the spectra by their order.")
    else:
        raise InputError(
            f"{source} has {len(extra)} rows, but {parts.source} has {count} spectra. Give one "
            "label for each, in order, or give both files a column that names the sample."
        )
    # Where both have a column of one name, the labels file's is the one that the name means.
    fields = [(name, frame[name].tolist()) for frame in (extra, parts.columns) for name in frame]
    parts.columns = text_frame(fields, list(parts.columns.index))
    return list(extra)


def find_label_sheets(folder: Path) -> list[Path]:
    """The tables among a folder's spectra that name their files, and are no predictions."""
    files, found = pd.Series(spectrum_names(folder)), []
    for path in list_sheets(folder)[:MOST_SHEETS]:
        with suppress(InputError):
            sheet = _read_columns(read_cells(path), str(path), len(files), None)
            match_files(files, sheet, None, str(path))
            if "predicted" not in sheet:
                found.append(path)
    return found


def _read_columns(rows: list[Row], source: str, count: int, label: str | None) -> pd.DataFrame:
    if not rows:
        raise InputError(f"{source} is empty. Give a table of labels.")
    top = [row.cells for row in rows[:MOST_TITLE_ROWS]]
    naming = (at for at, cells in enumerate(top) if label and match_column(label, cells))
    widths = [len(set(cells) - {""}) for cells in top]
    widest = next(at for at, width in enumerate(widths) if width >= widths[len(top) // 2])
    start = next(naming, widest)
    names = top[start]
    width = max(len(row.cells) for row in rows[start:])
    has_header = _is_header(names, top[start + 1 :], len(rows) - start - count, label)
    body = rows[start + has_header :]
    names = (names if has_header else ["label"] * (width == 1)) + [""] * width
    cells = zip(*(row.padded(width) for row in body), strict=True)
    columns = [
        (names[at] or f"column {at + 1}", list(column))
        for at, column in enumerate(cells)
        if any(column)
    ]
    return text_frame(columns, [f"line {row.line}" for row in body])


def _is_header(cells: list[str], below: list[list[str]], surplus: int, label: str | None) -> bool:
    """`surplus` is how many more rows there are, counting this one, than spectra."""
    if any(a == b != "" for row in below for a, b in zip(cells, row, strict=False)):
        return False  # A heading does not come again.
    if (label and match_column(label, cells)) or any(map(names_a_column, cells)):
        return True
    return surplus == 1 or (surplus != 0 and not count_numbers(cells))


def _find_keys(
    parts: TableParts, extra: pd.DataFrame, label: str | None, sample: str | None
) -> tuple[str, str] | None:
    """The columns, one in each table, that name the same samples or scans."""
    ours = parts.columns
    if sample and (mine := match_column(sample, ours)) and (theirs := match_column(sample, extra)):
        return mine, theirs

    def identifies(name: str) -> bool:
        return name == parts.titles or names_a_sample(name) or bool(words_of(name) & READING)

    pairs = []
    for mine in ours:
        for theirs in extra:
            if label and fold_name(theirs) == fold_name(label):
                continue
            left, right = _comparable(ours[mine], extra[theirs])
            same_name = fold_name(mine) == fold_name(theirs) and not mine.startswith("column ")
            shared = left.isin(set(right) - {""}).mean()
            distinct = right.is_unique and count_numbers(right.tolist()) < len(right)
            declared = (identifies(mine) or mine == match_column(sample, ours)) and identifies(
                theirs
            )
            if (same_name and (declared or right.is_unique)) or (
                shared > 0.5 and (declared or distinct)
            ):
                pairs.append(((shared > 0.5, same_name, right.nunique()), mine, theirs))
    return max(pairs, key=lambda pair: pair[0])[1:] if pairs else None


def _comparable(left: pd.Series, right: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Ids without case or the leading zeros that a spreadsheet drops, if they stay distinct."""
    loose = [
        cells.str.casefold().str.replace(r"^0+(?=\d+$)", "", regex=True) for cells in (left, right)
    ]
    if loose[1].nunique() == right.nunique():
        return loose[0], loose[1]
    return left, right


def _join_by_key(
    parts: TableParts,
    extra: pd.DataFrame,
    keys: tuple[str, str],
    compared: tuple[pd.Series, pd.Series],
    label: str | None,
    source: str,
) -> pd.DataFrame:
    (mine, theirs), (left, right) = keys, compared
    parts.notes.append(f"The rows of {source} are matched to the spectra by '{theirs}'.")
    kept = extra.drop(columns=theirs) if fold_name(theirs) == fold_name(mine) else extra
    if left.tolist() == right.tolist():
        return kept
    kept, right = kept[(right != "").to_numpy()], right[right != ""]
    if not left.isin(right).any():
        raise InputError(
            f"No '{theirs}' in {source} ({list_some(extra[theirs].unique(), 3)}) matches one in "
            f"{parts.source} ({list_some(parts.columns[mine].unique(), 3)}). Spell them alike."
        )
    clashes = kept.groupby(right.to_numpy()).transform("nunique") > 1
    unsettled = [name for name in kept if clashes[name].any()]
    if name := match_column(label, unsettled) if label else next(iter(unsettled), None):
        place = clashes[name].idxmax()
        raise InputError(
            f"{source}, {place}: '{extra[theirs][place]}' is listed again with another '{name}'. "
            "Give each sample one label, or list every spectrum in the same order in both files."
        )
    first = ~right.duplicated().to_numpy()
    by_key = kept.drop(columns=unsettled)[first].set_axis(right[first])
    if unmatched := list(parts.columns[mine][~left.isin(right)].unique()):
        parts.notes.append(f"{source} does not list {list_some(map(repr, unmatched))}.")
    return by_key.reindex(left).fillna("")
