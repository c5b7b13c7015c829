"""Reading a user's file, however their editor or spreadsheet encoded it."""

import codecs
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from qrcaudit.core.errors import InputError
from qrcaudit.core.reading import warn
from qrcaudit.data.readers import packed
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


class EncodingError(InputError):
    """Text in an encoding other than those that were tried."""


def read_text(path: PathLike, limit_bytes: int = TEXT_BYTES, encoding: str | None = None) -> str:
    """A file's text, unpacked, with plain newlines and no BOM.

    With no `encoding`, the file is in UTF-8, UTF-16 or Windows-1252.
    """
    with open_file(path, limit_bytes) as file:
        # A pipe reports no size, so the limit is also held while reading.
        content = bytearray()
        try:
            stream = packed.unpacked(file, Path(path), limit_bytes)
            while block := stream.read(1 << 20):
                content += block
                check_bytes(path, len(content), limit_bytes)
        except packed.DAMAGE as error:
            raise InputError(f"{path} is damaged or cut short. Get a fresh copy.") from error
    text = _decode(content, path, encoding)
    if "\0" in text or _CONTROL.search(text, 0, _SAMPLE):
        raise InputError(f"{path} is not a text file, or is damaged. Save it as UTF-8 text.")
    text = text.lstrip("\ufeff").rstrip("\x1a")  # DOS ends a file with Ctrl-Z
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _decode(content: bytearray, path: PathLike, named: str | None) -> str:
    for encoding in (named,) if named else _encodings(content):
        try:
            text = content.decode(encoding)
        except UnicodeError:
            continue
        except LookupError:
            raise InputError(
                f"data.encoding cannot be {named!r}. Give a name such as cp932, gbk or cp1251.",
                "data.encoding",
            ) from None
        if encoding == "cp1252" and not named and "\0" not in text:
            warn(f"{path} is not UTF-8, so it is read as Windows-1252 (Western European) text.")
        return text
    if b"\0" in content[:_SAMPLE] and not named:
        raise InputError(f"{path} is not a text file, or is damaged. Save it as UTF-8 text.")
    tried = named or "UTF-8 or Windows-1252"
    raise EncodingError(f"{path} is not in the encoding {tried}. Save it as UTF-8 text.")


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
