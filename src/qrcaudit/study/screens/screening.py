"""What measured features give away before any model is trained.

A feature is the label in disguise if it is a code for the class, up to a little jitter: the
class explains at least 99.5% of its variance, in all rows or in one part of the split. A strong
honest feature can come near that, so a weaker likeness is only a warning, as is a feature that
the inputs predict even within the classes. A feature may also remember the inputs of other rows,
drift while the classes take their turns, or be given in units so small that a readout drops it.
Real-valued targets have their own test for a disguise, and time series their own screens.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from qrcaudit.core.fitting import Array
from qrcaudit.data.dataset import Dataset
from qrcaudit.data.readers.cells import listing
from qrcaudit.data.readers.labels import SHIFT, disguise_notes, disguised, recoded
from qrcaudit.study.screens.copies import find_copies
from qrcaudit.study.screens.disguise import follows_inputs
from qrcaudit.study.screens.drift import Drift, come_in_blocks, find_drift
from qrcaudit.study.screens.held_out import standard
from qrcaudit.study.screens.hidden_memory import Memory, find_memory
from qrcaudit.study.screens.row_model import unexplained_echo
from qrcaudit.study.screens.series import series_findings

_MOST_LEVELS, _RANGES = 32, 4  # of a real-valued target, which stand in for classes
_FEWEST_ORDERED = 50
_PLAIN = 0.7  # the correlation that memory needs in a plan of experiments
_ROUNDING = 1e-6  # the share of variance that a few printed digits leave unexplained
_MOST_ROWS, _MOST_INPUTS = 4000, 1000
_NARROW = 8, 64  # with more inputs or features, half as many rows are searched for memory
_STRETCHES, _STRETCH_ROWS = 3, 800
_SAMPLE, _MOST_FEATURES = 2400, 400  # rows and features that are searched for drift
_ENOUGH_CODES = 3  # once so many are confirmed, the others are not examined
_ROUND_OFF = 1e-12  # the readout drops a column whose spread is a smaller share of its size
_MARGIN = 100  # the spread in a replicate's training rows can be below that in all rows
_SMALL = 1e-6  # a column with larger values, beside the others, is not in tiny units


def screened(dataset: Dataset, features: Array, names: Sequence[str], horizon: int = 0) -> Dataset:
    """The data set with these measured features, and with what is suspect about them.

    In a time series, the forecast at a row is scored on the label `horizon` steps later.
    """
    features, notes = _in_usable_units(features, names)
    dataset = _noted(replace(dataset, measured=features, measured_names=tuple(names)), notes)
    if dataset.timeline is None:
        return _screened_table(dataset, features, names)
    found = series_findings(dataset, features, names, horizon)
    dataset = replace(dataset, disguised=(), hidden_memory=found.look_ahead, reach=found.reach)
    return _noted(dataset, found.notes)


def order_warning(dataset: Dataset) -> str | None:
    """A warning if the rows of a table with real-valued targets look like a time series."""
    if dataset.timeline is not None or not dataset.target_names or dataset.rows < _FEWEST_ORDERED:
        return None
    rows = _stretches(_in_file_order(dataset), _STRETCH_ROWS)
    x, groups = standard(_inputs(dataset, rows)), dataset.groups
    # Rows of one group are split together, so their likeness flatters nothing.
    pairs = np.ones(len(rows) - 1, bool) if groups is None else np.diff(groups[rows]) != 0
    pairs &= np.diff(x, axis=0).any(axis=1)
    for name, y in zip(dataset.target_names[:3], standard(dataset.labels[rows]).T, strict=False):
        if pairs.sum() >= _FEWEST_ORDERED - 1 and (echo := unexplained_echo(x, y, pairs)):
            return (
                f"The rows look like a time series: what the inputs leave unexplained of {name!r} "
                f"has a correlation of {echo:.2f} from one row to the next. Random splits then "
                "flatter every model. If the rows are steps in time, set data.series (--series)."
            )
    return None


def _noted(dataset: Dataset, notes: list[str]) -> Dataset:
    return replace(dataset, warnings=tuple(dict.fromkeys([*dataset.warnings, *notes])))


def _screened_table(dataset: Dataset, features: Array, names: Sequence[str]) -> Dataset:
    sizes = [len(dataset.x_train), len(dataset.x_test)]
    parts = np.repeat(np.arange(3), [*sizes, dataset.rows - sum(sizes)])
    in_disguise = _copied_targets if dataset.target_names else _coded_classes
    codes, notes = in_disguise(features, names, dataset, parts)
    if _are_linear(features, dataset):
        notes.append(
            "Every measured feature is a linear function of the inputs, so they show no quantum "
            "effect. Any gain comes from how the inputs were chosen or weighted."
        )
    memory = _memory(features, dataset)
    if memory and memory.size < _PLAIN and dataset.target_names and _is_designed(dataset):
        memory = None
    clause = memory.clause(names[memory.feature]) if memory else None
    if memory and not memory.certain:
        notes.append(
            f"In the order of the file, {clause}. If the rows are a time series, give the "
            "baselines those inputs as further columns."
        )
    finding = None
    if memory and memory.certain:
        finding = f"{clause}. Add those inputs as columns, so that the baselines get them too"
    elif drift := _drift(features, dataset, parts):
        finding = drift.clause(names[drift.feature], bool(dataset.target_names))
        if not drift.certain:
            notes.append(f"{finding[0].upper()}{finding[1:]}.")
            finding = None
    codes_named = tuple(names[k] for k in codes)
    return _noted(replace(dataset, disguised=codes_named, hidden_memory=finding), notes)


def _coded_classes(
    features: Array, names: Sequence[str], dataset: Dataset, parts: Array
) -> tuple[list[int], list[str]]:
    suspects = np.flatnonzero(disguised(features, dataset.labels, parts))
    notes = disguise_notes("measured feature", tuple(names[k] for k in suspects.tolist()))
    return _codes(features, suspects, dataset, parts), notes


def _copied_targets(
    features: Array, names: Sequence[str], dataset: Dataset, parts: Array
) -> tuple[list[int], list[str]]:
    each = [np.flatnonzero(parts == part) for part in np.unique(parts)]
    rows = np.concatenate([_sample(part, _SAMPLE // len(each)) for part in each])
    copies = find_copies(_inputs(dataset, rows), features[rows], dataset.labels[rows], parts[rows])
    complete = dataset.columns <= _MOST_INPUTS
    copies = [replace(copy, certain=copy.certain and complete) for copy in copies]
    codes = {k for copy in copies if copy.certain for k in copy.features}
    return sorted(codes), [copy.note(names) for copy in copies]


def _codes(features: Array, suspects: Array, dataset: Dataset, parts: Array) -> list[int]:
    """The suspects that are a code for the label, and no function of the inputs."""
    close = suspects[recoded(features[:, suspects], dataset.labels, parts)]
    if not len(close):
        return []
    each = (np.flatnonzero(parts == part) for part in np.unique(parts))
    rows = np.concatenate([_sample(part, _SAMPLE) for part in each])
    known = _inputs(dataset, rows), dataset.labels[rows], parts[rows]
    codes: list[int] = []
    for k in close.tolist():
        if len(codes) >= _ENOUGH_CODES or not follows_inputs(features[rows, k], *known):
            codes.append(k)
    return codes


def _in_file_order(dataset: Dataset) -> Array:
    return np.arange(dataset.rows) if dataset.places is None else np.argsort(dataset.places)


def _kinds(dataset: Dataset) -> tuple[Array, bool]:
    """Each row's class, its target's value if there are few, or else a range of that value."""
    if not dataset.target_names:
        return dataset.labels, False
    first = dataset.labels[:, 0]
    values, codes = np.unique(first, return_inverse=True)
    if len(values) <= min(_MOST_LEVELS, dataset.rows // 10):
        return codes, False
    return np.searchsorted(np.quantile(first, np.arange(1, _RANGES) / _RANGES), first), True


def _drift(features: Array, dataset: Dataset, parts: Array) -> Drift | None:
    rows, (kinds, ranges) = _in_file_order(dataset), _kinds(dataset)
    rows = rows[parts[rows] != SHIFT]
    if not come_in_blocks(kinds[rows]):
        return None
    rows, step = _sample(rows, _SAMPLE), 1 + (features.shape[1] - 1) // _MOST_FEATURES
    cells = 2 * kinds[rows] + parts[rows]  # an offset between the parts tells no class
    known = _inputs(dataset, rows)
    if ranges or len(dataset.target_names) > 1:
        known = np.hstack([known, dataset.labels[rows]])
    drift = find_drift(known, features[rows, ::step], cells)
    return drift and replace(drift, feature=step * drift.feature)


def _sample(rows: Array, most: int) -> Array:
    """At random, since even steps can fall in with a pattern in the file. The order is kept."""
    return np.asarray(rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:most])])


def _inputs(dataset: Dataset, rows: Array) -> Array:
    step = 1 + (dataset.columns - 1) // _MOST_INPUTS
    pieces = np.array_split(rows, 1 + len(rows) // 100)
    return np.vstack([dataset.inputs(piece)[:, ::step].astype(float) for piece in pieces])


def _in_usable_units(features: Array, names: Sequence[str]) -> tuple[Array, list[str]]:
    """Scale up the columns that the readout would mistake for round-off, and name the true ones."""
    high, low = features.max(axis=0).astype(float), features.min(axis=0).astype(float)
    size, span = np.maximum(high, -low), high - low
    unit = min(1.0, float(size.max()))
    round_off = (span > 0) & (span <= _ROUND_OFF * size)
    tiny = np.zeros_like(round_off)
    for k in np.flatnonzero((span > 0) & ~round_off & (span <= _SMALL * unit)):
        spread = float(size[k] * (features[:, k] / size[k]).std())
        dropped = spread <= _ROUND_OFF * unit
        if size[k] > _SMALL * unit or (dropped and _is_cancellation(features[:, k], unit)):
            round_off[k] = dropped
        else:
            tiny[k] = spread <= _MARGIN * _ROUND_OFF * unit
    notes = []
    if tiny.any():
        features = features.astype(float)
        features[:, tiny] = features[:, tiny] / size[tiny] * unit
        notes.append(
            f"The measured feature(s) {listing(compress(names, tiny))} are in "
            "far smaller units than the others, and were scaled up so that the readout uses them. "
            "If they are only round-off about zero, leave them out."
        )
    if round_off.any():
        notes.append(
            f"The measured feature(s) {listing(compress(names, round_off))} are "
            "constant up to round-off, so the readout ignores them."
        )
    return features, notes


def _is_cancellation(column: Array, unit: float) -> bool:
    """Whether the values have only a few bits, as when sums of order one should cancel to zero."""
    bits = np.frexp(column[column != 0].astype(float))[0] * 2**12
    few = np.mean(np.abs(bits - np.round(bits)) < 0.01) > 0.5
    return bool(few and np.abs(column).max() <= 1e-13 * unit)


def _memory(features: Array, dataset: Dataset) -> Memory | None:
    """The strongest evidence in any order in which a reservoir may have been fed the rows."""
    by_part = np.arange(dataset.rows)
    in_file, kinds = _in_file_order(dataset), _kinds(dataset)[0]
    orders = [in_file] if np.array_equal(in_file, by_part) else [in_file, by_part]
    if dataset.groups is not None:
        groups = dataset.groups[in_file]
        if np.count_nonzero(np.diff(groups)) >= 2 * len(np.unique(groups)):  # they take turns
            orders.insert(1, in_file[np.argsort(groups, kind="stable")])
    narrow = dataset.columns <= _NARROW[0] and features.shape[1] <= _NARROW[1]
    suspicion = None
    for order in orders:
        rows = _stretches(order, _STRETCH_ROWS if narrow else _STRETCH_ROWS // 2)
        memory = find_memory(_inputs(dataset, rows), features[rows], kinds[rows])
        if memory and memory.certain:
            return memory
        suspicion = suspicion or memory
    return suspicion


def _is_designed(dataset: Dataset) -> bool:
    """Whether a row often keeps most inputs of the one before, as in a plan of experiments.

    Its neighbours' inputs then say which run it belongs to, which looks faintly like memory.
    """
    x = _inputs(dataset, _stretches(_in_file_order(dataset), _STRETCH_ROWS))
    kept = [np.mean((x == other).mean(axis=1) > 0.5) for other in (np.roll(x, 1, 0), x[::-1])]
    return bool(kept[0] > kept[1] + 0.25)


def _stretches(order: Array, length: int) -> Array:
    if len(order) <= _STRETCHES * length:
        return order
    starts = np.linspace(0, len(order) - length, _STRETCHES).astype(int)
    return np.concatenate([order[start : start + length] for start in starts])


def _are_linear(features: Array, dataset: Dataset) -> bool:
    rows = np.arange(0, dataset.rows, 1 + dataset.rows // _MOST_ROWS)
    if dataset.columns > min(_MOST_INPUTS, len(rows) // 2):
        return False
    x, z = dataset.inputs(rows).astype(float), features[rows] - features[rows].mean(axis=0)
    x = (x - x.mean(axis=0)) / np.where(x.std(axis=0) > 0, x.std(axis=0), 1.0)
    z = z / np.where(z.any(axis=0), np.abs(z).max(axis=0), 1.0)  # tiny squares underflow
    residual = z - x @ np.linalg.lstsq(x, z)[0]
    return bool((residual.var(axis=0) <= _ROUNDING * z.var(axis=0)).all())
