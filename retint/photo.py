"""A photo from a file, of any size, and its coloured versions. Every front end goes through it."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pyvips
from jaxtyping import Array, Float, Shaped

from retint import finishing
from retint.arrays import Shape, at_depth, from_unit, grey_plane, resize_image, to_unit, white
from retint.boosting import boost
from retint.color import Mix
from retint.colorizer import Options, fit_fields, raw_pictures
from retint.files import strips
from retint.files.decoding import decode, field, upright
from retint.files.metadata import Metadata, read_metadata

_OVERVIEW_SIDE = 2048
_GLIMPSE_SIDE = 256


@dataclass(frozen=True)
class Photo:
    planes: pyvips.Image
    """Upright: grey, then alpha if there is one."""
    dtype: np.dtype
    """Of the file's pixels and the result's. The grey of an RGB file is float, to stay exact."""
    overview: Shaped[np.ndarray, "y x"]
    """The grey that the model is given: all of it, or a reduced copy of a large scan."""
    glimpse: Shaped[np.ndarray, "i j c"]
    """A few of the file's own pixels, evenly spread."""
    metadata: Metadata

    @property
    def shape(self) -> Shape:
        return self.planes.height, self.planes.width

    def fitted(self, longest_side: int) -> "Photo":
        """A copy small enough for a screen, which gets the same colours."""
        scale = min(1, longest_side / max(self.shape))
        height, width = (max(1, round(side * scale)) for side in self.shape)
        planes = resize_image(self.planes, (height, width)).copy_memory()
        return dataclasses.replace(self, planes=planes)

    def boosted(self) -> "Photo":
        """With its salient detail boosted."""
        unit = (self.planes / white(strips.dtype_of(self.planes))).cast("float")
        planes = boost(unit[0]).bandjoin(unit[1]) if unit.bands == 2 else boost(unit)
        parts = (strip for _, strip in strips.strips(planes))
        stored = strips.gather(parts, (*self.shape, planes.bands), np.float32)
        return dataclasses.replace(self, planes=stored, overview=_overview(stored[0]))

    def uncoloured(self) -> pyvips.Image:
        """The grey, as a result without colour."""
        return _paint(self, jnp.zeros((4, 1, 1)), Options().mix)

    def results(
        self, colours: Float[Array, "n y x 3"], options: Options
    ) -> Iterator[tuple[pyvips.Image, Metadata]]:
        """What to write for each of `Colorizer.choose_colours`'s pictures."""
        if options.raw:
            for picture in from_unit(raw_pictures(colours, options), self.dtype):
                image = pyvips.Image.new_from_array(picture)
                yield image, dataclasses.replace(self.metadata, dpi=None)
            return
        for fitted in fit_fields(colours, self.overview, options):
            yield _paint(self, fitted, options.mix), self.metadata


def _paint(photo: Photo, fitted: finishing.Field, mix: Mix) -> pyvips.Image:
    def painted() -> Iterator[strips.Strip]:
        for top, strip in strips.strips(photo.planes):
            grey = grey_plane(strip, mix)
            rgb = finishing.paint(fitted, grey, mix, photo.dtype, top, photo.shape[0])
            if strip.shape[2] == 2:
                rgb = np.dstack([rgb, at_depth(strip[..., 1], photo.dtype)])
            yield rgb

    return strips.gather(painted(), (*photo.shape, photo.planes.bands + 2), photo.dtype)


def _grey_and_alpha(strip: strips.Strip, mix: Mix) -> strips.Strip:
    if strip.shape[2] < 3:
        return strip
    grey = grey_plane(strip, mix)[..., None]
    return np.dstack([grey, to_unit(strip[..., 3])]) if strip.shape[2] == 4 else grey


def _overview(grey: pyvips.Image) -> Shaped[np.ndarray, "y x"]:
    if grey.width * grey.height > strips.IN_MEMORY_PIXELS:
        height, width = (min(side, _OVERVIEW_SIDE) for side in (grey.height, grey.width))
        grey = resize_image(grey, (height, width))
    return grey.numpy().reshape(grey.height, grey.width)


def read_photo(path: Path, page: int, mix: Mix) -> Photo:
    """Decode one page in a single pass, keeping only what colouring needs."""
    metadata = read_metadata(path, page)

    def consume(image: pyvips.Image) -> Photo:
        glimpses = []
        down, across = (-(-side // _GLIMPSE_SIDE) for side in (image.height, image.width))

        def parts() -> Iterator[strips.Strip]:
            for top, strip in strips.strips(image):
                glimpses.append(strip[-top % down :: down, ::across].copy())
                yield _grey_and_alpha(strip, mix)

        dtype = strips.dtype_of(image)
        shape = (image.height, image.width, 1 if image.bands in (1, 3) else 2)
        stored = strips.gather(parts(), shape, dtype if image.bands < 3 else np.float32)
        orientation = field(image, "orientation", 1)
        planes = upright(stored, orientation)
        dpi = metadata.dpi and (metadata.dpi[::-1] if orientation > 4 else metadata.dpi)
        turned = dataclasses.replace(metadata, dpi=dpi)
        return Photo(planes, dtype, _overview(planes[0]), np.concatenate(glimpses), turned)

    return decode(path, page, consume)
