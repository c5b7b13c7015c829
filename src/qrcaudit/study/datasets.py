"""The data sets that a study names, loaded and checked."""

from pathlib import Path

from qrcaudit.core.errors import InputError, suggest
from qrcaudit.core.words import spelled
from qrcaudit.data.dataset import Dataset
from qrcaudit.data.named.catalogue import NAMES, load_dataset
from qrcaudit.study.file.schema import Data, Files

# Up to this many columns go to the qubits as they are; more are reduced by PCA.
_MOST_PLAIN_COLUMNS = 12
_DEFAULT_COMPONENTS = 8


def load_datasets(data: Data, folder: Path) -> list[Dataset]:
    own = Files(**{field: getattr(data, field) for field in Files.model_fields})
    entries = [*data.datasets, *([own] if own.path else [])]
    if "datasets" in data.model_fields_set and not entries:
        raise InputError('data.datasets is empty. Name at least one, such as "digits".')
    datasets = []
    for entry in entries or [Files(name="digits")]:
        if not entry.path and spelled(entry.name) in NAMES:
            datasets.append(load_dataset(spelled(entry.name)))
        else:
            # What [data] says of columns holds for each of its files.
            shared = own.model_dump(exclude_none=True, exclude={"name", "path"})
            datasets.append(
                _load_files(Files(**{**shared, **entry.model_dump(exclude_none=True)}), folder)
            )
    if not own.path and own != Files() and all(dataset.name in NAMES for dataset in datasets):
        stray = next(iter(own.model_dump(exclude_none=True)))
        raise InputError(f"data.{stray} describes a file, but data.path names none. Add it.")
    names = [dataset.name for dataset in datasets]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"data.datasets has {repeated[0]!r} twice. Remove or rename one.")
    return datasets


def default_components(dataset: Dataset, wanted: int | None) -> int | None:
    """As many as a circuit takes, if that is `wanted`; None keeps the columns as they are."""
    if wanted:
        return None if dataset.columns <= wanted else wanted
    return None if dataset.columns <= _MOST_PLAIN_COLUMNS else _DEFAULT_COMPONENTS


def _load_files(entry: Files, folder: Path) -> Dataset:
    from qrcaudit.data.readers.files import load_files

    def placed(paths: list[str] | None) -> list[Path] | None:
        return [folder / Path(path).expanduser() for path in paths] if paths else None

    if not entry.path and not (entry.name and (folder / entry.name).exists()):
        raise InputError(
            f"data.datasets names {entry.name!r}, which is neither a known set nor a file. "
            f"{suggest(entry.name, NAMES)}"
        )
    paths = placed(entry.path or [str(entry.name)]) or []
    return load_files(
        entry.name if entry.name and entry.path else paths[0].stem,
        path=paths,
        test=placed(entry.test_path),
        shift=placed(entry.shift_path),
        labels=folder / entry.labels_path if entry.labels_path else None,
        label=entry.label,
        inputs=entry.inputs,
        features=entry.features,
        id=entry.id,
        group=entry.group,
        split=entry.split,
        sheet=entry.sheet,
        encoding=entry.encoding,
        classes=entry.classes,
    )
