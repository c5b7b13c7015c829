"""What a reader says of how it read its input.

Nothing that could change a number is dropped in silence. A reader calls `tell` to say briefly what
it took, and `warn` for what it skipped, changed or guessed. Commands print both, and a study keeps
both for its report. Where nobody listens, a warning becomes a Python warning.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Remark:
    text: str  # whole sentences that name the file or object
    warning: bool


_listeners: ContextVar[tuple[Callable[[Remark], None], ...]] = ContextVar("listeners", default=())


def tell(text: str) -> None:
    for hear in _listeners.get():
        hear(Remark(text, False))


def warn(text: str) -> None:
    if not _listeners.get():
        warnings.warn(text, stacklevel=2)
    for hear in _listeners.get():
        hear(Remark(text, True))


@contextmanager
def listening(on_remark: Callable[[Remark], None] = lambda remark: None) -> Iterator[list[Remark]]:
    """The distinct remarks made inside, each also handed to `on_remark` as it comes."""
    heard: list[Remark] = []

    def hear(remark: Remark) -> None:
        if remark not in heard:
            heard.append(remark)
            on_remark(remark)

    token = _listeners.set((*_listeners.get(), hear))
    try:
        yield heard
    finally:
        _listeners.reset(token)
