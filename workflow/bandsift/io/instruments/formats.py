"""The table of spectrometers' formats. Imports nothing heavy."""

import re
from pathlib import Path

from bandsift.io.formats.registry import Format


def _read_by(reader: str, suffixes: str, *signatures: bytes) -> Format:
    name = f"{__package__}.{reader}"
    return Format("instrument", tuple(suffixes.split()), signatures, {"spectra": name})


def _not_read(what: str, suffixes: str, remedy: str = "CSV, SPC or JCAMP-DX") -> Format:
    refusal = f"this is {what}, which is not read. Export the spectra as {remedy}."
    return Format("other", tuple(suffixes.split()), refusal=refusal)


ASD = _read_by("asd:read_asd", ".asd", b"ASD", *(b"as%d" % revision for revision in range(2, 9)))
SPC = _read_by("spc:read_spc", ".spc")
OPUS = _read_by("opus:read_opus", "", b"\n\n\xfe\xfe")
JCAMP = _read_by("jcamp_dx:read_jcamp", ".jdx .dx .jcm .jcamp", b"##TITLE")
SED = _read_by("field_text:read_sed", ".sed")
SIG = _read_by("field_text:read_sig", ".sig", b"/*** Spectra Vista SIG", b"///GER SIGNATUR")
# Text in a folder. By itself, such a file may also be a table of many spectra.
COLUMNS = _read_by("columns:read_columns", ".txt .csv .tsv .dpt .dat .prn .asc .xy .tab")
FOLDER = Format("instrument", ())

READ = (ASD, SPC, OPUS, JCAMP, SED, SIG)
NOT_READ = (
    _not_read("a Foss WinISI or ISIscan file", ".nir .cal", "CSV or text"),
    _not_read("a Thermo OMNIC file", ".spa .spg .srs"),
    _not_read("a PerkinElmer Spectrum file", ".sp .fsm"),
    _not_read("a Renishaw WiRE file", ".wdf", "SPC or text"),
    _not_read("a JASCO Spectra Manager file", ".jws .jwb"),
    _not_read("a Shimadzu LabSolutions file", ".ispd", "JCAMP-DX or text"),
    _not_read("an Agilent Cary file", ".bsw .dsw", "CSV"),
    _not_read("an Ocean Optics SpectraSuite file", ".procspec", "text"),
    _not_read("an Avantes AvaSoft file", ".raw8 .rfl8 .abs8 .trm8 .irr8 .roh", "text"),
    _not_read("a VIAVI MicroNIR file", ".sam", "CSV"),
    _not_read("an Unscrambler file", ".unsb .00d", "CSV or MAT"),
    _not_read("an R data file", ".rda .rdata .rds", "CSV, with write.csv"),
    _not_read("a Julia data file", ".jld .jld2", "CSV"),
    _not_read("a Parquet or Feather table", ".parquet .feather", "CSV"),
)
BY_SUFFIX = {suffix: row for row in (*READ, *NOT_READ) for suffix in row.suffixes}


def is_numbered(suffix: str) -> bool:
    """OPUS and ASD's older software count measurements in the suffix: soil.0, soil.001."""
    return bool(re.fullmatch(r"\.\d{1,4}", suffix))


def _only_looks_like(row: Format, start: bytes) -> bool:
    """A table may begin with the letters ASD, and Shimadzu heads plain columns with ##TITLE."""
    if row is JCAMP:
        return not re.search(rb"(?i)##(JCAMP|XY|NTUPLES|BLOCKS|NPOINTS|PEAK)", start)
    return row is ASD and b"\0" not in start


def instrument_format(path: Path, start: bytes) -> Format | None:
    """The format of a file that begins with `start`, if it is a spectrometer's."""
    opening = start.removeprefix(b"\xef\xbb\xbf").lstrip(b" \r")
    for row in READ:
        if opening.startswith(row.signatures) and not _only_looks_like(row, start):
            return row
    named = BY_SUFFIX.get(path.suffix.lower())
    # Text is also saved as .spc or .cal, such as AVIRIS's lists of wavelengths.
    return named if b"\0" in start or named not in (SPC, *NOT_READ) else None
