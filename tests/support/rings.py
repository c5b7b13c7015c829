"""A small table of three noisy concentric shells."""

import numpy as np


def write_rings(path):
    rng = np.random.RandomState(0)  # the legacy generator's stream never changes
    ring = np.arange(150) % 3
    points = rng.normal(size=(150, 3))
    points *= ((1 + ring + rng.normal(0, 0.3, 150)) / np.linalg.norm(points, axis=1))[:, None]
    lines = (f"{x:.3f},{y:.3f},{z:.3f},r{r}" for (x, y, z), r in zip(points, ring, strict=True))
    path.write_text("\n".join(["x,y,z,ring", *lines]) + "\n")
