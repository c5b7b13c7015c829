"""The commands and code that the docs show, run as they are written.

A fenced block runs if `<!-- run -->` stands on the line above it, and is saved if
`<!-- file: NAME -->` does. Each page runs in order, in its own copy of examples/.
"""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from support.studies import cli, inline

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(
    r"^<!-- (?:run|file: (\S+)) -->\n+```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL
)
MARK = re.compile(r"^\s*<!--\s*(run\b|file:)", re.MULTILINE)
PAGES = [
    page
    for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/**/*.md"))]
    if MARK.search(page.read_text("utf-8"))
]


def run_line(line, monkeypatch):
    program, *arguments = shlex.split(line, comments=True) or [None]
    if program == "qrcaudit":
        target = arguments[-1] if arguments[-2:-1] == [">"] else None
        finished = cli(*(arguments[:-2] if target else arguments))
        assert finished.code == 0, f"{line}\n{finished.err}"
        assert finished.out.strip(), f"{line} printed nothing"
        if target:
            Path(target).write_text(finished.out, "utf-8")
    elif program == "python":
        monkeypatch.setattr(sys, "argv", arguments)
        runpy.run_path(arguments[0], run_name="__main__")
    else:
        assert program is None, f"only qrcaudit and python lines can be run: {line}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    folder = shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)
    text = page.read_text("utf-8")
    blocks, names = BLOCK.findall(text), {"__name__": "__main__"}
    assert len(blocks) == len(MARK.findall(text)), "a mark has no fenced block right below it"
    for file, language, content in blocks:
        if file:
            Path(file).write_text(content, "utf-8")
        elif language == "python":
            with inline():
                exec(compile(content, str(page), "exec"), names)
        else:
            assert language == "sh"
            for line in content.replace("\\\n", " ").splitlines():
                run_line(line, monkeypatch)
