"""What a piece of code refers to, found without running it."""

import ast
import dis
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType

LOOKS_AROUND = "lists a folder or tests for a file"
_BY_NAME = "imports modules by a computed name"
# What code may depend on that no digest covers, by the word that gives it away.
_BUILT_INS = {
    **dict.fromkeys(("eval", "exec", "globals"), "looks up or runs code given as text"),
    "__import__": _BY_NAME,
}
_WORDS = {
    **dict.fromkeys(("import_module", "spec_from_file_location", "runpy", "__main__"), _BY_NAME),
    **dict.fromkeys(("environ", "getenv"), "reads environment variables"),
    **dict.fromkeys(("subprocess", "popen"), "runs other programs"),
    **dict.fromkeys(("socket", "requests", "urllib", "httpx"), "uses the network"),
    **dict.fromkeys(("ctypes", "ctypeslib", "cffi"), "loads compiled code"),
    **dict.fromkeys(("listdir", "scandir", "iterdir", "glob", "iglob", "rglob"), LOOKS_AROUND),
    **dict.fromkeys(("exists", "lexists", "isfile", "isdir", "is_file", "is_dir"), LOOKS_AROUND),
    **dict.fromkeys(("getsize", "getmtime", "st_size", "st_mtime"), LOOKS_AROUND),
}


@dataclass
class Scan:
    imports: set[str] = field(default_factory=set)  # what may be modules, some of them relative
    names: set[str] = field(default_factory=set)  # its globals
    texts: set[str] = field(default_factory=set)
    untracked: set[str] = field(default_factory=set)


@lru_cache(maxsize=1024)
def scan_source(source: bytes) -> Scan:
    """Of a module as it is imported, so without the part that runs only in a script."""
    try:
        tree = ast.parse(source)
        for node in tree.body:
            if isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'":
                node.test, node.body = ast.Constant(False), [ast.Pass()]
        return scan(compile(ast.fix_missing_locations(tree), "", "exec", dont_inherit=True))
    except (SyntaxError, ValueError):
        return Scan()  # importing it says what is wrong


def scan(code: CodeType) -> Scan:
    found, waiting, words = Scan(), [code], set[str]()
    while waiting:
        code = waiting.pop()
        constants = [c for k in code.co_consts for c in (k if isinstance(k, tuple) else [k])]
        waiting += [each for each in constants if isinstance(each, CodeType)]
        found.texts.update(each for each in constants if isinstance(each, str))
        words.update(part for name in code.co_names for part in name.split("."))
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for number, step in enumerate(steps):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                found.names.add(step.argval)
            elif step.opname == "IMPORT_NAME":
                module = "." * steps[number - 2].argval + step.argval
                prefix = f"{module}." if step.argval else module
                members = steps[number - 1].argval or ()
                found.imports.update([module], (prefix + member for member in members))
    found.untracked.update(_WORDS[word] for word in words & _WORDS.keys())
    found.untracked.update(_BUILT_INS[name] for name in found.names & _BUILT_INS.keys())
    if words & {"walk", "access", "stat"} and words & {"os", "pathlib", "Path"}:
        found.untracked.add(LOOKS_AROUND)  # alone, those words may be physics
    if _BY_NAME in found.untracked:
        found.imports.update(text for text in found.texts if text.replace(".", "").isidentifier())
    return found
