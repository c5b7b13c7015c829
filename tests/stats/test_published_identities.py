import sys

import pytest

from qrcaudit.audit.papers import shared
from qrcaudit.core.words import POLICIES
from qrcaudit.stats.identities import check_identities, proved, refuted

sympy = pytest.importorskip("sympy")


def test_every_identity_is_proved_and_every_wrong_twin_refuted():
    checks = check_identities()
    assert {check.paper for check in checks} == set(POLICIES) - {"calibrated"}
    assert [check.identity for check in checks if not (check.proved and check.wrong_refuted)] == []


def test_a_true_statement_is_not_refuted_nor_a_false_one_proved():
    x, y = sympy.symbols("x y", real=True)
    true = (x + y) ** 2 - x**2 - 2 * x * y - y**2
    assert proved(true, "zero") and not refuted(true, "zero")
    assert not proved(true + x, "zero") and not proved(x * y, "nonnegative")


def test_without_sympy_the_analysis_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "sympy", None)
    monkeypatch.setattr(shared, "check_identities", check_identities.__wrapped__)
    assert 'pip install ".[identities]"' in shared.identities().not_run
