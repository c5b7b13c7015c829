from pathlib import Path

import pytest
import sklearn
from support.processes import forgetting_models


@pytest.fixture(autouse=True)
def _fresh_models():
    with forgetting_models():
        yield


@pytest.fixture(autouse=True)
def _bytecode(tmp_path_factory, monkeypatch):
    """Where the libraries have no bytecode, each new process would compile them again."""
    if not Path(sklearn.__cached__).exists():
        monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.getbasetemp() / "bytecode"))
