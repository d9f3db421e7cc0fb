"""ENVI headers, and ESRI's BIL/BIP/BSQ headers translated into the same fields."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bandsift.errors import InputError
from bandsift.io.text import read_text
from bandsift.io.wavelengths import BandList, find_unit

MAX_BYTES = 10 * 2**20
DATA_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
WAVELENGTH_FIELDS = ("wavelength", "wavelengths", "wavenumber", "wavenumbers")
ESRI_NAMES = {
    "nrows": "lines",
    "ncols": "samples",
    "nbands": "bands",
    "layout": "interleave",
    "skipbytes": "header offset",
    "nodata": "data ignore value",
}


@dataclass(frozen=True)
class Header:
    """Fields by lower-case name, each with every value given for it, without braces."""

    path: Path
    fields: dict[str, list[str]]

    def text(self, name: str) -> str | None:
        values = list(dict.fromkeys(value for value in self.fields.get(name, ()) if value))
        if len(values) > 1:
            raise self.error(f"'{name}' is given twice ({values[0][:30]} and {values[1][:30]})")
        return values[0] if values else None

    def items(self, name: str) -> list[str]:
        text = self.text(name)
        return [" ".join(item.split()) for item in text.split(",")] if text else []

    def numbers(self, name: str, count: int | None = None) -> np.ndarray | None:
        """A list of numbers. The `count` expected tells decimal commas from separators."""
        if not (text := self.text(name)):
            return None
        words = re.findall(r"[^\s,;]+", text)
        # Software in some locales writes {450,5, 490,75}.
        with_decimal_commas = [word.strip(",") for word in re.findall(r"[^\s;]+", text)]
        if "." not in text and len(words) != count == len(with_decimal_commas):
            words = [word.replace(",", ".") for word in with_decimal_commas]
        return np.array([self._number(name, word) for word in words])

    def exactly(self, name: str, count: int) -> np.ndarray | None:
        values = self.numbers(name, count)
        if values is not None and len(values) != count:
            raise self.error(f"the header lists {len(values)} values of '{name}', not {count}")
        return values

    def number(self, name: str) -> float | None:
        values = self.exactly(name, 1)
        return None if values is None else float(values[0])

    def integer(self, name: str, default: int | None = None, least: int = 0) -> int:
        if (value := self.number(name)) is None:
            if default is None:
                raise self.error(f"the header has no '{name}'")
            return default
        if not value.is_integer() or value < least:
            raise self.error(f"'{name}' is {value:g}, not a whole number from {least} up")
        return int(value)

    def wavelengths(self, count: int | None = None) -> np.ndarray | None:
        lists = (self.numbers(name, count) for name in WAVELENGTH_FIELDS)
        return next((values for values in lists if values is not None), None)

    def wavelength_unit(self) -> str | None:
        """Programs that know no wavenumbers leave the unit at its default, and title the axis."""
        title = next(iter(self.items("z plot titles")), "")
        field = next(filter(self.text, WAVELENGTH_FIELDS), "")
        texts = [self.text(f"wavelength {word}") for word in ("units", "unit")]
        units = [unit for unit in map(find_unit, [*texts, field, title]) if unit]
        # Elsewhere a title may be 'Band Index', above a list of true wavelengths.
        units = [unit for unit in units if unit != "index" or find_unit(texts[0]) == unit]
        description = " ".join(self.fields.get("description", ())).lower()
        if not units and re.search("wave ?number", description):
            return "cm-1" if find_unit(description) == "cm-1" else None
        return "cm-1" if "cm-1" in units else next(iter(units), None)

    def widths(self, count: int | None = None) -> np.ndarray | None:
        """A cube can do without widths, so a faulty list is no error."""
        with suppress(InputError):
            return self.numbers("fwhm", count)
        return None

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}: {cause}. Correct the header, or export the scan again.")

    def _number(self, name: str, word: str) -> float:
        try:
            return float(word)
        except ValueError:
            raise self.error(f"'{word[:30]}' in '{name}' is not a number") from None


def read_wavelengths(path: Path) -> BandList:
    header = read_header(path)
    if (values := header.wavelengths()) is None:
        raise InputError(f"{path} lists no wavelengths. Give a text file, one to a line.")
    return BandList(values, header.wavelength_unit(), header.widths(len(values)), source=path)


def read_header(path: Path) -> Header:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES // 2**20} MiB, too large to be a header.")
    text = read_text(path)
    if re.search(r"(?im)^\s*nrows\s+\d", text):
        return _translate_esri(path, text)
    header = Header(path, {})
    lines = (line.strip() for line in text.splitlines() if not line.lstrip().startswith(";"))
    for line in lines:
        name, equals, value = (part.strip() for part in line.partition("="))
        if not equals:
            if line.startswith("{") and header.fields:
                # The list starts on the line below its name.
                name, value = next(reversed(header.fields)), line
            else:
                continue
        if value.startswith("{"):
            parts, depth = [value], value.count("{") - value.count("}")
            while depth > 0:
                if (part := next(lines, None)) is None:
                    raise header.error(f"the brace after '{name}' is never closed")
                parts.append(part)
                depth += part.count("{") - part.count("}")
            value = "\n".join(parts)[1:].rpartition("}")[0]
        else:
            value = value.partition(";")[0].strip("\"' ")
        name = " ".join(name.lower().replace("_", " ").split())
        header.fields.setdefault(name, []).append(value.strip())
    if not header.fields:
        raise InputError(f"{path} is not an ENVI header: it has no lines such as 'samples = 640'.")
    return header


def _translate_esri(path: Path, text: str) -> Header:
    pairs = re.findall(r"(?m)^[ \t]*([a-z_]+)[ \t]+(\S+)", text.lower())
    esri = Header(path, {name: [value] for name, value in pairs})
    fields = {"bands": "1", "interleave": "bil"}
    fields |= {ESRI_NAMES[name]: value for name, value in pairs if name in ESRI_NAMES}
    bits = esri.integer("nbits", 8)
    kind = {"signedint": "i", "float": "f"}.get(esri.text("pixeltype") or "", "u")
    codes = {dtype: code for code, dtype in DATA_TYPES.items()}
    if (code := codes.get(f"{kind}{bits / 8:g}")) is None:
        raise esri.error(f"{bits}-bit values of this pixel type are not supported")
    fields["data type"] = str(code)
    if order := esri.text("byteorder"):
        fields["byte order"] = "1" if order.startswith("m") else "0"
    if esri.text("ulxmap") and esri.text("ulymap"):
        grid = (esri.text(name) or "1" for name in ("ulxmap", "ulymap", "xdim", "ydim"))
        fields["map info"] = f"Arbitrary, 1.5, 1.5, {', '.join(grid)}"
    if listed := re.search(r"(?ims)^\s*wavelengths\s(.*?)wavelengths_end", text):
        fields["wavelength"] = listed[1].strip()
    return Header(path, {name: [value] for name, value in fields.items()})
