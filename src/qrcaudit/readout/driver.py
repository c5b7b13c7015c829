"""How a fitted model is taken through a fold's rows."""

from collections.abc import Callable, Iterator

import numpy as np

from qrcaudit.core.fitting import Array, Fold

Apply = Callable[[Array], Array]


class RowByRow:
    """The driver of models without memory, whose rows may go in any order and in any blocks."""

    def seen(self, apply: Apply, fold: Fold) -> tuple[Array, Array]:
        """The outputs on the training and the validation rows."""
        outputs, rows = apply(np.concatenate([fold.x_train, fold.x_validation])), len(fold.x_train)
        return outputs[:rows], outputs[rows:]

    def tested(self, apply: Apply, fold: Fold, block: int) -> Iterator[Array]:
        """The outputs on the test rows, a block at a time."""
        return (apply(fold.x_test[at : at + block]) for at in range(0, len(fold.x_test), block))
