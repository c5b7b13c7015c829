"""The recorded series known by name, from QRCAUDIT_DATA, the user's cache, or a download."""

import hashlib
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.data.named.download import DownloadError, cache_folder, download

_HOST = "https://raw.githubusercontent.com"


def _monthly_table(path: Path) -> Array:
    lines = (line for line in path.read_text("latin-1").splitlines() if re.match(r"\d{4}\s", line))
    return np.array([float(number) for line in lines for number in re.findall(r"\d+\.\d", line)])


@dataclass(frozen=True)
class Recording:
    name: str
    address: str
    read: Callable[[Path], Array]
    sha256: str  # of the values, as little-endian doubles

    @property
    def file(self) -> str:
        return self.address.rpartition("/")[2]

    def values(self) -> Array:
        root, cached = os.environ.get("QRCAUDIT_DATA"), cache_folder() / "series" / self.file
        folders = (
            [Path(root).expanduser() / below for below in ("series", self.name, "")] if root else []
        )
        for path in (*(folder / self.file for folder in folders), cached):
            if path.is_file():
                return self._verified(path)
        advice = f"Get {self.address} and save it into {(folders or [cached.parent])[0]}."
        if root:
            raise InputError(
                f"{self.name} is not in QRCAUDIT_DATA ({root}). {advice} Or unset QRCAUDIT_DATA, "
                "and it is downloaded."
            )
        try:
            download([self.address], cached, self._accepted)
        except DownloadError as error:
            raise InputError(f"{self.name} could not be downloaded ({error}). {advice}") from error
        return self._verified(cached)

    def _accepted(self, path: Path) -> Path:
        self._verified(path)
        return path

    def _verified(self, path: Path) -> Array:
        try:
            values = np.asarray(self.read(path), "<f8").ravel()
        except (OSError, ValueError, TypeError, EOFError):
            values = np.empty(0)
        if hashlib.sha256(values.tobytes()).hexdigest() != self.sha256:
            raise InputError(
                f"{path} is damaged, or is not {self.name}: its values fail the SHA-256 check. "
                f"Replace it with a fresh copy from {self.address}"
            )
        return values


SANTA_FE = Recording(
    "santa-fe",
    f"{_HOST}/reservoirpy/reservoirpy/1fc11351bfba7f4b9a35464a1b99d804a5d6ccea/reservoirpy/"
    "datasets/santafe_laser.npy",
    lambda path: np.load(path, mmap_mode="r", allow_pickle=False),
    "ec9a7547fe386f59ce23b1aae2fc9b55ac0c0a5d69fe82bcd74194933212fb95",
)
SUNSPOTS = Recording(
    "sunspots",
    f"{_HOST}/statsmodels/statsmodels/82c59e378bdfb5ae324006c477954879ad3e24be/statsmodels/"
    "datasets/sunspots/src/sunspots_monthly.dat",
    _monthly_table,
    "92a6d5371206de55d00341a902c9a678de95d4d51478820e7dc82dd2c68c69ce",
)
