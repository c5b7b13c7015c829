"""Reading a user's file, however their editor or spreadsheet encoded it."""

import codecs
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from qrcaudit.core.errors import InputError
from qrcaudit.data.readers.limits import TEXT_BYTES, check_bytes

PathLike = str | os.PathLike[str]

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_CONTROL = re.compile("[\x01-\x08\x0e-\x19]")
_SAMPLE = 4096


@contextmanager
def open_file(path: PathLike, limit_bytes: int) -> Iterator[BinaryIO]:
    """A file opened for reading, with the system's errors put in plain words."""
    path = Path(path)
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file.")
        check_bytes(path, path.stat().st_size, limit_bytes)
        file = path.open("rb")
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the name and the folder.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    with file:
        yield file


def read_text(path: PathLike, limit_bytes: int = TEXT_BYTES) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, with plain newlines and no BOM."""
    with open_file(path, limit_bytes) as file:
        # A pipe reports no size, so the limit is also held while reading.
        content = bytearray()
        while block := file.read(1 << 20):
            content += block
            check_bytes(path, len(content), limit_bytes)
    text = _decode(content)
    if text is None or "\0" in text or _CONTROL.search(text, 0, _SAMPLE):
        raise InputError(f"{path} is not a text file, or is damaged. Save it as UTF-8 text.")
    text = text.lstrip("\ufeff").rstrip("\x1a")  # DOS ends a file with Ctrl-Z
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _decode(content: bytearray) -> str | None:
    for encoding in _encodings(content):
        try:
            return content.decode(encoding)
        except UnicodeDecodeError:
            continue
    return None


def _encodings(content: bytearray) -> tuple[str, ...]:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return (encoding,)
    # Mostly-ASCII text in UTF-16 without a mark has a zero in every other byte.
    sample = content[:_SAMPLE]
    for start, encoding in ((1, "utf-16-le"), (0, "utf-16-be")):
        if sample[start::2].count(0) > 0.4 * len(sample):
            return (encoding,)
    return ("utf-8", "cp1252")
