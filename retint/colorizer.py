"""The Python interface: arrays in, arrays out."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from flax.errors import FlaxError
from jaxtyping import Array, Float, Shaped

from retint import finishing
from retint.arrays import Shape, checked, from_unit, grey_plane, resize
from retint.boosting import boost_array
from retint.color import MIXES, Mix, compose, to_chroma, to_grey
from retint.errors import NotFiniteError, RetintError, first_line
from retint.methods import Request, make_predictor
from retint.model_folder import DEFAULT_MODEL, Model, load_model
from retint.seeds import photo_keys
from retint.steering import Hint, hint_map

SAMPLERS = ("fast", "langevin")
_MOST_SAMPLES = 1000
_SAMPLES_AT_ONCE = 12


@dataclass(frozen=True)
class Options:
    """The keyword arguments of `Colorizer.colorize` and `Colorizer.sample`."""

    seed: int = 0
    saturation: float = 1.0
    hints: Sequence[Hint] = ()
    scribbles: Shaped[np.ndarray, "h w c"] | None = None
    reference: Shaped[np.ndarray, "y x c"] | None = None
    sampler: str = "fast"
    grey: str = "luma"
    fine: bool = False
    boost: bool = False
    smooth: bool = False
    raw: bool = False

    def __post_init__(self) -> None:
        if not (math.isfinite(self.saturation) and self.saturation >= 0):
            raise RetintError(f"saturation must be 0 or more, not {self.saturation}")
        if self.sampler not in SAMPLERS:
            raise RetintError(f"sampler must be {' or '.join(SAMPLERS)}, not {self.sampler!r}")
        if self.grey not in MIXES:
            raise RetintError(f"grey must be {' or '.join(MIXES)}, not {self.grey!r}")
        if self.raw and self.smooth:
            raise RetintError("smooth is part of the finishing, which raw leaves out: choose one")

    @property
    def mix(self) -> Mix:
        return MIXES[self.grey]


class Colorizer:
    """A model, ready to colour photos."""

    def __init__(self, model: Model, name: str = "this model") -> None:
        self.model, self.name = model, name
        try:
            self.predictor = make_predictor(model.config, model.weights)
        except (KeyError, TypeError) as error:
            raise RetintError(f"{name} has a damaged config: {first_line(error)}") from error

    @classmethod
    def load(cls, model: str | Path = DEFAULT_MODEL) -> Self:
        """Open a shipped model by name, a model folder or a work folder."""
        return cls(load_model(model), str(model))

    def colorize(
        self, photo: Shaped[np.ndarray, "h w *c"], /, **options: Any
    ) -> Shaped[np.ndarray, "y x 3"]:
        """The model's best result, with the photo's size, dtype and grey values. See `Options`."""
        return next(self.results(photo, None, Options(**options)))

    def sample(
        self, photo: Shaped[np.ndarray, "h w *c"], /, count: int, **options: Any
    ) -> Shaped[np.ndarray, "count y x 3"]:
        """Alternatives. Each depends on the photo, the seed and its index, not on `count`."""
        return np.stack(list(self.results(photo, count, Options(**options))))

    def results(
        self, photo: Shaped[np.ndarray, "h w *c"], count: int | None, options: Options
    ) -> Iterator[Shaped[np.ndarray, "y x 3"]]:
        """`count` alternatives one at a time, or the best result if `count` is None."""
        pixels = checked(photo, "the photo")
        grey = grey_plane(pixels, options.mix)
        if options.boost:
            grey = boost_array(grey)
        colours = self.choose_colours(grey, grey.shape, count, options)
        if options.raw:
            yield from from_unit(raw_pictures(colours, options), pixels.dtype)
            return
        for field in fit_fields(colours, grey, options):
            yield finishing.paint(field, grey, options.mix, pixels.dtype)

    def check(self, count: int | None, options: Options) -> None:
        """Refuse what this model cannot do, before any work is spent."""
        check_count(count)
        wanted = {
            "samples": (count is not None and count > 1, "give several samples"),
            "langevin": (options.sampler == "langevin", "use the Langevin sampler"),
            "hints": (_has_hints(options), "use hints or scribbles; wacm-photo can"),
            "reference": (options.reference is not None, "use a reference; wacm-photo can"),
            "fine": (options.fine, "work at a finer size; wacm-photo can"),
        }
        for feature, (asked, action) in wanted.items():
            if asked and feature not in self.predictor.features:
                raise RetintError(f"{self.name} cannot {action}")

    def choose_colours(
        self, grey: Shaped[np.ndarray, "h w"], photo: Shape, count: int | None, options: Options
    ) -> Float[Array, "n y x 3"]:
        """The method's own output. `grey` may be a reduced copy of a photo of size `photo`."""
        self.check(count, options)
        small = resize(grey, self.predictor.input_shape(photo, options.fine))
        hints = None
        if _has_hints(options):
            hints = hint_map(options.hints, options.scribbles, photo, small, options.mix)
        request = Request(
            options.mix, count is not None, options.sampler, hints, self._reference(options)
        )
        indices = np.arange(count or 1)
        try:
            batches = [
                self.predictor.predict(small, photo_keys(small, options.seed, batch), request)
                for batch in np.split(indices, indices[_SAMPLES_AT_ONCE::_SAMPLES_AT_ONCE])
            ]
        except FlaxError as error:
            raise RetintError(f"the weights of {self.name} do not fit its config") from error
        colours = jnp.concatenate(batches)
        if not np.isfinite(colours).all():
            raise NotFiniteError(f"{self.name} gave values that are not finite: is it trained?")
        return colours

    def _reference(self, options: Options) -> Float[np.ndarray, "y x 3"] | None:
        if options.reference is None:
            return None
        pixels = checked(options.reference, "the reference")
        shape = self.predictor.input_shape(pixels.shape[:2], options.fine)
        small = resize(pixels[..., :3], shape)
        if small.shape[2] < 3 or np.ptp(small, axis=2).max() < 0.01:
            raise RetintError("the reference has no colour: give a colour photo")
        return small


def check_count(count: int | None) -> None:
    if count is not None and not (isinstance(count, Integral) and 1 <= count <= _MOST_SAMPLES):
        raise RetintError(f"the number of samples must be from 1 to {_MOST_SAMPLES}, not {count}")


def _has_hints(options: Options) -> bool:
    return bool(options.hints) or options.scribbles is not None


def raw_pictures(
    colours: Float[Array, "n y x 3"], options: Options
) -> Float[np.ndarray, "n y x 3"]:
    """The method's own output, untouched unless another saturation is asked for."""
    if options.saturation != 1:
        grey = jnp.clip(to_grey(colours, options.mix), 0, 1)
        colours = compose(grey, options.saturation * jnp.asarray(to_chroma(colours)), options.mix)
    return np.asarray(colours)


def fit_fields(
    colours: Float[Array, "n y x 3"], grey: Shaped[np.ndarray, "h w"], options: Options
) -> Iterator[finishing.Field]:
    """For each small colour picture, what `finishing.paint` needs to colour the whole photo."""
    guide = resize(grey, finishing.guide_shape((colours.shape[1], colours.shape[2])))
    for picture in np.asarray(colours):
        chroma = finishing.lift(picture, guide, float(options.saturation))
        if options.smooth:
            from retint.bilateral_solver import smooth  # SciPy would slow every start.

            chroma = jnp.asarray(smooth(np.asarray(chroma), guide))
        yield finishing.fit(chroma, guide)
