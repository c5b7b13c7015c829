"""NumPy's .npy and .npz files, read without pickle and with their sizes checked first."""

import tokenize
import zipfile
import zlib
from math import prod
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.data.readers import limits
from qrcaudit.data.readers.text import open_file

# zipfile raises RuntimeError for an encrypted member or an unknown compression.
ARCHIVE_DAMAGE = (
    ValueError,
    EOFError,
    OSError,
    RuntimeError,
    SyntaxError,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


def read_arrays(path: Path) -> dict[str, Array]:
    """An .npz file's arrays by key, or an .npy file's one array under the file's stem."""
    with open_file(path, limits.ARRAY_BYTES) as file:
        try:
            zipped = file.read(2) == b"PK"
            file.seek(0)
            if not zipped:
                return {path.stem: _read_array(file, path.stat().st_size, str(path))}
            with zipfile.ZipFile(file) as archive:
                return _read_members(archive, path)
        except InputError:
            raise
        except ARCHIVE_DAMAGE as error:
            raise InputError(
                f"{path} is damaged, or is not a NumPy file. Save it again with numpy.save or "
                "numpy.savez."
            ) from error


def _read_members(archive: zipfile.ZipFile, path: Path) -> dict[str, Array]:
    members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
    if not members:
        raise InputError(f"{path} holds no arrays. Save them with numpy.savez.")
    limits.check_bytes(path, sum(member.file_size for member in members), limits.ARRAY_BYTES)
    arrays = {}
    for member in members:
        key = member.filename.removesuffix(".npy")
        with archive.open(member) as file:
            arrays[key] = _read_array(file, member.file_size, f"{path}: {key!r}")
    return arrays


def _read_array(file: IO[bytes], size: int, source: str) -> Array:
    old = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
    if dtype.hasobject:
        raise InputError(
            f"{source} holds pickled Python objects, which are never loaded. Convert the array "
            "with .astype(float) or .astype(str) before you save it."
        )
    if prod(shape) * max(1, dtype.itemsize) > size:
        raise InputError(f"{source} is cut short of its stated shape {shape}. Save it again.")
    file.seek(0)
    array = npy.read_array(file, allow_pickle=False)
    return array if array.dtype.isnative else array.astype(dtype.newbyteorder("="))


def as_inputs(array: Array, source: str) -> Array:
    """An array of samples, checked to be real and finite, with at least one column."""
    if array.dtype.kind not in "biuf" or not array.ndim or 0 in array.shape[1:]:
        raise InputError(
            f"{source} holds {array.dtype} values of shape {array.shape}. "
            "Give real numbers, one sample a row."
        )
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        row = int(np.isfinite(array).reshape(len(array), -1).all(axis=1).argmin())
        raise InputError(
            f"{source}: row {row + 1} has a missing or infinite value. Fill it in, or remove it."
        )
    if array.dtype.kind == "b":
        array = array.astype(np.uint8)
    return array[:, None] if array.ndim == 1 else array
