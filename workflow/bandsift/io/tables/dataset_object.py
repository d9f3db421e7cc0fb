"""The DataSet objects of Eigenvector's PLS_Toolbox and Solo, in a MAT file."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bandsift.errors import InputError
from bandsift.io.faults import reading

ROWS, COLUMNS = 0, 1


@dataclass(frozen=True)
class DataSet:
    """Each field that describes the data is a cell array of (axis, [values, name], set)."""

    fields: np.ndarray

    @property
    def values(self) -> np.ndarray:
        return self.fields["data"].item()

    @property
    def is_spectra(self) -> bool:
        """Reference values have a name for each column, and no scale along them."""
        has_scale, has_names = (any(self.sets(field, COLUMNS)) for field in ("axisscale", "label"))
        return has_scale or not has_names or self.values.shape[1] > 50

    def sets(self, field: str, axis: int) -> Iterator[tuple[int, str, np.ndarray]]:
        """The number, name and values of each set that is filled in."""
        if field not in (self.fields.dtype.names or ()) or not self.fields[field].item().size:
            return
        cells = np.atleast_3d(self.fields[field].item())[axis]
        for number, (values, *name) in enumerate(cells.T):
            if values.size:
                yield number, "".join(name[0].ravel().astype(str)) if name else "", values.ravel()

    def excluded(self, axis: int) -> np.ndarray:
        """Which rows or columns the user has switched off."""
        numbers = np.arange(1, self.values.shape[axis] + 1)
        included = next((values for *_, values in self.sets("include", axis)), numbers)
        return ~np.isin(numbers, included)

    def lists(self) -> dict[str, np.ndarray]:
        """What is known of each row: labels, classes by name, and reference values."""
        found = {}
        for field in ("label", "class", "axisscale"):
            for number, name, values in self.sets(field, ROWS):
                default = field if number == 0 else f"{field} {number + 1}"
                found[name or default] = (
                    self._class_names(values, number) if field == "class" else values
                )
        if not self.is_spectra:
            names = next(self.sets("label", COLUMNS))[2]
            found |= {str(name).strip(): self.values[:, at] for at, name in enumerate(names)}
        return found

    def _class_names(self, codes: np.ndarray, number: int) -> np.ndarray:
        """Class 0 means that the class is unknown."""
        names = {0.0: ""}
        if "classlookup" in (self.fields.dtype.names or ()):
            tables = self.fields["classlookup"].item()
            pairs = tables[ROWS, number] if tables.size and number < tables.shape[1] else ()
            named = {float(code.item()): "".join(name) for code, name in pairs}
            names = named | ({} if named.get(0, "Class 0") != "Class 0" else names)
        return np.array([names.get(code, f"{code:g}") for code in codes.astype(float)])


def read_dataset_objects(path: Path) -> dict[str, DataSet]:
    from scipy.io import loadmat, whosmat
    from scipy.io.matlab import matfile_version

    with reading(path, "a MAT file"):
        with path.open("rb") as file:
            if file.read(4) == b"\x89HDF" or matfile_version(file)[0] != 1:
                return {}
        names = [name for name, _, kind in whosmat(str(path), appendmat=False) if kind == "object"]
        loaded = loadmat(str(path), appendmat=False, variable_names=names) if names else {}
    objects = {n: DataSet(loaded[n]) for n in names if loaded[n].classname == "dataset"}
    for name, found in objects.items():
        if found.values.ndim != 2 and len(objects) == 1:
            raise InputError(
                f"{path}: the PLS_Toolbox DataSet '{name}' is no matrix of spectra. Save its "
                f"values alone: x = {name}.data; save x.mat x"
            )
    return {name: found for name, found in objects.items() if found.values.ndim == 2}
