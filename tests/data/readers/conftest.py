import pytest

from qrcaudit.core.reading import listening
from qrcaudit.data.readers.files import load_files


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "t.csv"
        path.write_text(content if isinstance(content, str) else content.to_csv(index=False))
        with listening() as heard:
            dataset = load_files("d", path=path, **options)
        return dataset, " ".join([*(remark.text for remark in heard), *dataset.warnings])

    return read
