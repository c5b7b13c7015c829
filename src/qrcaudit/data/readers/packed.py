"""Files compressed with gzip, bzip2 or xz, or alone in a zip archive."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from pathlib import Path
from typing import Any, BinaryIO

from qrcaudit.core.errors import InputError
from qrcaudit.data.readers.limits import check_bytes

SUFFIXES = (".gz", ".bz2", ".xz", ".zip")
DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_BEST_DEFLATE = 1032  # no gzip stream shrinks its content by more


def unpacked(file: BinaryIO, path: Path, limit_bytes: int) -> Any:
    """The file's content as a stream. A size that the file states is checked first."""
    if not file.seekable():
        return file
    mark = file.read(10)
    file.seek(0)
    if mark.startswith(b"\x1f\x8b\x08"):
        packed_size = file.seek(-4, 2)
        stated = int.from_bytes(file.read(4), "little")
        if stated <= packed_size * _BEST_DEFLATE:
            check_bytes(f"{path}, if it is whole,", stated, limit_bytes)
        file.seek(0)
        return gzip.GzipFile(fileobj=file)
    if mark.startswith(b"BZh") and mark.endswith(b"1AY&SY"):
        return bz2.BZ2File(file)
    if mark.startswith(b"\xfd7zXZ\0"):
        return lzma.LZMAFile(file)
    if mark.startswith(b"PK\x03\x04") and path.suffix.lower() == ".zip":
        archive = zipfile.ZipFile(file)
        members = [
            member
            for member in archive.infolist()
            if not member.is_dir() and not member.filename.startswith(("__MACOSX/", "."))
        ]
        if len(members) != 1:
            raise InputError(f"{path} holds {len(members):,} files. Unpack it, and name one.")
        check_bytes(path, members[0].file_size, limit_bytes)
        return archive.open(members[0])
    return file
