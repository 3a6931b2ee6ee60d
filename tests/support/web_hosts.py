"""Calls a function of a JavaScript module in Node or in a browser, with JSON going in and out."""

import base64
import contextlib
import functools
import json
import os
import queue
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workload import Workload

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = ROOT / "build" / "web"
NODE = ROOT / "build" / "web-tools" / "emscripten" / "bin" / "node"
NODE_20 = ROOT / "build" / "web-tools" / "node-20" / "bin" / "node"
PATIENCE_SECONDS = 900

# No name resolves, so the browsers reach nothing but the test's own server.
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-first-run",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]
FIREFOX_SETTINGS = {
    "app.normandy.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.forceResolve": "127.0.0.1",
}

CALL = """
async function call(root, job) {
  try {
    const module = await import(new URL(job.module, root));
    return { result: await module[job.function](job.argument, root) };
  } catch (error) {
    return { error: `${error}\\n${error.stack}` };
  }
}
"""
NODE_PROGRAM = f"""{CALL}
import {{ readFileSync, writeFileSync }} from "node:fs";
const outcome = await call(import.meta.url, JSON.parse(readFileSync("job.json", "utf8")));
writeFileSync("outcome.json", JSON.stringify(outcome));
"""
PAGE = f"""<!doctype html><script type="module">{CALL}
const outcome = await call(location.href, await (await fetch("job.json")).json());
await fetch("outcome", {{ method: "POST", body: JSON.stringify(outcome) }});
</script>"""


@dataclass(frozen=True)
class Server:
    url: str
    requests: list[str]
    posted: queue.Queue[bytes]


@contextlib.contextmanager
def serve(folder: Path, *, is_isolated: bool = True) -> Iterator[Server]:
    requests: list[str] = []
    posted: queue.Queue[bytes] = queue.Queue()

    class Handler(SimpleHTTPRequestHandler):
        def end_headers(self) -> None:
            self.send_header("Access-Control-Allow-Origin", "*")
            if is_isolated:
                self.send_header("Cross-Origin-Opener-Policy", "same-origin")
                self.send_header("Cross-Origin-Embedder-Policy", "require-corp")
            super().end_headers()

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(204)
            self.end_headers()
            posted.put(body)

        def log_message(self, format: str, *args: object) -> None:
            requests.append(self.requestline)

    handler = functools.partial(Handler, directory=str(folder))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield Server(f"http://127.0.0.1:{server.server_port}/", requests, posted)
        finally:
            server.shutdown()


def visit(browser: str, server: Server, *flags: str) -> Any:
    """Opens the server's page, and returns the JSON that it posts."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        if browser == "chromium":
            command = ["chromium", *CHROMIUM_FLAGS, f"--user-data-dir={profile}"]
        else:
            command = ["firefox-esr", "--no-remote", "--profile", profile]
            lines = (f'user_pref("{k}", {json.dumps(v)});\n' for k, v in FIREFOX_SETTINGS.items())
            Path(profile, "user.js").write_text("".join(lines))
        with subprocess.Popen(
            [*command, *flags, "--headless", server.url],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as process:
            try:
                return json.loads(server.posted.get(timeout=PATIENCE_SECONDS))
            finally:
                os.killpg(process.pid, signal.SIGKILL)


class Site:
    """A folder for a host to read. It links to the package as `samebit`, and to `tests/web`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        (folder / "samebit").symlink_to(PACKAGE / "dist")
        (folder / "tests").symlink_to(ROOT / "tests" / "web")
        (folder / "index.html").write_text(PAGE)
        (folder / "main.mjs").write_text(NODE_PROGRAM)
        self._links = 0

    def link(self, path: Path) -> str:
        """Makes a file or a folder readable, and returns its relative URL."""
        self._links += 1
        link = self.folder / str(self._links) / path.name
        link.parent.mkdir()
        link.symlink_to(path)
        return str(link.relative_to(self.folder))

    def add_workload(self, workload: Workload, most_calls: int | None = None) -> dict[str, Any]:
        """Returns it as JSON, for tests/web/workload.mjs."""
        beside = workload.path.parent.glob(f"{workload.path.name}?data")
        return {
            "model": self.link(workload.path),
            "externalData": {path.name: self.link(path) for path in beside},
            "calls": [encode(call) for call in workload.calls[:most_calls]],
            "carried": workload.carried,
        }

    def call(
        self,
        host: str,
        module: str,
        function: str,
        argument: Any = None,
        *,
        is_isolated: bool = True,
    ) -> Any:
        """`host` is "chromium", "firefox", "node" or "node-20", followed by any of its flags."""
        job = {"module": module, "function": function, "argument": argument}
        (self.folder / "job.json").write_text(json.dumps(job))
        name, *flags = host.split()
        if name.startswith("node"):
            command = [str(NODE_20 if name == "node-20" else NODE), *flags, "main.mjs"]
            subprocess.run(command, cwd=self.folder, check=True, timeout=PATIENCE_SECONDS)
            outcome = json.loads((self.folder / "outcome.json").read_text())
        else:
            with serve(self.folder, is_isolated=is_isolated) as server:
                outcome = visit(name, server, *flags)
        if "error" in outcome:
            raise RuntimeError(f"in {host}: {outcome['error']}")
        return outcome.get("result")


def encode(tensors: Mapping[str, NDArray[Any]]) -> dict[str, Any]:
    """Tensors as JSON, for `decode` of tests/web/workload.mjs."""
    return {
        name: {
            "type": tensor.dtype.name,
            "dims": tensor.shape,
            "data": base64.b64encode(np.ascontiguousarray(tensor).tobytes()).decode(),
        }
        for name, tensor in tensors.items()
    }


def npm(folder: Path, *arguments: str) -> str:
    """Runs npm with the Node that the build uses."""
    environment = os.environ | {"PATH": f"{NODE.parent}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.check_output(["npm", *arguments], cwd=folder, env=environment, text=True)
