import csv
from datetime import datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandsift.errors import InputError
from bandsift.io.tables import cells as module
from bandsift.io.tables.cells import read_cells


def read(tmp_path, text):
    path = tmp_path / "table.csv"
    path.write_bytes(text.encode())
    return [(row.line, row.cells) for row in read_cells(path)]


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", ", ", " ; "])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_separators_and_line_numbers(tmp_path, separator, newline):
    rows = [["file", "class"], [], ["", ""], ["a b.hdr", "NA"], ["001", "Gala red"]]
    text = newline.join(separator.join(row) for row in rows)
    assert read(tmp_path, text) == [(1, rows[0]), (4, rows[3]), (5, rows[4])]


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("450,5;460,5\n0,1;0,2\n", ["0,1", "0,2"]),
        ("id,note,450\na,x; y; z,0.1\n", ["a", "x; y; z", "0.1"]),
        ("file;class\na.hdr;red, ripe\n", ["a.hdr", "red, ripe"]),
        ('"450,5","460,5"\n"0,1","0,2"\n', ["0,1", "0,2"]),
        (" 450  460 470\n 0,1  0,2 0,3 \n", ["0,1", "0,2", "0,3"]),
        ("class\nGrenache noir\nLot 2\n", ["Lot 2"]),
        ("sep=;\na;b\nc,d,e;f\n", ["c,d,e", "f"]),
        ('pot,class\n5" wide,a\n', ['5" wide', "a"]),
    ],
)
def test_separator_is_told_from_punctuation(tmp_path, text, last):
    assert read(tmp_path, text)[-1][1] == last


def test_a_cell_of_two_lines_keeps_later_line_numbers(tmp_path):
    rows = read(tmp_path, 'a,b\n"one\ntwo",1\nc,2\n')
    assert rows[1:] == [(2, ["one two", "1"]), (4, ["c", "2"])]


def test_an_open_quote_is_named(tmp_path):
    with pytest.raises(InputError, match="opens on line 2"):
        read(tmp_path, 'a,b\n"one,1\nc,2\n')


@given(
    names=st.lists(st.text('aé0 ,;"|', min_size=1).map(lambda text: f"x{text}x"), min_size=1),
    separator=st.sampled_from(",;\t"),
)
def test_what_the_csv_module_writes_comes_back(tmp_path_factory, names, separator):
    rows = [["name", "450", "460", "470"], *([name, "0.1", "0.2", "0.3"] for name in names)]
    path = tmp_path_factory.mktemp("cells") / "table.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    assert [row.cells for row in read_cells(path)] == rows


@pytest.mark.parametrize("merge", [False, True])
def test_workbook(tmp_path, merge):
    workbook = openpyxl.Workbook()
    sheet = workbook.create_sheet("Scans")
    for row in [[], ["class", "id", "day"], ["Gala", 1, datetime(2024, 5, 1)], [None, 0.25]]:
        sheet.append(row)
    sheet["B3"].number_format = "000"
    if merge:
        sheet.merge_cells("A3:A4")
    path = tmp_path / "BOOK.XLSX"
    workbook.save(path)
    assert [(row.line, row.cells) for row in read_cells(path)] == [
        (2, ["class", "id", "day"]),
        (3, ["Gala", "001", "2024-05-01"]),
        (4, ["Gala" if merge else "", "0.25", ""]),
    ]
    assert read_cells(path, " scans") == read_cells(path)
    with pytest.raises(InputError, match="Did you mean 'Scans'"):
        read_cells(path, "scan")


@pytest.mark.parametrize(
    ("name", "cause"),
    [("a.xls", "Save it as XLSX"), ("a.xlsx", "as a workbook"), ("a.csv", "not a text table")],
)
def test_other_files_are_refused(tmp_path, name, cause):
    (tmp_path / name).write_bytes(b"\0\1\2")
    with pytest.raises(InputError, match=cause):
        read_cells(tmp_path / name)


def test_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "MAX_TEXT_BYTES", 3)
    with pytest.raises(InputError, match="limit"):
        read(tmp_path, "a,b\n1,2\n")


@pytest.mark.parametrize(
    ("line", "cells"),
    [
        ("jar 7\t0.41\t0.42\t0.43", ["jar 7", "0.41", "0.42", "0.43"]),
        ("1.005,5;0,31", ["1.005,5", "0,31"]),
        ("400,5 0,31", ["400,5", "0,31"]),
    ],
)
def test_the_separator_is_not_one_that_cuts_names_or_numbers(tmp_path, line, cells):
    (path := tmp_path / "a.txt").write_text(f"{line}\n" * 5)
    assert read_cells(path)[0].cells == cells
