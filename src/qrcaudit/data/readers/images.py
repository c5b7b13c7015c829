"""Folders of images: one subfolder a class, optionally inside train/ and test/."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from qrcaudit.core.errors import InputError
from qrcaudit.core.fitting import Array
from qrcaudit.core.reading import tell, warn
from qrcaudit.data.readers import limits
from qrcaudit.data.readers.arrays import as_inputs
from qrcaudit.data.readers.cells import listing
from qrcaudit.data.readers.labels import TRAIN, part_named
from qrcaudit.data.readers.samples import Samples

_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_GRAY_MODES = ("1", "L", "LA")
_DEEP_MODES = ("I", "F", "I;16", "I;16L", "I;16B")  # gray, with more than eight bits


def read_image_folder(folder: Path, like: tuple[int, ...] | None = None) -> Samples:
    """The folder's images, brought to their most common size, or to the shape `like`."""
    try:
        paths, labels, parts = zip(*_list_images(folder), strict=True)
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from error
    _warn_of_unread(folder, set(paths))
    sizes, modes = zip(*map(_describe, paths), strict=True)
    size = (like[1], like[0]) if like else Counter(sizes).most_common(1)[0][0]
    if any(mode in _DEEP_MODES for mode in modes):
        mode = "F"
    elif like:
        mode = "RGB" if len(like) == 3 else "L"
    else:
        mode = "L" if all(mode in _GRAY_MODES for mode in modes) else "RGB"
    pixel_bytes = {"L": 1, "RGB": 3, "F": 4}[mode]
    limits.check_bytes(folder, len(paths) * size[0] * size[1] * pixel_bytes, limits.ARRAY_BYTES)
    shape = (len(paths), size[1], size[0], *([3] if mode == "RGB" else []))
    x = np.empty(shape, dtype=np.float32 if mode == "F" else np.uint8)
    for row, path in enumerate(paths):
        x[row] = _pixels(path, mode, size)
    if mode == "RGB" and not like and all((image == image[..., :1]).all() for image in x):
        x = x[..., 0].copy()
    if mode != "RGB" and (coloured := sum(m not in _GRAY_MODES + _DEEP_MODES for m in modes)):
        warn(f"{folder}: {coloured:,} image(s) saved in colour are read as gray, like the others.")
    if mode == "F" and not all(each in _DEEP_MODES for each in modes):
        warn(f"{folder} mixes 8-bit images with deeper ones, whose values are on another scale.")
    kind = "colour" if x.ndim == 4 else "gray"
    tell(f"{folder}: {len(paths):,} {kind} images of {size[0]} x {size[1]} pixels.")
    resized = sum(each != size for each in sizes)
    notes = [
        f"{folder}: {resized:,} of {len(paths):,} images were resized to {size[0]} x {size[1]}."
    ]
    return Samples(
        str(folder),
        as_inputs(x, str(folder)),
        list(labels),
        np.array(parts),
        ids=[path.relative_to(folder).as_posix() for path in paths],
        warnings=tuple(notes) if resized else (),
    )


def _warn_of_unread(folder: Path, read: set[Path]) -> None:
    others = (
        path.relative_to(folder)
        for path in folder.rglob("*")
        if path not in read and path.is_file()
    )
    if unread := sorted(path.as_posix() for path in others if not any(map(_is_stray, path.parts))):
        warn(
            f"{folder}: {listing(unread)} left out, for lying in no class's folder or not being "
            "in a known image format."
        )


def _is_stray(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "Thumbs.db", "desktop.ini")


def _subfolders(folder: Path) -> list[Path]:
    found = (path for path in folder.iterdir() if path.is_dir() and not _is_stray(path.name))
    return sorted(found, key=str)


def _list_images(folder: Path) -> list[tuple[Path, str, int]]:
    parts = {path: part_named(path.name) for path in _subfolders(folder)}
    found = []
    # A class may be called "train", so a split also needs class folders inside it.
    split = any(part == TRAIN and _subfolders(path) for path, part in parts.items())
    for root, part in parts.items() if split else [(folder, TRAIN)]:
        if part is None:
            raise InputError(
                f"{root} is beside a train folder, but is not named train, validation, test or "
                "shift. Rename it, or move it away."
            )
        images = [(path, kind.name, part) for kind in _subfolders(root) for path in _images(kind)]
        if not images:
            raise InputError(
                f"{root} holds no images by class. Give each class a subfolder, as in "
                f"{root / 'cat' / '1.png'}, or name a table or an array file."
            )
        found += images
    return found


def _images(folder: Path) -> list[Path]:
    paths = (path for path in folder.rglob("*") if path.suffix.lower() in _SUFFIXES)
    visible = (path for path in paths if not any(map(_is_stray, path.relative_to(folder).parts)))
    return sorted(visible, key=Path.as_posix)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    too_large = InputError(f"{path} has more than {limits.IMAGE_PIXELS:,} pixels. Shrink it.")
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > limits.IMAGE_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise InputError(f"{path} is damaged, or is not an image. Replace or remove it.") from error


def _describe(path: Path) -> tuple[tuple[int, int], str]:
    """An upright image's size and mode, from its header alone."""
    with _opened(path) as image:
        # Orientations 5 to 8 are quarter turns. Asking a PNG without the tag would decode it.
        turned = "exif" in image.info and image.getexif().get(0x0112) in (5, 6, 7, 8)
        return (image.height, image.width) if turned else image.size, image.mode


def _pixels(path: Path, mode: str, size: tuple[int, int]) -> Array:
    with _opened(path) as opened:
        frames = getattr(opened, "n_frames", 1)
        image = ImageOps.exif_transpose(opened) or opened
        if image.has_transparency_data and mode != "F":
            paper = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(paper, image.convert("RGBA"))
        pixels = np.asarray(image.convert(mode).resize(size, Image.Resampling.BILINEAR))
    if frames > 1:
        warn(f"{path.parent} has images of several frames, of which only the first is read.")
    return pixels
