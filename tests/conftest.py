import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Seeded, and with no deadline, since the first example pays for compilation.
settings.register_profile(
    "quick",
    max_examples=20,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

SHARED = Path(os.environ.get("QRCAUDIT_SHARED", Path(__file__).parents[2] / "shared"))
# With this set nothing is downloaded, so no test can reach a real address by mistake.
os.environ.setdefault("QRCAUDIT_DATA", str(SHARED / "data"))
# One thread for the numerical libraries: the tests themselves run in parallel.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# A background job ignores Ctrl-C, and the commands that the tests interrupt would inherit that.
if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data, samples and peer code."""
    if not (SHARED / "samples").is_dir():
        pytest.skip("the outside data is absent: set QRCAUDIT_SHARED to its folder")
    return SHARED
