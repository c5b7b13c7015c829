"""What a user's model depends on beyond its code: the files that it reads, and forced reruns."""

import hashlib
import io
import pickle
import sys
import warnings
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from qrcaudit.core.keys import key_of
from qrcaudit.core.plan import ModelSpec
from qrcaudit.core.reading import warn
from qrcaudit.study.file.settings import corners
from qrcaudit.study.models.build import FURTHER, OBJECT, UserCode, build_estimator
from qrcaudit.study.models.dry_run import stand_in_rows
from qrcaudit.study.models.opened import files_opened, is_data, is_hidden
from qrcaudit.study.models.scan import LOOKS_AROUND, Scan

_RERUN = f"{FURTHER}rerun "


def reruns_of(model: ModelSpec) -> int:
    """How often this model was forced to run again."""
    return int((model.source or "").partition(_RERUN)[2] or 0)


def tracked(name: str, model: ModelSpec, inputs: int, code: UserCode, reruns: int) -> ModelSpec:
    """The model, with all that it is seen to depend on in its `source`. The rest is announced."""
    uses, source = code.uses[model.path, model.source], str(model.source)
    untracked = set(uses.untracked)
    # A model that writes a cache reads it the next time, and its name must not change then.
    for _ in range(2):
        with code.modules.afresh() as needed, files_opened() as (read, written):
            failure, outputs = _try_out(model, uses, inputs, code) if uses.imports else (None, [])
        if not written:
            break
    if failure:
        untracked.add(f"fails on random rows ({failure}), which hides the files that it reads")
    # A traceback or a compiler may read the text of the code, which is named already.
    script = getattr(sys.modules.get("__main__"), "__file__", "")
    texts = (script, *(code.modules.files[n].path for n in code.modules.files.keys() & needed))
    read -= {Path(text).resolve() for text in texts}
    hidden = {path for path in read if is_hidden(path, code.folder)}
    untracked.update(f"reads {path.name} from a hidden folder" for path in hidden)
    late = {n: file.content for n, file in code.modules.files.items() if n in needed - uses.imports}
    further = [(n, hashlib.sha256(content).hexdigest()) for n, content in late.items()]
    # A listing cannot name it, since the folder also gains files that it ignores, such as results.
    if outputs:
        with code.modules.afresh():
            if _try_out(model, uses, inputs, code)[1] == outputs:
                further.append(("outputs", key_of(outputs)))
                untracked.remove(LOOKS_AROUND)
    if further := sorted([*further, *map(_file_digest, read - hidden)]):
        source += FURTHER + key_of(further)
    for path in _named_files(model, uses, code) - read - written:
        untracked.add(f"names the file {path.name}, but was not seen to read it")
    if untracked:
        warn(
            f"The model {name!r} {'; '.join(sorted(untracked))}. A change there is not noticed, "
            f"and leaves the old results in place. After one, run with --rerun {name}."
        )
    return replace(model, source=f"{source}{_RERUN}{reruns}" if reruns else source)


def _try_out(
    model: ModelSpec, uses: Scan, inputs: int, code: UserCode
) -> tuple[str | None, list[str]]:
    """Import, fit and apply the model as a new worker would.

    Returns what went wrong and, if the model looks at folders, a summary of its outputs.
    """
    x, y = stand_in_rows(inputs, 512)
    failure, outputs, summarized = None, [], LOOKS_AROUND in uses.untracked
    with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        if model.path == OBJECT:
            for module in sorted(uses.imports - {"__main__"}):
                with suppress(Exception, SystemExit):  # the model may never import it
                    import_module(module)
            # The copy's classes are those just imported, which have cached no file yet.
            with suppress(Exception):
                copy = pickle.loads(code.pickles[str(model.source)])
                code = replace(code, objects={str(model.source): copy})
        for corner in corners(model.tune):
            try:
                estimator = build_estimator(model, corner, 0, code)
                estimator.fit(x, y)
                own = model.readout.kind == "own"
                apply = estimator.predict if own else estimator.transform
                if summarized:
                    outputs.append(_summary(apply(stand_in_rows(inputs, 768)[0][512:])))
                else:
                    apply(x[:2])
            except (Exception, SystemExit) as error:
                failure = f"{type(error).__name__}: {error}"[:120]
    return failure, outputs


def _summary(output: Any) -> str:
    """One rounded number, which the last bits of another machine's arithmetic seldom change."""
    values = np.asarray(output.toarray() if hasattr(output, "toarray") else output, dtype=float)
    weights = np.random.default_rng(0).normal(size=values.shape)
    return f"{values.shape} {np.sum(weights * np.arcsinh(values)):.5g}"


def _file_digest(path: Path) -> tuple[str, str]:
    with path.open("rb") as file:
        return path.name, hashlib.file_digest(file, "sha256").hexdigest()


def _named_files(model: ModelSpec, uses: Scan, code: UserCode) -> set[Path]:
    """Compiled libraries open files unseen, and a model may read one only on real data."""
    values = [*model.params.values(), *(v for c in corners(model.tune) for v in c.values())]
    texts = [t for t in (*uses.texts, *values) if isinstance(t, str) and 0 < len(t) < 256]
    modules = {Path(file.path) for file in code.modules.files.values()}
    folders = {Path.cwd(), code.folder, *(path.parent for path in modules)}
    paths = {
        folder / text
        for text in texts
        if "." in text and text.isprintable() and not text.endswith(".py")
        for folder in folders
    }
    return {path.resolve() for path in paths if is_data(path)}
