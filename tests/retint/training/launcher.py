"""`python -m launch.train`, kept off the network, with an optional SIGKILL at a file operation.

KILL_AT="EVENT REGEX" kills the process just before the first such audit event on a matching path.
"""

import os
import re
import runpy
import signal
import sys
from functools import partial

import jaxlib._jax

EVENT, _, PATTERN = os.environ.get("KILL_AT", "").partition(" ")


def audit(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print(f"training reached for the network: {arguments}", file=sys.stderr)
        os._exit(99)
    if event == "import" and arguments[0] == "tensorflow":
        print("training imported TensorFlow", file=sys.stderr)
        os._exit(99)
    if event == EVENT and any(re.search(PATTERN, str(argument)) for argument in arguments):
        os.kill(os.getpid(), signal.SIGKILL)


sys.addaudithook(audit)
# Left alone, the CPU's collectives listen on whatever the machine's name resolves to.
jaxlib._jax.make_gloo_tcp_collectives = partial(
    jaxlib._jax.make_gloo_tcp_collectives, hostname="127.0.0.1"
)
runpy.run_module("launch.train", run_name="__main__")
