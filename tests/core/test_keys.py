from dataclasses import dataclass, fields

import pytest

from qrcaudit.core.fitting import Budget, FoldSpec, Readout
from qrcaudit.core.keys import key_of
from qrcaudit.core.plan import ModelSpec, Task


def test_a_new_field_renames_nothing_until_it_is_set():
    @dataclass(frozen=True)
    class Later(Budget):
        patience: int | None = None

    assert key_of(Later(8, "accuracy")) == key_of(Budget(8, "accuracy"))
    assert key_of(Later(8, "accuracy", patience=3)) != key_of(Budget(8, "accuracy"))


@pytest.mark.parametrize("kind", [FoldSpec, Budget, Readout, ModelSpec, Task])
def test_later_fields_have_plain_defaults(kind):
    assert set(kind.IDENTITY) <= {field.name for field in fields(kind)}
    later = [field.default for field in fields(kind) if field.name not in kind.IDENTITY]
    assert all(isinstance(default, str | int | float | tuple | None) for default in later)
