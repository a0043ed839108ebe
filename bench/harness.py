"""Starting servers, loading them, and reading their memory. Linux only."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent
BINARY = str(Path(os.environ.get("ALMANAC", BENCH.parent / "target/release/almanac")).resolve())
SCRATCH = tempfile.TemporaryDirectory(prefix="almanac-bench")
WORK = Path(SCRATCH.name)
HEADERS = {"content-type": "application/json", "accept": "application/json, text/event-stream"}


def rpc(method: str, params: dict[str, Any]) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


WEEK = rpc("tools/call", {"name": "list_events", "arguments": {"from": "2027-01-04", "days": 7}})
HELLO = rpc(
    "initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "b", "version": "1"}}
)


def report(measure: str, result: str) -> None:
    print(f"| {measure} | {result} |", flush=True)


def timed(work: Callable[[], object]) -> float:
    """Milliseconds."""
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def tool(name: str, /, **arguments: object) -> dict[str, Any]:
    return rpc("tools/call", {"name": name, "arguments": arguments})


@cache
def feed(events: int) -> Path:
    path = WORK / f"{events}.ics"
    path.write_bytes(subprocess.check_output([sys.executable, BENCH / "../../shared/bench/make_feed.py", str(events)]))
    return path


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def wait_until(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 600
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.1)


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    port: int
    token: str | None = None

    def with_token(self, token: str) -> "Server":
        return replace(self, token=token)

    def call(self, request: dict[str, Any]) -> Any:
        result = self.ask("POST", "/mcp", request)["result"]
        if result.get("isError"):
            raise RuntimeError(result)
        return result["structuredContent"]

    def connect(self) -> HTTPConnection:
        return HTTPConnection("127.0.0.1", self.port, timeout=3600)

    def ask(self, method: str, path: str, body: object = None, over: HTTPConnection | None = None) -> Any:
        connection = over or self.connect()
        headers = HEADERS if path == "/mcp" else {}
        if self.token:
            headers = headers | {"authorization": f"Bearer {self.token}"}
        connection.request(method, path, None if body is None else json.dumps(body).encode(), headers)
        response = connection.getresponse()
        reply = json.load(response)
        if response.status >= 300:
            raise RuntimeError(reply)
        return reply

    def week(self) -> Any:
        return self.call(WEEK)["events"]

    def mebibytes(self, field: str = "VmRSS") -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) / 1024

    def load(
        self, seconds: int, connections: int = 32, vary: bool = False, path: str = "/mcp", body: object = WEEK
    ) -> Any:
        """wrk's figures, with `rate` in calls a second and latencies in milliseconds."""
        env = os.environ | {"BODY": json.dumps(body)} | ({"VARY": "1"} if vary else {})
        if self.token:
            env["AUTHORIZATION"] = f"Bearer {self.token}"
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=30s", f"--script={BENCH}/load.lua"]
        output = subprocess.check_output(["wrk", *options, f"http://127.0.0.1:{self.port}{path}"], env=env)
        result = json.loads(output.splitlines()[-1])
        # A tool error has status 200, but is far shorter than 50 events.
        if result["errors"] or (body is WEEK and result["bytes"] < 20_000 * result["calls"]):
            raise RuntimeError(result)
        return result | {"rate": result["calls"] / result["seconds"]}


@contextmanager
def started(command: list[str], port: int, env: dict[str, str] | None = None) -> Iterator[Server]:
    def listens() -> bool:
        if process.poll() is not None:
            raise RuntimeError(f"{command} has exited: {(WORK / f'{port}.log').read_text()}")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with (
        open(WORK / f"{port}.log", "wb") as log,
        subprocess.Popen(command, env=env, cwd=WORK, stdout=log, stderr=log) as process,
    ):
        try:
            wait_until(listens)
            yield Server(process, port)
        finally:
            process.terminate()


def settings(**more: object) -> dict[str, str]:
    """Default settings, in a new home folder, but for the limit on each token's requests."""
    usual = {"ALMANAC_TIMEZONE": "Europe/Berlin", "ALMANAC_LIMITS__TOKEN_REQUESTS_PER_MINUTE": "0"}
    return {"HOME": tempfile.mkdtemp(dir=WORK)} | usual | {name: str(value) for name, value in more.items()}


def command(env: dict[str, str], *arguments: str) -> str:
    return subprocess.check_output([BINARY, *arguments], env=env, cwd=WORK, stderr=subprocess.DEVNULL, text=True)


def add_person(env: dict[str, str], email: str) -> str:
    """Gives a token that acts as them."""
    command(env, "people", "add", email)
    return command(env, "token", "create", email.replace("@", "-"), "--person", email).strip()


@contextmanager
def almanac(env: dict[str, str], *arguments: str) -> Iterator[Server]:
    port = free_port()
    with started([BINARY, "serve", *arguments], port, env | {"ALMANAC_SERVER__LISTEN": f"127.0.0.1:{port}"}) as server:
        server.token = env.get("ALMANAC_TOKEN")
        if "CALENDAR_FEED_URL" in env:
            wait_until(lambda: server.ask("GET", "/api/v1/feeds")["feeds"][0]["state"] == "ok")
        yield server
