"""What the commands share: flag parsing, the compilation cache and one-line errors."""

import argparse
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import jax
import platformdirs
from absl import app, logging
from absl.flags import argparse_flags

from retint.color import MIXES
from retint.colorizer import SAMPLERS, Options
from retint.errors import RetintError

Action = Callable[[argparse.Namespace], int | None]


_OPTION_FLAGS: dict[str, dict[str, Any]] = {
    "samples": {"type": int, "metavar": "N", "help": "make N alternatives"},
    "seed": {"type": int},
    "saturation": {"type": float, "metavar": "F"},
    "sampler": {"choices": SAMPLERS},
    "grey": {"choices": MIXES, "help": "how the photo was made grey (luma)"},
    "fine": {"action": "store_true", "help": "look closer, for small faces"},
    "boost": {"action": "store_true", "help": "first sharpen salient detail"},
    "smooth": {"action": "store_true", "help": "even out colour within things"},
    "raw": {"action": "store_true", "help": "the method's own small output"},
}


def model_options(flags: argparse.Namespace) -> Options:
    """The flags of `Parser.add_option_flags`, as the library takes them."""
    given = {name: getattr(flags, name, None) for name in _OPTION_FLAGS if name != "samples"}
    values: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    return Options(**values)


class Parser(argparse.ArgumentParser):
    def add_option_flags(self, *names: str) -> None:
        """The flags that say how a model is run: those named, or all."""
        for name in names or _OPTION_FLAGS:
            self.add_argument(f"--{name}", **_OPTION_FLAGS[name])

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


class Command(Parser, argparse_flags.ArgumentParser):
    """A command's flags, and the function that acts on them and may return an exit status."""

    def __init__(self, name: str, description: str | None, action: Action) -> None:
        super().__init__(prog=f"retint {name}", description=description, allow_abbrev=False)
        self.action = action

    def parse(self, arguments: Sequence[str]) -> argparse.Namespace:
        return self.parse_args(arguments)

    def execute(self, flags: argparse.Namespace) -> int:
        try:
            return self.action(flags) or 0
        except (RetintError, OSError) as error:
            print(f"{self.prog}: {error}", file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            print(f"{self.prog}: stopped", file=sys.stderr)
            return 130

    def run(self) -> None:
        logging.set_verbosity(logging.ERROR)
        if jax.config.values["jax_compilation_cache_dir"] is None:
            cache = platformdirs.user_cache_path("retint") / "compiled"
            jax.config.update("jax_compilation_cache_dir", str(cache))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        app.run(self.execute, flags_parser=lambda argv: self.parse(argv[1:]))
