"""TOML as people type it. Slips with one possible meaning are mended; others are explained."""

import re
import tomllib
from collections.abc import Callable
from pathlib import Path

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Settings
from qrcaudit.data.readers.text import read_text

MOST_BYTES = 2_000_000
_MOST_REPAIRS = 200
_TYPOGRAPHY = str.maketrans(
    {"“": '"', "”": '"', "„": '"', "‘": "'", "’": "'", "−": "-", "\xa0": " ", "\u200b": ""}
)
_GROUPED = r"[1-9]\d{0,2},\d{3}"  # a thousand, or one and a bit
_END = r"(?=\s*(?:#.*)?$)"


def _semicolon_lists(line: str) -> str:
    def mend(found: re.Match[str]) -> str:
        if re.search(rf"(?<![\d,]){_GROUPED}(?!\d)", found[0]):
            return found[0]
        return re.sub(r"(?<=\d),(?=\d)", ".", found[0]).replace(";", ",")

    return re.sub(r"\[[^\[\]]*;[^\[\]]*\]", mend, line)


_REPAIRS: tuple[Callable[[str], str], ...] = (
    lambda line: line.translate(_TYPOGRAPHY),
    lambda line: re.sub(r"^\s*```\w*\s*$", "", line),  # pasted with its Markdown fence
    lambda line: re.sub(r"^(\s*[\w-]+)\s*:\s", r"\1 = ", line),
    lambda line: re.sub(r"(?i)(=\s*)(true|false)\b", lambda m: m[1] + m[2].lower(), line),
    lambda line: re.sub(
        rf"(=\s*)(?!{_GROUPED}\b)(-?\d+),(\d+)(?={_END}|\s*}}|,\s)", r"\1\2.\3", line
    ),
    _semicolon_lists,
    lambda line: re.sub(r'""([^"]+)""', r'"\1"', line),
    lambda line: re.sub(rf"[;,]{_END}", "", line),
    lambda line: re.sub(r'"([^"\']*\\[^"\']*)"', r"'\1'", line),  # a Windows path
)


def read_toml(path: Path) -> Settings:
    lines = read_text(path, MOST_BYTES).split("\n")
    typed = list(lines)
    for _ in range(_MOST_REPAIRS):
        try:
            return tomllib.loads("\n".join(lines))
        except RecursionError:
            raise InputError(f"{path} nests its lists or tables too deeply.") from None
        except tomllib.TOMLDecodeError as error:
            where = re.search(r"line (\d+)", str(error))
            index = min(int(where[1]), len(lines)) - 1 if where else len(lines) - 1
            mended = _mend(lines, index)
            if mended is None:
                raise InputError(_explain(path, index, typed[index], error)) from None
            lines[index] = mended
        except ValueError as error:
            raise InputError(f"{path} holds a number that is too long.") from error
    raise InputError(f"{path} is not TOML. Start from the study that `qrcaudit init` writes.")


def _mend(lines: list[str], index: int) -> str | None:
    line = lines[index]
    at_top = all(not above.strip() or above.lstrip()[0] == "#" for above in lines[:index])
    # "seed 7" is a setting with its = missing, not a title.
    setting = re.search(r"[=\[{]", line) or re.match(r"(?i)\s*(name|seed|replicates)\b", line)
    if at_top and line.strip() and not setting and any("[" in below for below in lines):
        return f"# {line}"
    return next((mended for repair in _REPAIRS if (mended := repair(line)) != line), None)


def _explain(path: Path, index: int, line: str, error: tomllib.TOMLDecodeError) -> str:
    fix = "A line reads key = value, with text in quotes and lists in brackets."
    if grouped := re.search(_GROUPED, line):
        plain, decimal = grouped[0].replace(",", ""), grouped[0].replace(",", ".")
        fix = f"{grouped[0]} is ambiguous: write {plain} or {decimal}."
    elif "overwrite" in str(error) or "twice" in str(error):
        fix = "This key or table is given twice; keep one."
    cause = re.sub(r" \(at .*", "", str(error))
    return f"{path}, line {index + 1}: cannot read {line.strip()[:80]!r} ({cause}). {fix}"
