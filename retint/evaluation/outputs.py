"""Score the files that any tool made. A wrong pairing would score too, so doubt is refused."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from retint.color import Mix
from retint.errors import RetintError
from retint.evaluation.scoring import (
    Report,
    Rgb8,
    can_judge,
    in_setting,
    read_truths,
    score,
    squash,
)
from retint.files.images import find_images, read_rgb8
from retint.files.names import shown


def by_name(folder: Path, paths: Iterable[Path]) -> dict[Path, Path]:
    """A folder's files by their relative names without a suffix, which results share."""
    named: dict[Path, Path] = {}
    for path in paths:
        first = named.setdefault(path.relative_to(folder).with_suffix(""), path)
        if first != path:
            raise RetintError(f"{shown(first)} and {shown(path)} share a name: keep one")
    return named


def find_truths(folder: Path, outputs: Sequence[Path]) -> list[Path]:
    """The photos, without any folder of results that lies among them."""
    root = folder.resolve()
    inner = [out for out in map(Path.resolve, outputs) if root in out.parents]
    paths = find_images(folder)
    return [p for p in paths if not any(map((root / p.relative_to(folder)).is_relative_to, inner))]


def _results_by_name(folder: Path, truths: Mapping[Path, Path]) -> dict[Path, list[Path]]:
    """NAME.EXT or NAME-1.EXT and so on, whichever serves more photos: a name may end in -1."""
    files = by_name(folder, find_images(folder))
    plain = {name: [files[name]] for name in truths if name in files}
    numbered: dict[Path, list[Path]] = {}
    for name, path in files.items():
        stem, _, number = name.name.rpartition("-")
        if stem and number.isdecimal() and name.parent / stem in truths:
            numbered.setdefault(name.parent / stem, []).append(path)
    if plain and len(plain) == len(numbered):
        raise RetintError(f"{shown(folder)} holds both single results and numbered ones: part them")
    found = max(plain, numbered, key=len)
    counts = {len(paths): name for name, paths in found.items()}
    if len(counts) > 1:
        uneven = " and ".join(f"{count} of {shown(name)}" for count, name in counts.items())
        raise RetintError(f"{shown(folder)} must hold as many samples of each photo, not {uneven}")
    return found


def _read_result(path: Path, truth: Rgb8) -> Rgb8:
    result = read_rgb8(path)
    if (result.shape[0] - result.shape[1]) * (truth.shape[0] - truth.shape[1]) < 0:
        raise RetintError(
            f"{shown(path)} is turned against its photo: did its tool ignore EXIF orientation?"
        )
    return result


def evaluate_outputs(truths: Mapping[Path, Path], outputs: Path, mix: Mix, paper: bool) -> Report:
    """`truths` is as from `by_name`. Results are resized to their photo's size."""
    files = _results_by_name(outputs, truths)

    def results(name: Path, original: Rgb8) -> tuple[Rgb8, list[Rgb8]]:
        photo = in_setting(original, paper)
        if not can_judge(photo, mix):
            return photo, []
        if name not in files:
            raise RetintError(f"{shown(outputs)} has no result for {shown(name)}")
        pictures = (_read_result(path, original) for path in files[name])
        return photo, [squash(picture, *photo.shape[:2]) for picture in pictures]

    return score(map(results, truths, read_truths(list(truths.values()), paper=False)), mix)
