"""A two-alternative forced-choice study (WACM's Fig. 10): its page, and the tally of its votes."""

import itertools
import json
import random
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np

from retint.atomic import refuse_existing, replacing
from retint.errors import RetintError, first_line
from retint.evaluation.outputs import by_name
from retint.evaluation.pages import check_page, fitted_size, picture_address, write_page
from retint.files.images import find_images, read_rgb8
from retint.files.names import shown

_PICTURE_SIDE = 512


def key_path(page: Path) -> Path:
    return page.with_suffix(".key.json")


def make_study(folders: Sequence[Path], page: Path, photos: int, overwrite: bool) -> int:
    """Write the page, which names no method, and its key. Returns the number of pairs."""
    if len({folder.resolve() for folder in folders}) < max(2, len(folders)) or photos < 1:
        raise RetintError("a study needs two or more different folders, and one photo or more")
    check_page(page, overwrite)
    refuse_existing([key_path(page)], overwrite)
    folders = random.sample(folders, len(folders))
    found = [by_name(folder, find_images(folder)) for folder in folders]
    common = sorted(set(found[0]).intersection(*found))
    if not common:
        raise RetintError("no photo has the same name in all the folders")
    names = random.sample(common, min(photos, len(common)))

    pictures = []
    for name in names:
        results = [read_rgb8(paths[name]) for paths in found]
        # One size for all, or it would give the method away.
        size = fitted_size(results[0], _PICTURE_SIDE)
        pictures.append([picture_address(result, *size) for result in results])
    pairs = [
        (photo, *pair)
        for photo in range(len(names))
        for pair in itertools.combinations(range(len(folders)), 2)
    ]
    study = {"id": uuid.uuid4().hex, "pairs": pairs}
    key = study | {"methods": list(map(shown, folders)), "photos": list(map(shown, names))}
    data = f"<script>const study = {json.dumps(study | {'pictures': pictures})};</script>\n"
    with replacing(key_path(page)) as draft:
        draft.write_text(json.dumps(key) + "\n")
        body = files("retint.evaluation").joinpath("study.html").read_text("utf-8")
        write_page(page, "Which looks more natural?", data + body)
    return len(pairs)


@dataclass(frozen=True)
class Tally:
    voters: int
    clicks: dict[str, list[int]]
    """For each method, how often it was chosen on each photo."""

    def rows(self) -> list[list[str]]:
        # Each click decides one pair, and a method is in 2 / methods of all pairs.
        shown_in = 2 * sum(map(sum, self.clicks.values())) / len(self.clicks)
        rows = [[f"voters: {self.voters}", "clicks", "share of its pairs", "deviation over photos"]]
        for name, clicks in sorted(self.clicks.items(), key=lambda item: -sum(item[1])):
            total = sum(clicks)
            rows.append([name, str(total), f"{total / shown_in:.0%}", f"{np.std(clicks):.1f}"])
        return rows


def tally(key_file: Path, vote_files: Sequence[Path]) -> Tally:
    """A voter who saved twice counts once."""
    path = key_file
    try:
        key = json.loads(path.read_bytes())
        study, pairs = key["id"], key["pairs"]
        clicks = np.zeros((len(key["methods"]), len(key["photos"])), int)
        voters = set()
        for path in vote_files:
            votes = json.loads(path.read_bytes())
            if votes["study"] != study:
                raise RetintError(f"{shown(path)} holds the votes of another study")
            if votes["voter"] in voters:
                continue
            voters.add(votes["voter"])
            for (photo, *offered), choice in zip(pairs, votes["choices"], strict=True):
                if choice not in offered:
                    raise ValueError("a vote is for a picture that was not shown")
                clicks[choice, photo] += 1
    except (ValueError, KeyError, TypeError, IndexError) as error:
        kind = "a study's key" if path is key_file else "a file of votes"
        raise RetintError(f"{shown(path)} is not {kind}: {first_line(error)}") from error
    return Tally(len(voters), dict(zip(key["methods"], clicks.tolist(), strict=True)))
