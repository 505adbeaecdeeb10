"""One person's work on one photo, whatever shows it."""

import dataclasses
import functools
from pathlib import Path
from typing import Any

import numpy as np
import pyvips
from jaxtyping import Array, Float
from PIL import Image, ImageDraw

from retint import record
from retint.arrays import Shape, at_depth
from retint.colorizer import Colorizer, Options
from retint.errors import RetintError
from retint.files.decoding import pages
from retint.files.encoding import without_alpha, writable_name, write_image
from retint.files.images import read_rgb8
from retint.files.strips import whole
from retint.photo import read_photo

ALTERNATIVES = 4
_SCREEN_SIDE = 1200
_THUMBNAIL_SIDE = 240


def _as_pillow(image: pyvips.Image) -> Image.Image:
    return Image.fromarray(at_depth(whole(without_alpha(image)), np.uint8))


@functools.cache
def _compile_for_hints(colorizer: Colorizer, shape: Shape, fine: bool) -> None:
    """Spend the seconds while a photo of a new shape is loading, and not at the first click."""
    grey, options = np.full(shape, 0.5, np.float32), Options(hints=[(0, 0, "red")], fine=fine)
    colorizer.choose_colours(grey, shape, None, options)
    if "samples" in colorizer.predictor.features:
        for variant in (options, Options(fine=fine)):
            colorizer.choose_colours(grey, shape, ALTERNATIVES, variant)


class Session:
    """The file is read once, so it may be removed as soon as the session is made."""

    def __init__(self, colorizer: Colorizer, source: Path, options: Options) -> None:
        self.colorizer, self.source, self.options = colorizer, source, options
        self.pages = pages(source)
        self.photo = read_photo(source, self.pages[0], options.mix)
        self._origin = record.result_record({}, source, self.pages[0], None)
        self._screen = self.photo.fitted(_SCREEN_SIDE)
        self._thumbnail = self._screen.fitted(_THUMBNAIL_SIDE)
        self._colours: dict[int | None, Float[Array, "n y x 3"]] = {}
        self.sample: int | None = None
        """Which alternative is chosen, from 1; None for the model's best result."""
        if "hints" in colorizer.predictor.features:
            shape = colorizer.predictor.input_shape(self.photo.shape, options.fine)
            _compile_for_hints(colorizer, shape, options.fine)

    def _steer(self, **changes: Any) -> None:
        """Change what the model is asked. If it refuses, everything stays as it was."""
        before = self.options, self._colours
        self.options, self._colours = dataclasses.replace(self.options, **changes), {}
        try:
            self._chosen()
        except RetintError:
            self.options, self._colours = before
            raise

    def _predicted(self, count: int | None) -> Float[Array, "n y x 3"]:
        if count not in self._colours:
            self._colours[count] = self.colorizer.choose_colours(
                self.photo.overview, self.photo.shape, count, self.options
            )
        return self._colours[count]

    def _chosen(self) -> Float[Array, "1 y x 3"]:
        if self.sample is None:
            return self._predicted(None)
        return self._predicted(ALTERNATIVES)[self.sample - 1 : self.sample]

    def add_hint(self, x: int, y: int, color: str) -> None:
        """`x` and `y` are pixels of the pictures that `before` and `after` give."""
        top, left = (
            int((np.clip(place, 0, small - 1) + 0.5) * full / small)
            for place, small, full in zip((y, x), self._screen.shape, self.photo.shape, strict=True)
        )
        self._steer(hints=[*self.options.hints, (left, top, color)])

    def undo_hint(self) -> None:
        self._steer(hints=self.options.hints[:-1])

    def set_reference(self, path: Path | None) -> None:
        self._steer(reference=read_rgb8(path) if path else None)

    def set_saturation(self, saturation: float) -> None:
        self.options = dataclasses.replace(self.options, saturation=float(saturation))

    def before(self) -> Image.Image:
        return _as_pillow(self._screen.uncoloured())

    def after(self) -> Image.Image:
        return _as_pillow(next(self._screen.results(self._chosen(), self.options))[0])

    def marked(self, picture: Image.Image) -> Image.Image:
        """A copy of a picture with a dot on each hint."""
        picture = picture.copy()
        scale, radius = picture.width / self.photo.shape[1], max(2, max(picture.size) // 80)
        for x, y, color in self.options.hints:
            place = (x * scale, y * scale)
            ImageDraw.Draw(picture).circle(place, radius, color, "white", max(1, radius // 4))
        return picture

    def choices(self) -> list[Image.Image]:
        """Thumbnails of the best result and then of each alternative."""
        return [
            _as_pillow(image)
            for count in (None, ALTERNATIVES)
            for image, _ in self._thumbnail.results(self._predicted(count), self.options)
        ]

    def save(self, folder: Path) -> Path:
        """Write the chosen result at full size, as `retint colorize` would."""
        name = writable_name(folder / self.source.name)
        target = name.with_stem(f"{name.stem}-colorized")
        settings = record.settings_record(record.model_digest(self.colorizer), self.options)
        made = {**self._origin, "sample": self.sample, **settings}
        image, metadata = next(self.photo.results(self._chosen(), self.options))
        write_image(target, image, record.with_record(metadata, made, self.source))
        return target
