"""Keep traced programs on disk. JAX keeps compiled code, but traces again to look it up."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial, wraps
from pathlib import Path
from typing import Any, TypeVar

import flax
import jax
from jax import export

from retint.atomic import replacing
from retint.compute import products

Result = TypeVar("Result")

_SETTINGS = ("jax_default_matmul_precision", "jax_enable_x64", "jax_threefry_partitionable")


@cache
def _sources(package: str) -> str:
    """A program is reused only by the very code that traced it."""
    summed = hashlib.sha256(f"{jax.__version__} {flax.__version__}".encode())
    for name in (package, "retint"):
        for path in sorted(Path(sys.modules[name].__path__[0]).rglob("*.py")):
            summed.update(path.read_bytes())
    return summed.hexdigest()


def _program(
    function: Callable[..., Any], path: Path, arguments: tuple[Any, ...]
) -> export.Exported:
    with suppress(OSError):
        return export.deserialize(bytearray(path.read_bytes()))
    exported = export.export(jax.jit(function))(*arguments)
    # Like JAX's own cache, it is only a help: a read-only folder must not stop a photo.
    with suppress(OSError), replacing(path) as draft:
        draft.write_bytes(exported.serialize())
    return exported


def stored_jit(function: Callable[..., Result]) -> Callable[..., Result]:
    """`jax.jit`, with the keyword-only arguments static. Their `repr` must tell them apart."""
    package = function.__module__.partition(".")[0]

    @wraps(function)
    def trace(*arguments: Any, **statics: Any) -> Result:
        settings = jax.config.values
        if not (folder := settings["jax_compilation_cache_dir"]) or "://" in folder:
            return function(*arguments, **statics)
        arithmetic = jax.default_backend(), products.rounds(), [settings[key] for key in _SETTINGS]
        shapes = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype), arguments)
        identity = _sources(package), function.__qualname__, arithmetic, statics, shapes
        name = hashlib.sha256(repr(identity).encode()).hexdigest()
        path = Path(folder, "traced", name)
        return _program(partial(function, **statics), path, shapes).call(*arguments)

    return jax.jit(trace, static_argnames=inspect.getfullargspec(function).kwonlyargs)
