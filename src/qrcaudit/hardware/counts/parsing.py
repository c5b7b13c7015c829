"""The values in a text file: JSON, JSON lines, or what Python prints for dictionaries."""

import ast
import json
import re
from collections import Counter
from typing import Any

from qrcaudit.core.errors import InputError
from qrcaudit.hardware.counts.found import MAX_NESTING, MAX_PYTHON_BYTES

_WRAPPED = re.compile(
    r"\b(?:(?:np|numpy)\.\w+|array|tensor)\(\s*('[^'()]*'|[-+.\de]+)\s*(?:,[^()]*)?\)"
)


def without_repeats(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"the key {key!r:.80} occurs twice in one dictionary. Keep one.")
    return mapping


def parse(text: str) -> Any:
    decoder = json.JSONDecoder(object_pairs_hook=without_repeats)
    next_value = re.compile(r"[^\s,]")
    values: list[Any] = []
    place = 0
    try:
        while place < len(text) or not values:
            value, place = decoder.raw_decode(text, place)
            values.append(value)
            place = more.start() if (more := next_value.search(text, place)) else len(text)
    except RecursionError:
        raise InputError(f"it nests more than {MAX_NESTING} deep.") from None
    except json.JSONDecodeError as error:
        problem = f"line {error.lineno} is not valid JSON ({error.msg})"
        if len(text) > MAX_PYTHON_BYTES:
            raise InputError(f"{problem}. Save a file this large with json.dump.") from None
        try:
            values = _parse_python(text)
        except InputError:
            raise
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            raise InputError(f"{problem}, nor a Python dictionary. Save it again.") from None
    return values[0] if len(values) == 1 else values


def _parse_python(text: str) -> list[Any]:
    text = re.sub(r"\b(Counter|OrderedDict|array)\(", "(", _WRAPPED.sub(r"\1", text))
    module = ast.parse(text)
    for node in ast.walk(module):
        if isinstance(node, ast.Dict):
            without_repeats([(ast.literal_eval(key or module), None) for key in node.keys])
    if not module.body:
        raise SyntaxError
    return [ast.literal_eval(s.value if isinstance(s, ast.Expr) else s) for s in module.body]
