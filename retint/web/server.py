"""Serve the page to this computer's own browser, and nothing to anyone else."""

import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import gradio as gr
import uvicorn
from fastapi import FastAPI
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from retint.colorizer import Colorizer, Options
from retint.errors import RetintError
from retint.web.page import FILE_ROUTE, STYLE, build_page

HOST = "127.0.0.1"

# The browser itself then refuses any outside address that a Gradio release might ask for.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"


class _Guard:
    """Refuses other sites' requests, and every file that is not a result."""

    def __init__(self, app: ASGIApp, results: Path) -> None:
        self.app, self.results = app, results

    def _allows(self, scope: Scope) -> bool:
        headers, path = Headers(scope=scope), scope["path"]
        host = headers.get("host", "")
        if host.partition(":")[0] not in (HOST, "localhost"):
            return False
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return False
        if path.startswith(("/gradio_api/file", "/gradio_api/proxy")):
            return Path(os.path.normpath(path.removeprefix(FILE_ROUTE))).is_relative_to(
                self.results
            )
        return True

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = _POLICY
            await send(message)

        allowed = scope["type"] == "lifespan" or self._allows(scope)
        answer = self.app if allowed else PlainTextResponse("Forbidden", 403)
        await answer(scope, receive, send_with_policy)


def listen(port: int) -> socket.socket:
    """Port 0 takes any free one."""
    try:
        return socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise RetintError(f"port {port} is in use or not allowed: give another --port") from error


@contextmanager
def page_server(colorizer: Colorizer, options: Options) -> Iterator[uvicorn.Server]:
    """A server to `run` on a socket from `listen`. Its photos are removed when the block ends."""
    with tempfile.TemporaryDirectory(prefix="retint-", ignore_cleanup_errors=True) as private:
        # Gradio's usual folder is shared with every other Gradio program, and is never emptied.
        os.environ["GRADIO_TEMP_DIR"] = str(Path(private).resolve())
        results = Path(private).resolve() / "results"
        results.mkdir()
        app = gr.mount_gradio_app(
            FastAPI(openapi_url=None),
            build_page(colorizer, options, results),
            path="/",
            server_name=HOST,
            allowed_paths=[str(results)],
            footer_links=[],
            run_history=False,
            enable_monitoring=False,
            ssr_mode=False,
            mcp_server=False,
            theme=gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
            css=STYLE,
        )
        # An open tab never ends its requests, so a stop does not wait for them.
        yield uvicorn.Server(
            uvicorn.Config(_Guard(app, results), log_level="critical", timeout_graceful_shutdown=0)
        )
