import pytest

from bandsift.errors import InputError
from bandsift.io.text import read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["Cédrat", "é", "°C", "µm", "ÉÈÀ", "€ 5 – œuf", "plain", ""])
@pytest.mark.parametrize(
    "form", ["{}", "a;b\r\n{};0,5\r\n", "1,0.5,-0.3\n" * 500 + "{}\n"], ids=len
)
def test_text_survives_each_encoding(tmp_path, encoding, word, form):
    path = tmp_path / "file.txt"
    path.write_bytes(form.format(word).encode(encoding))
    assert read_text(path) == form.format(word)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv cannot be read"):
        read_text(tmp_path / "absent.csv")


def test_bytes_that_are_no_text_are_refused(tmp_path):
    path = tmp_path / "file.bin"
    path.write_bytes(bytes(range(256)))
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read_text(path)
