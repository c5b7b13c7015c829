"""Users' tables, written for a test."""

import csv
from pathlib import Path

import numpy as np

EXAMPLES = Path(__file__).parents[2] / "examples"


def write_table(path, **columns):
    """A matrix becomes the columns name0, name1, ..."""
    flat = {}
    for name, values in columns.items():
        values = np.asarray(values)
        many = {f"{name}{k}": column for k, column in enumerate(values.T)}
        flat |= many if values.ndim == 2 else {name: values}
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = zip(*(column.tolist() for column in flat.values()), strict=True)
        csv.writer(file).writerows([list(flat), *rows])
    return path
