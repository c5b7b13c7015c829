"""The fixed words of studies and commands, and the one way in which their spelling is forgiven."""

from collections.abc import Collection
from typing import Any, Literal, get_args
from unicodedata import normalize

from qrcaudit.core.errors import InputError, suggest

Claim = Literal["linear", "entanglement", "memory", "matched", "practical", "beyond-simulation"]
Policy = Literal["calibrated", "parity-locked", "certified-regimes", "simulability-aware"]

CLAIMS: tuple[str, ...] = get_args(Claim)
POLICIES: tuple[str, ...] = get_args(Policy)


def spelled(value: Any) -> Any:
    """Text in lower case, with hyphens. Anything else is left as it is."""
    if not isinstance(value, str):
        return value
    return normalize("NFKC", value).strip().lower().replace("_", "-")


def one_of(word: object, choices: Collection[str], kind: str) -> str:
    """The choice that a word such as "Macro_F1" means."""
    meant = spelled(str(word)).replace(" ", "-")
    if meant not in choices:
        raise InputError(f"There is no {kind} named {word!r}. {suggest(meant, choices)}")
    return str(meant)
