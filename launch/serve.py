"""Colourise photos in a web page that only this computer can open."""

import argparse
import importlib.util
import signal

from launch.command import Command
from retint import Colorizer, RetintError
from retint.colorizer import Options
from retint.model_folder import DEFAULT_MODEL


def main(flags: argparse.Namespace) -> None:
    if importlib.util.find_spec("gradio") is None:
        raise RetintError('the page needs an extra: run pip install ".[web]" in retint\'s folder')
    from retint.web.server import HOST, listen, page_server

    # Being killed or losing the terminal then removes the photos, as Ctrl-C does.
    for name in {"SIGTERM", "SIGHUP"} & signal.Signals.__members__.keys():
        signal.signal(signal.Signals[name], signal.default_int_handler)
    colorizer, options = Colorizer.load(flags.model), Options(fine=flags.fine)
    colorizer.check(None, options)
    with listen(flags.port) as listener, page_server(colorizer, options) as server:
        address = f"http://{HOST}:{listener.getsockname()[1]}"
        print(f"Open {address} in your browser. Press Ctrl-C to stop.", flush=True)
        server.run([listener])


command = Command("serve", __doc__, main)
command.add_argument("--model", default=DEFAULT_MODEL, help="a shipped model or a folder")
command.add_argument("--fine", action="store_true", help="look closer, for small faces")
command.add_argument("--port", type=int, default=7860, help="7860, or 0 for any free one")

if __name__ == "__main__":
    command.run()
