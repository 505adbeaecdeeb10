"""`retint X`, which is `python -m launch.X`."""

import importlib
import sys

COMMANDS = {
    "colorize": "colourise photos",
    "serve": "colourise in a web page",
    "train": "train a model",
    "evaluate": "score a model on colour photos",
    "figure": "draw one of the WACM paper's figures",
    "study": "make a page on which people choose between results",
    "tally": "count a study's votes",
    "sample": "draw unconditional samples from a WACM model",
    "convert": "turn a checkpoint of the WACM authors into a model folder",
}


def main() -> None:
    name = sys.argv.pop(1) if len(sys.argv) > 1 else "--help"
    if name in ("-h", "--help", "help"):
        print("usage: retint COMMAND [--help]\n")
        print("\n".join(f"  {command:<10}{summary}" for command, summary in COMMANDS.items()))
    elif name in COMMANDS:
        importlib.import_module(f"launch.{name}").command.run()
    else:
        sys.exit(f"retint: unknown command {name!r}; the commands are {', '.join(COMMANDS)}")
