"""OpenQASM text to a syntax tree, by the reference parser, within stated limits.

That parser knows OpenQASM 3. Version 2 differs in a few words, which are rewritten first,
line for line, so that messages name the user's own line numbers.
"""

import re
from collections.abc import Iterator
from contextlib import redirect_stderr
from dataclasses import is_dataclass
from functools import lru_cache
from io import StringIO
from itertools import accumulate
from typing import Any, NamedTuple

from qrcaudit.core.errors import InputError, require
from qrcaudit.hardware.circuits.draft import DELAYS
from qrcaudit.quantum.circuit.circuit import MAX_NESTING

MAX_STATEMENTS = 50_000

_SHORT_PROGRAM = 500
PRAGMA = "pragma__"  # with a number, the name of the call that stands for a pragma

_PRAGMA = re.compile(r"(?:^|(?<=[;{}]))[^\S\n]*(?:#[ \t]*pragma|pragma)\b([^\n]*)", re.MULTILINE)
_KNOWN_INCLUDE = re.compile(r"\b(stdgates|qelib1|hqslib1(_dev)?|braket_gates)\.inc")
_PASTED_SPACE = re.compile(r"[^\S \t\r\n]")  # such as a web page's no-break space
_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_HEADER = re.compile(r"\A\s*OPENQASM\s+(\d+)[.\d]*\s*;", re.IGNORECASE)
_INCLUDE = re.compile(r"\binclude\s*[\"'“”‘’][^\n;]*[\"'“”‘’]\s*;")
_IDLE_IN_2 = re.compile(r"\b(opaque\s|delay\s*\()[^;]*;?")
_FREE_IN_2 = re.compile(
    r"\b(input|output|in|angle|bit|bool|int|uint|float|complex|array|qubit|const|ctrl|negctrl"
    r"|inv|pow|box|let|def|end|for|while|case|default|switch|duration|stretch|im|cal|dim)\b"
)


class Program(NamedTuple):
    statements: list[Any]
    version: int
    pragmas: list[str]
    includes: bool
    warnings: list[str]


def parse(text: str) -> Program:
    parser = require("openqasm3.parser", "qasm", "Reading OpenQASM")
    pragmas: list[str] = []

    def as_call(match: re.Match[str]) -> str:
        """The parser takes no pragma inside a box or a loop, where Braket writes them too."""
        pragmas.append(match[1])
        return f"{PRAGMA}{len(pragmas) - 1} $0;"

    text = _COMMENT.sub(_blank, _PASTED_SPACE.sub(" ", text))
    includes = _INCLUDE.findall(text)
    warnings = [
        f"{line!r:.80} is not opened, so a standard gate that it redefines stays as it is."
        for line in includes
        if not _KNOWN_INCLUDE.search(line)
    ]
    if re.search(r"\bdelay\s*[(\[]", text):
        warnings.append(DELAYS)
    text = _PRAGMA.sub(as_call, _INCLUDE.sub(_blank, text))
    header = _HEADER.match(text)
    version = int(header[1]) if header else 2 if re.search(r"\bqreg\b", text) else 3
    if version not in (2, 3):
        raise InputError(f"OpenQASM {version} is not read; versions 2 and 3 are")
    text = _HEADER.sub(_blank, text)
    if version == 2:
        text = _FREE_IN_2.sub(r"\1_", _IDLE_IN_2.sub(_blank, text)).replace("^", "**")
    if not text.strip():
        raise InputError("it holds no circuit")
    if text.count(";") > MAX_STATEMENTS:
        raise InputError(f"it has more than {MAX_STATEMENTS:,} statements, which is the limit")
    depths = accumulate(1 if mark in "([{" else -1 for mark in re.findall(r"[][(){}]", text))
    if max(depths, default=0) > MAX_NESTING:
        raise InputError(f"its brackets nest more than {MAX_NESTING} deep, which is the limit")
    try:
        with redirect_stderr(StringIO()):  # the lexer prints what it then raises
            statements = (_parse_quickly(parser, text) or parser.parse(text)).statements
    except parser.QASM3ParsingError as error:
        raise InputError(_complaint(error, text)) from None
    return Program(statements, version, pragmas, bool(includes), warnings)


@lru_cache(maxsize=1024)
def parse_call(arguments: str, operands: str) -> Any:
    """The tree of a pragma's arguments and qubits, as those of a gate."""
    try:
        [call] = parse(f"g({arguments}) {operands};").statements
    except ValueError:
        raise InputError(
            f"{arguments or operands.strip()!r:.60} is not valid in a pragma"
        ) from None
    return call


def same_size_each_turn(loop: Any) -> bool:
    """Whether no range, modifier or declaration in a loop depends on its variable."""
    sizing = (
        "RangeDefinition",
        "QuantumGateModifier",
        "ClassicalDeclaration",
        "ConstantDeclaration",
        "AliasStatement",
    )
    parts = [part for part in _walk(loop.block) if type(part).__name__ in sizing]
    return all(getattr(part, "name", None) != loop.identifier.name for part in _walk(parts))


def _walk(node: Any) -> Iterator[Any]:
    if is_dataclass(node):
        yield node
        node = [value for key, value in vars(node).items() if key != "span"]
    if isinstance(node, list):
        for part in node:
            yield from _walk(part)


def _parse_quickly(reference: Any, text: str) -> Any:
    """The tree by ANTLR's SLL mode, about 15 times as fast, or None to ask the usual mode.

    A parse that succeeds in this mode is the same. Only a short program gets the second try.
    """
    from antlr4 import BailErrorStrategy, CommonTokenStream, InputStream, PredictionMode
    from antlr4.error.Errors import ParseCancellationException

    try:
        lexer = reference.qasm3Lexer(InputStream(text))
        lexer.addErrorListener(reference._RaiseOnErrorListener())
        parser = reference.qasm3Parser(CommonTokenStream(lexer))
    except AttributeError:  # these names are not part of openqasm3's stable interface
        return None
    parser._errHandler = BailErrorStrategy()
    parser._interp.predictionMode = PredictionMode.SLL
    try:
        return reference.QASMNodeVisitor().visitProgram(parser.program())
    except ParseCancellationException as error:
        if text.count(";") > _SHORT_PROGRAM:
            raise reference.QASM3ParsingError("parse failed") from error
        return None


def _blank(match: re.Match[str]) -> str:
    return " " + "\n" * match[0].count("\n")


def _complaint(error: Any, text: str) -> str:
    if found := re.match(r"L(\d+):(?:C\d+:)? (.*)", str(error)):
        line, reason = int(found[1]), found[2][:120]
    else:
        cause = error.__cause__.args[0] if error.__cause__ and error.__cause__.args else None
        token = getattr(cause, "offendingToken", None)
        if token is None:
            return "it is not valid OpenQASM"
        line, reason = token.line, f"unexpected {token.text[:40]!r}"
    source = text.split("\n")[line - 1].strip()[:60]
    return f"line {line}: not valid OpenQASM ({reason}) in {source!r}. Check the line above too"
