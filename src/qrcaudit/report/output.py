"""Writing a report's files: safe names, and no half-written file under its final name."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from qrcaudit.core.errors import InputError

_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


class Names:
    """Gives out names that are safe as file names, anchors and labels, and never the same twice."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def claim(self, wanted: str) -> str:
        base = re.sub(r"[^A-Za-z0-9_-]+", "-", wanted)[:80].strip("-") or "unnamed"
        name, count = base, 1
        while name.lower() in self._taken or _WINDOWS_DEVICES.fullmatch(name):
            count += 1
            name = f"{base}-{count}"
        self._taken.add(name.lower())
        return name


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path to write to, which replaces `path` once the block ends without error."""
    temporary = path.parent / f".{uuid4().hex}.tmp"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Choose a place that you can write to and that has free space."
        ) from error


def write_file(path: Path, content: str | bytes) -> Path:
    """Replace `path` with `content` (text as UTF-8), and return the path."""
    with replacing(path) as temporary:
        temporary.write_bytes(
            content.encode("utf-8", "replace") if isinstance(content, str) else content
        )
    return path
