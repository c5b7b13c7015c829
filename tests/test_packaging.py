import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_a_wheel_built_from_the_sdist_holds_every_file_of_the_package(tmp_path):
    command = [
        sys.executable,
        "-m",
        "build",
        "--no-isolation",
        "--outdir",
        str(tmp_path),
        str(ROOT),
    ]
    subprocess.run(command, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    source = ROOT / "src"
    files = {
        path.relative_to(source).as_posix()
        for path in (source / "qrcaudit").rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert {"qrcaudit/py.typed", "qrcaudit/study/file/builtin/default.toml"} <= files
    with zipfile.ZipFile(wheel) as archive:
        assert files <= set(archive.namelist())
