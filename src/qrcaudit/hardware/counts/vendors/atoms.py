"""Neutral atoms' results, as Braket writes them for Aquila and as Bloqade saves them.

A shot has two images. A bit of 1 in `pre` is a loaded site. In `post`, an atom in the Rydberg
state has left its trap, so it reads 0. The rows keep these bits, under the bit order "aquila".
"""

import re
from typing import Any

import numpy as np

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.hardware.counts.bits import add_bits, as_numbers
from qrcaudit.hardware.counts.found import AQUILA, Found, Reader

PRE, POST = (re.compile(rf"(?i){image}.?sequences?") for image in ("pre", "post"))


def reader_for(record: dict[Any, Any]) -> Reader | None:
    if "task_result_ir" in record or "shot_outputs" in record:
        return _add_bloqade_task
    return add_images if any(POST.fullmatch(str(key)) for key in record) else None


def are_shots(items: list[Any]) -> bool:
    """Whether the items are the single shots of one task, and not a task each."""
    for item in items:
        if not isinstance(item, dict):
            return False
        if "shotResult" in item:
            return True
        if post := _image(item, POST):
            return isinstance(post, list) and isinstance(post[0], int)
    return False


def _image(record: dict[Any, Any], name: re.Pattern[str]) -> Any:
    return next((value for key, value in record.items() if name.fullmatch(str(key))), None)


def add_images(record: dict[Any, Any], found: Found) -> None:
    """Arrays of shape (shots, sites) or (rows, shots, sites)."""
    images = [_image(record, POST), _image(record, PRE)]
    if images[0] is None or not len(images[0]):
        raise InputError(f"row {len(found.rows) + 1} has no shots. Run it again.")
    post, pre = (None if image is None else _sites(image) for image in images)
    assert post is not None
    if pre is None:
        found.warn("it has no pre_sequence, so an empty site is taken for a Rydberg atom.")
        pre = np.ones_like(post)
    if pre.shape != post.shape:
        raise InputError(f"pre_sequence has shape {pre.shape}, but post_sequence {post.shape}.")
    found.fix("neutral atoms' shots", AQUILA)
    shape = (-1, *post.shape[-2:])
    for before, after in zip(pre.reshape(shape), post.reshape(shape), strict=True):
        full = (before == 1).all(axis=1)
        if not full.any():
            raise InputError(
                f"every shot of row {len(found.rows) + 1} has an empty site, most often site "
                f"{before.sum(axis=0).argmin()}. Take more shots, or cut out a site that is "
                "vacant on purpose."
            )
        found.dropped["a site was empty"] += int((~full).sum())
        add_bits(after[full], found)


def _sites(image: Any) -> Array:
    if isinstance(image[0], str):
        image = [list(shot) for shot in image]
    return np.atleast_2d(as_numbers(image))


def add_shots(shots: list[dict[str, Any]], found: Found, copies: Array | None = None) -> None:
    """`copies` lists the sites of each copy of a layout that was repeated across the device."""
    pre, post = [], []
    for shot in shots:
        status = (shot.get("shotMetadata") or {}).get("shotStatus")
        status = status or shot.get("shot_status") or shot.get("status") or "success"
        images = shot.get("shotResult") or shot
        if status.lower().split(".")[-1] in ("success", "completed") and _image(images, POST):
            pre.append(_image(images, PRE))
            post.append(_image(images, POST))
        else:
            found.dropped["the device marks them as failed"] += 1
    record: dict[str, Any] = {"post_sequence": post}
    if any(pre):
        record["pre_sequence"] = pre
    if copies is not None and post:
        found.tell(f"Each of the {len(copies)} copies of the layout counts as a shot.")
        record = {key: np.concatenate(_sites(each)[:, copies]) for key, each in record.items()}
    add_images(record, found)


def _add_bloqade_task(task: dict[str, Any], found: Found) -> None:
    result = task.get("task_result_ir", task) or {}
    status = result.get("task_status", "Completed")
    if status not in ("Completed", "Partial") or not result.get("shot_outputs"):
        state = "has no shots" if status == "Completed" else f"has the status {status!r}"
        raise InputError(f"the task of row {len(found.rows) + 1} {state}. Fetch or run it again.")
    sites: dict[tuple[int, ...], list[int]] = {}
    mapping = (task.get("parallel_decoder") or {}).get("mapping", [])
    for site in sorted(mapping, key=lambda site: site["cluster_location_index"]):
        sites.setdefault(tuple(site["cluster_index"]), []).append(site["global_location_index"])
    add_shots(result["shot_outputs"], found, np.array([*sites.values()]) if sites else None)
