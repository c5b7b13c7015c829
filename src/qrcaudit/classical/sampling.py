"""Shot noise that depends on a seed and on the row alone, not on the rows beside it."""

from collections.abc import Iterator
from hashlib import blake2b

import numpy as np

from qrcaudit.core.fitting import Array


def row_generators(seed: int, rows: Array) -> Iterator[np.random.Generator]:
    """A generator for each row, valid until the next is taken."""
    bits = np.random.PCG64(abs(seed))
    generator, state, prefix = np.random.Generator(bits), bits.state, str(seed).encode()
    for row in rows:
        name = blake2b(prefix + row.tobytes(), digest_size=16).digest()
        state["state"]["state"] = int.from_bytes(name)
        bits.state = state  # several times quicker than making a generator
        yield generator
