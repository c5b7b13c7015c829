"""How a model without memory is shown a time series: a window of lags, which it tunes."""

from dataclasses import dataclass, field, replace

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import LAGS, STRIDE, WINDOW, Settings, Space, without
from qrcaudit.core.plan import ModelSpec
from qrcaudit.study.file.settings import corners

STRIDES = (1, 4)  # that the first trial compares
MOST_LAGS = 10_000


@dataclass(frozen=True)
class Window:
    lags: tuple[int, int]  # the range that is searched
    columns: int = 0  # that the model takes, if it takes a fixed number
    reach: int = 0  # steps back that the first trial also looks, as far as the reservoir does
    fixed: Settings = field(default_factory=dict)  # by the study
    tuned: Space = field(default_factory=dict)  # over the study's own ranges

    @property
    def reached(self) -> int:
        """How many steps back the study's own settings let the model see. 0 if it gave none."""
        ends = [{**corner, **self.fixed} for corner in corners(self.tuned)]
        return max(
            (each.get(LAGS, self.lags[1]) - 1) * each.get(STRIDE, 1) if each else 0 for each in ends
        )

    def around(self, model: ModelSpec) -> ModelSpec:
        """The model with this window, in place of any other."""
        low, high = self.lags
        usual: Space = {
            LAGS: {"log-int": [low, max(high, self.reach + 1)]},
            STRIDE: {"log-int": [STRIDES[0], STRIDES[-1]]},
        }
        tune = without({LAGS: usual[LAGS], **self.tuned}, *self.fixed)
        starts: list[Settings] = []
        if not self.fixed and STRIDE not in tune:  # fixed lags are consecutive ones
            starts = [{STRIDE: stride} for stride in STRIDES]
            starts += [{STRIDE: 1, LAGS: self.reach + 1}] * bool(self.reach and not self.tuned)
        own = without(model.tune, *WINDOW)
        wider = {**without(model.appeal_space or own, *WINDOW), **tune}
        wider |= {STRIDE: usual[STRIDE]} if starts else {}
        return replace(
            model,
            params={**without(model.params, *WINDOW), **self.fixed},
            tune={**own, **tune},
            starts=(*(start for start in model.starts if STRIDE not in start), *starts),
            appeal_space=None if wider == {**own, **tune} else wider,
            window=self.columns,
        )


def check_window(fixed: Settings, tuned: Space, where: str) -> None:
    for settings in (fixed, *corners(tuned)):
        for name in settings.keys() & set(WINDOW):
            if type(value := settings[name]) is not int or not 1 <= value <= MOST_LAGS:
                raise InputError(
                    f"{where}: {name} must be a whole number from 1 to {MOST_LAGS:,}, not "
                    f"{value!r:.60}."
                )
