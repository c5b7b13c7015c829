"""Safe names for a report's files and anchors."""

import re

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
