"""Writers of spectrometers' files, from each format's published layout."""

import struct

import numpy as np

NM = np.arange(400.0, 1000, 10)


def leaves(count, bands=NM, seed=0):
    """Smooth spectra with four decimals; those at odd places have a further peak."""
    rng = np.random.default_rng(seed)
    along = np.linspace(0, 1, len(bands))
    peak = np.arange(count)[:, None] % 2 * 0.1 * np.exp(-(((along - 0.5) / 0.1) ** 2))
    base = rng.uniform(0.2, 0.5, (count, 1)) + 0.1 * np.sin(3 * along) + peak
    return (base + rng.normal(0, 0.004, base.shape)).round(4)


def _lines(form, *columns):
    return "".join(form % row for row in zip(*columns, strict=True))


def asd(path, x, y, revision=7, has_reference=True):
    header = bytearray(484)
    header[:3] = b"ASD" if revision == 1 else b"as%d" % revision
    header[186], header[199] = 1, 0 if revision == 1 else 2
    struct.pack_into("<ff", header, 191, x[0], x[1] - x[0])
    struct.pack_into("<H", header, 204, len(x))
    if revision == 1:
        return path.write_bytes(header + y.astype("<f4").tobytes())
    white = np.linspace(2000, 30000, len(x))
    between = struct.pack("<hddH", -has_reference, 0, 0, 5) + b"panel"
    return path.write_bytes(header + (y * white).tobytes() + between + white.tobytes())


def sed(path, x, y):
    head = f"Comment: 1 2 3\nVersion: 2.2\nChannels: {len(x)}\nColumns [4]:\nData:\n"
    names = "Wvl\tNorm. DN (Ref.)\tNorm. DN (Target)\tReflect. %\n"
    rows = _lines("%6.1f\t5.000000E+002\t%.6E\t%8.4f\n", x, 500 * y, 100 * y)
    path.write_text(head + names + rows, newline="\r\n")


def sig(path, x, y):
    head = "/*** Spectra Vista SIG Data ***/\nintegration= 70.0, 9.0, 7.0\ndata= \n"
    path.write_text(head + _lines("%.1f  1000.00  %.2f  %.2f\n", x, 1000 * y, 100 * y))


def text(path, x, y, head="", form="%g,%.4f\n"):
    path.write_text(head + _lines(form, x, y))


def jcamp(path, x, y, unit="NANOMETERS"):
    whole = np.round(y * 10_000).astype(int)
    rows = (f"{x[at]:g} {' '.join(map(str, whole[at : at + 10]))}\n" for at in range(0, len(x), 10))
    path.write_text(
        f"##TITLE=leaf\n##JCAMP-DX=4.24 $$ a remark\n##XUNITS={unit}\n##YUNITS=REFLECTANCE\n"
        f"##RESOLUTION=8\n##XFACTOR=1\n##YFACTOR=0.0001\n##FIRSTX={x[0]}\n##LASTX={x[-1]}\n"
        f"##NPOINTS={len(x)}\n##XYDATA=(X++(Y..Y))\n{''.join(rows)}##END=\n"
    )


def spc(path, x, y, axis=3):
    """Whole numbers, whose scale only the main header gives."""
    header = struct.pack("<BcBbIddIBB", 0, b"K", 0, 1, len(x), x[0], x[-1], 1, axis, 129)
    path.write_bytes(header.ljust(512 + 32, b"\0") + (y * 2**31).round().astype("<i4").tobytes())


def opus(path, x, y):
    """Absorbance and transmittance, on an axis of wavenumbers."""

    def parameters(**fields):
        kinds = {int: (0, "<i"), float: (1, "<d"), bytes: (2, "4s")}
        packed = b""
        for name, value in fields.items():
            code, form = kinds[type(value)]
            packed += struct.pack("<4shh", name.encode(), code, struct.calcsize(form) // 2)
            packed += struct.pack(form, value)
        return packed + b"END".ljust(8, b"\0")

    blocks = {0x30: parameters(RES=8.0)}
    for kind, values in ((0x100F, y), (0x140F, 10**-y)):
        blocks[kind] = values.astype("<f4").tobytes()
        blocks[kind + 0x10] = parameters(
            DPF=1, NPT=len(x), FXV=float(x[0]), LXV=float(x[-1]), CSF=1.0, DXU=b"WN"
        )
    directory, start = struct.pack("<iii", 0x3400, 120, 24), 504
    for kind, block in blocks.items():
        directory += struct.pack("<iii", kind, len(block) // 4, start)
        start += len(block)
    header = b"\n\n\xfe\xfe" + struct.pack("<diii", 920622.0, 24, 40, len(blocks) + 1)
    path.write_bytes(header + directory.ljust(480, b"\0") + b"".join(blocks.values()))


WRITERS = {".asd": asd, ".sed": sed, ".sig": sig, ".txt": text, ".jdx": jcamp, ".spc": spc}


def write_folder(folder, names, spectra=None, bands=NM):
    spectra = leaves(len(names), bands) if spectra is None else spectra
    for name, spectrum in zip(names, spectra, strict=True):
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        WRITERS.get(path.suffix.lower(), opus)(path, bands, spectrum)
    return spectra
