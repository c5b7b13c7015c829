import pytest

from qrcaudit.core.errors import InputError
from qrcaudit.data.readers.text import read_text


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_encodings_and_newlines_give_one_text(tmp_path, encoding, newline):
    text = "name,price\ncafé,5 €\n"
    (tmp_path / "a").write_bytes(text.replace("\n", newline).encode(encoding))
    assert read_text(tmp_path / "a", 1000) == text


def test_each_fault_is_named(tmp_path):
    (tmp_path / "image").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    (tmp_path / "long").write_text("a" * 101)
    for name, message in [
        ("absent", "does not exist"),
        (".", "is a folder"),
        ("image", "not a text file"),
        ("long", "limit is 100 B"),
    ]:
        with pytest.raises(InputError, match=message):
            read_text(tmp_path / name, 100)
