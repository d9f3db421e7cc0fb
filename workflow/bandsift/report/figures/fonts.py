"""The fonts of the figures."""

from functools import cache
from pathlib import Path

import matplotlib
from matplotlib import font_manager

from bandsift.files import atomic_path

FAMILY = "bandsift Sans"
# Latin, Greek, Cyrillic, punctuation, superscripts and the minus sign.
CHARACTERS = (*range(0x20, 0x180), *range(0x391, 0x460), *range(0x2010, 0x2090), 0x2212)
# matplotlib's own font lacks Chinese, Japanese and Korean, so any of these that is here helps out.
WIDER_FONTS = ("Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "WenQuanYi Zen Hei")


@cache
def font_families() -> list[str]:
    """Each character is set in the first of these that has it.

    The first is a small part of matplotlib's own font, kept in matplotlib's cache. Each PDF file
    embeds its font, which for the whole one takes longer than drawing the figure.
    """
    path = Path(matplotlib.get_cachedir()) / "bandsift-sans-1.ttf"
    if not path.exists():
        _cut_font(path)
    font_manager.fontManager.addfont(path)
    return [FAMILY, "sans-serif", *sorted(set(WIDER_FONTS) & set(font_manager.get_font_names()))]


def _cut_font(path: Path) -> None:
    from fontTools import subset

    options = subset.Options(legacy_kern=True, notdef_outline=True)
    options.drop_tables += ["GDEF", "GPOS", "GSUB", "MATH", "FFTM"]
    whole = Path(matplotlib.get_data_path()) / "fonts/ttf/DejaVuSans.ttf"
    with subset.load_font(whole, options) as font, atomic_path(path) as scratch:
        cutter = subset.Subsetter(options)
        cutter.populate(unicodes=CHARACTERS)
        cutter.subset(font)
        # The names of the family (1 and 16), of the font, and for PostScript.
        names = {1: FAMILY, 16: FAMILY, 4: FAMILY, 6: FAMILY.replace(" ", "")}
        for record in font["name"].names:
            record.string = names.get(record.nameID, record.string)
        font.save(scratch)
