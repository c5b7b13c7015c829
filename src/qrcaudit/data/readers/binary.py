"""The binary formats of the public image sets: IDX, and CIFAR-10's batches."""

import gzip
import tarfile
import zlib
from math import prod
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.data.readers import limits
from qrcaudit.data.readers.text import open_file

CIFAR_BATCHES = (*(f"data_batch_{number}.bin" for number in range(1, 6)), "test_batch.bin")
_CIFAR_RECORD = 1 + 3 * 32 * 32
_IDX_TYPES = {0x08: ">u1", 0x09: ">i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_DAMAGE = (OSError, EOFError, zlib.error, tarfile.TarError)


def read_idx(path: Path) -> Array:
    """An IDX array, gzipped or not: two zero bytes, the type, the rank, the sizes, the values."""
    with open_file(path, limits.ARRAY_BYTES) as raw:
        zipped = raw.read(2) == b"\x1f\x8b"
        raw.seek(0)
        try:
            return _parse_idx(gzip.GzipFile(fileobj=raw) if zipped else raw, path)
        except _DAMAGE as error:
            raise InputError(f"{path} is damaged or cut short. Get a fresh copy.") from error


def _parse_idx(file: Any, path: Path) -> Array:
    magic = file.read(4)
    if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _IDX_TYPES or not 0 < magic[3] < 5:
        raise InputError(f"{path} is not an IDX file, or is damaged. Get a fresh copy.")
    dtype = np.dtype(_IDX_TYPES[magic[2]])
    shape = [int.from_bytes(file.read(4), "big") for _ in range(magic[3])]
    size = prod(shape) * dtype.itemsize
    limits.check_bytes(path, size, limits.ARRAY_BYTES)
    content = file.read(size + 1)
    if not size or len(content) != size:
        raise InputError(
            f"{path} is damaged: it does not hold the {' x '.join(map(str, shape))} values that "
            "its header states. Get a fresh copy."
        )
    return np.frombuffer(content, dtype).reshape(shape).astype(dtype.newbyteorder("="))


def read_cifar(path: Path) -> tuple[Array, Array]:
    """A batch's (rows, 32, 32, 3) images and its labels."""
    with open_file(path, limits.ARRAY_BYTES) as file:
        return _parse_cifar(file.read(), path)


def read_cifar_archive(path: Path) -> dict[str, tuple[Array, Array]]:
    """The batches of the binary archive, by name. Nothing is unpacked to disk."""
    batches, unpacked = {}, 0
    with open_file(path, limits.ARRAY_BYTES) as file:
        try:
            with tarfile.open(fileobj=file, mode="r:*") as archive:
                for member in archive:
                    unpacked += member.size
                    limits.check_bytes(path, unpacked, limits.ARRAY_BYTES)
                    name = PurePosixPath(member.name).name
                    wanted = name in CIFAR_BATCHES and member.isfile()
                    if wanted and (content := archive.extractfile(member)):
                        batches[name] = _parse_cifar(content.read(), path)
        except _DAMAGE as error:
            raise InputError(f"{path} is damaged or cut short. Get a fresh copy.") from error
    for name in CIFAR_BATCHES:
        if name not in batches:
            raise InputError(f"{path} lacks {name}. Get the binary version of CIFAR-10.")
    return batches


def _parse_cifar(content: bytes, path: Path) -> tuple[Array, Array]:
    """Each record is a label, then the red, the green and the blue plane."""
    if not content or len(content) % _CIFAR_RECORD:
        raise InputError(
            f"{path} is not a whole CIFAR-10 binary batch, whose records have {_CIFAR_RECORD:,} "
            "bytes each. Get a fresh copy."
        )
    records = np.frombuffer(content, np.uint8).reshape(-1, _CIFAR_RECORD)
    return records[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1), records[:, 0]


def to_gray(images: Array) -> Array:
    """Luma as Pillow computes it: (19595 R + 38470 G + 7471 B + 32768) >> 16."""
    luma = np.full(images.shape[:-1], 32768, dtype=np.uint32)
    for channel, weight in enumerate((19595, 38470, 7471)):
        luma += images[..., channel] * np.uint32(weight)
    return (luma >> 16).astype(np.uint8)
