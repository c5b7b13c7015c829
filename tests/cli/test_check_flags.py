"""The study that `check` states with its flags for values and time series."""

from unittest import mock

import pytest
from support.studies import cli

from qrcaudit.core.errors import InputError


def check(*flags, error=None):
    with mock.patch("qrcaudit.study.file.load.load_study") as load:
        load.side_effect = error or InputError("Stop.")
        finished = cli("check", "t.csv", "--features", "q*", *flags)
    return load.call_args and load.call_args.args[0]["data"], finished.err


@pytest.mark.parametrize(
    ("flags", "keys"),
    [
        ("--label y", {"label": "y"}),
        ("--label a --label b", {"label": ["a", "b"]}),
        ("--series --horizon 0 --washout 0", {"series": True, "horizon": [0], "washout": 0}),
        ("--time date --horizon 1,6 --horizon 24", {"time": "date", "horizon": [1, 6, 24]}),
    ],
)
def test_flags_become_keys(flags, keys):
    data, _ = check(*flags.split())
    assert data == {"path": mock.ANY, "features": ["q*"], **keys}


def test_errors_speak_of_flags():
    error = InputError("Use data.series in place of data.time.", "data.series", "data.time")
    assert "Use --series in place of --time." in check(error=error)[1]
    assert "--horizon with no thousands separator" in check("--horizon", "1,000")[1]
