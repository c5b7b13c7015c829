"""Write the small data files that the examples use into the current folder.

The class is the sign of x0 · x1 · x2 · x3, which is hard to learn from a few hundred rows. A
stand-in device turns qubit i so that it reads ⟨Z⟩ = x_i, and measures the parity of all four.
"""

import json
from collections import Counter
from pathlib import Path

import numpy as np
from matplotlib.image import imsave

ROWS, SHOTS = 400, 512
rng = np.random.default_rng(0)


def write_table(name: str, columns: dict[str, np.ndarray]) -> None:
    rows = [columns, *zip(*columns.values(), strict=True)]
    Path(name).write_text("".join(",".join(map(str, row)) + "\n" for row in rows))


def numbered(stem: str, values: np.ndarray) -> dict[str, np.ndarray]:
    return {f"{stem}{k}": column for k, column in enumerate(values.round(4).T)}


def write_experiment() -> None:
    x = rng.uniform(0.3, 1, (ROWS, 4)) * rng.choice([-1, 1], (ROWS, 4))
    x = np.hstack([x, rng.uniform(-1, 1, (ROWS, 4))])  # four more inputs that do not matter
    bits = rng.random((ROWS, SHOTS, 4)) > (1 + x[:, None, :4]) / 2
    bits = np.cumsum(bits, axis=2) % 2  # a ladder of CNOTs
    ids = np.array([f"s{row}" for row in range(ROWS)])
    inputs = {"id": ids, **numbered("x", x), "label": np.where(x[:, :4].prod(1) > 0, "even", "odd")}
    write_table("inputs.csv", inputs)
    write_table("measured.csv", inputs | numbered("q", 1 - 2 * bits.mean(axis=1)))
    # As Qiskit writes them: the rightmost bit is qubit 0.
    counts = [Counter(f"{n:04b}" for n in row @ [1, 2, 4, 8]) for row in bits]
    Path("counts.json").write_text(json.dumps(dict(zip(ids.tolist(), counts, strict=True))))
    write_table("angles.csv", numbered("a", np.arccos(x[:3, :3])))


def write_patients(name: str, first: int, drift: float) -> None:
    patient = first + np.arange(240) // 6
    x = rng.normal(size=(240, 3)) + 0.5 * rng.normal(size=(40, 3))[patient - first]
    diagnosis = np.where((x**2).sum(axis=1) > 4.5, "ill", "healthy")
    write_table(name, {"patient": patient, **numbered("x", x + drift), "diagnosis": diagnosis})


def write_images() -> None:
    for name, count, shape in (("rows", 40, (8, 1)), ("columns", 25, (1, 8))):
        Path("images", name).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            stripes = (np.arange(8) % 2).reshape(shape) + rng.normal(size=(8, 8))
            imsave(Path("images", name, f"{number}.png"), stripes, cmap="gray")


write_experiment()
write_patients("patients.csv", 0, drift=0.0)
write_patients("other-clinic.csv", 100, drift=0.5)
write_images()
