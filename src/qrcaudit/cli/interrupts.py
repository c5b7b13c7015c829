"""Ctrl-C that always arrives as KeyboardInterrupt.

During imports, libraries often swallow it or turn it into another error.
"""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_REPEAT_SECONDS = 1.0


@contextmanager
def interruptible() -> Iterator[None]:
    in_charge = threading.current_thread() is threading.main_thread()
    if not in_charge or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    reminders: list[threading.Timer] = []
    report = sys.unraisablehook

    def interrupt(*_: Any) -> None:
        reminders.append(threading.Timer(_REPEAT_SECONDS, signal.raise_signal, [signal.SIGINT]))
        reminders[-1].daemon = True
        reminders[-1].start()
        if not isinstance(sys.exception(), KeyboardInterrupt):  # else it is already cleaning up
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    sys.unraisablehook = lambda failure: None if reminders else report(failure)
    try:
        yield
    finally:
        for reminder in reminders:
            reminder.cancel()
        sys.unraisablehook = report
        signal.signal(signal.SIGINT, signal.SIG_IGN if reminders else signal.default_int_handler)
        if reminders:
            raise KeyboardInterrupt
