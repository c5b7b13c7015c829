"""Writing files, with no half-written one under its final name."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from qrcaudit.core.errors import InputError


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
