import csv

import pandas as pd

from bandsift.report.spreadsheet import write_csv


def test_formulas_become_text_and_numbers_stay_numbers(tmp_path):
    table = pd.DataFrame({"=head": ["=SUM(A1)", "@x", "-1", "枣", "-2+3"], "n": [-1, 2, 3, 4, 5]})
    write_csv(table, tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(encoding="utf-8-sig") as file:
        columns = list(zip(*csv.reader(file), strict=True))
    assert columns[0] == ("'=head", "'=SUM(A1)", "'@x", "-1", "枣", "'-2+3")
    assert columns[1] == ("n", "-1", "2", "3", "4", "5")
