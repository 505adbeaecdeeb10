"""Give every input an output of its own, before any work is done."""

import itertools
import mimetypes
import os
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from retint.errors import RetintError
from retint.files.decoding import check_header, pages
from retint.files.encoding import writable_name
from retint.files.names import Identity, format_of, identity, shown, walk


@dataclass(frozen=True)
class Job:
    """One photo, and a file for each of its results."""

    source: Path
    page: int
    targets: tuple[Path, ...]
    from_folder: bool


@dataclass
class Plan:
    jobs: list[Job] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """One line for each input that cannot be opened."""
    other_files: int = 0
    protected: set[Identity | None] = field(default_factory=set)
    """The inputs, on which nothing may be written."""

    @property
    def targets(self) -> list[Path]:
        return [target for job in self.jobs for target in job.targets]


@dataclass(frozen=True)
class _Found:
    source: Path
    mirror: Path
    """Its place in the output folder, under its own name."""
    from_folder: bool


def _suffix(extension: str | None) -> str | None:
    if extension is None:
        return None
    suffix = f".{extension.lstrip('.')}"
    if not format_of(Path(f"photo{suffix}")):
        raise RetintError(f"unknown format {extension!r}: give jpg, png, tif, webp or avif")
    return suffix


def _names_a_file(out: str) -> bool:
    if out.endswith(("/", os.sep)) or Path(out).is_dir():
        return False
    kind = mimetypes.types_map.get(Path(out).suffix.lower(), "")
    if not format_of(Path(out)) and kind.startswith(("image/", "application/pdf")):
        raise RetintError(f"cannot write {shown(out)}: end it in .jpg, .png, .tif, .webp or .avif")
    return format_of(Path(out)) is not None


def _check_folder(folder: Path) -> None:
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise RetintError(f"cannot write in {shown(existing)}: it is not a folder")
    if not os.access(existing, os.W_OK):
        raise RetintError(f"cannot write in {shown(existing)}: it is read-only, so give another -o")


def _find(inputs: Sequence[Path], out: Path, plan: Plan) -> Iterator[_Found]:
    for given in inputs:
        if not given.is_dir():
            yield _Found(given, out / given.name, from_folder=False)
        elif identity(given) == identity(out):
            # A shell's * takes in the results of the last run.
            if len(inputs) == 1:
                raise RetintError(f"{shown(given)} is also the output folder: give another -o")
        else:
            name = given.resolve().name if given.name in ("", "..") else given.name
            root = out if len(inputs) == 1 else out / name
            for entry in walk(given, skip=out):
                if isinstance(entry, OSError):
                    plan.problems.append(f"cannot read {shown(entry.filename)}: {entry.strerror}")
                elif format_of(entry):
                    yield _Found(entry, root / entry.relative_to(given), from_folder=True)
                else:
                    plan.other_files += 1


def _once_each(found: Iterator[_Found]) -> list[_Found]:
    first: dict[object, _Found] = {}
    for one in found:
        first.setdefault((identity(one.source.parent) or one.source, one.source.name), one)
    return list(first.values())


def _numbered(path: Path, label: str, count: int | None) -> list[Path]:
    if count is None:
        return [path]
    return [path.with_stem(f"{path.stem}-{label}{number + 1}") for number in range(count)]


def _stems(source: Path, wanted: Path) -> Iterator[str]:
    """The name it should have, then names that say what sets it apart from a namesake."""
    yield wanted.stem
    if source.suffix.lower() != wanted.suffix.lower():
        yield f"{wanted.stem}-{source.suffix.lstrip('.')}"
    yield f"{wanted.stem}-{source.absolute().parent.name}"
    yield from (f"{wanted.stem} ({number})" for number in itertools.count(2))


def _claim(
    source: Path, wanted: Path, page_count: int, count: int | None, taken: set[str]
) -> list[list[Path]]:
    """A free name for each sample of each page."""
    for stem in _stems(source, wanted):
        paged = _numbered(wanted.with_stem(stem), "p", page_count if page_count > 1 else None)
        names = [_numbered(path, "", count) for path in paged]
        # Disks, and the disks that results are copied to, may ignore case and accents' encoding.
        keys = {unicodedata.normalize("NFD", str(n)).casefold() for n in itertools.chain(*names)}
        if keys.isdisjoint(taken):
            taken |= keys
            break
    return names


def make_plan(
    inputs: Sequence[Path], out: str, extension: str | None = None, count: int | None = None
) -> Plan:
    """`out` is a folder, or a file name for a single input; a closing slash makes it a folder."""
    plan, suffix, one_file = Plan(), _suffix(extension), _names_a_file(out)
    _check_folder(Path(out).parent if one_file else Path(out))
    if one_file:
        if len(inputs) > 1 or inputs[0].is_dir():
            raise RetintError(f"-o {shown(out)} is one file's name: give a folder for these inputs")
        if suffix and format_of(Path(out)) != format_of(Path(f"photo{suffix}")):
            raise RetintError(f"-o {shown(out)} and --format {extension} disagree: give only one")
        found, suffix = [_Found(inputs[0], Path(out), from_folder=False)], None
    else:
        found = _once_each(_find(inputs, Path(out), plan))
    if not found and not plan.problems:
        raise RetintError(f"no images in {', '.join(map(shown, inputs))}")

    indices = {}
    for one in found:
        plan.protected.add(identity(one.source))
        try:
            file_pages = pages(one.source)
            check_header(one.source, file_pages[0])
            indices[one] = file_pages
        except RetintError as error:
            plan.problems.append(str(error))
    wanted = {one: writable_name(one.mirror, suffix) for one in indices}
    # A file that would keep its very name chooses first.
    order = sorted(indices, key=lambda one: wanted[one] != one.mirror or len(indices[one]) > 1)
    taken: set[str] = set()
    names = {one: _claim(one.source, wanted[one], len(indices[one]), count, taken) for one in order}
    for one, file_pages in indices.items():
        for page, targets in zip(file_pages, names[one], strict=True):
            plan.jobs.append(Job(one.source, page, tuple(targets), one.from_folder))
    return plan
