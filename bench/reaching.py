"""Many briefings in one minute, and many reminders that wait."""

import hashlib
import os
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path
from statistics import median
from typing import ClassVar

from harness import Server, add_person, almanac, feed, report, settings, tool
from team import Quiet, serving

PEOPLE = 2000
DUE = datetime.fromisoformat("2027-01-05T08:00:00+01:00").timestamp()
GET_TASK = tool("get_task", id=1)

# The server starts this long before the briefings are due, and is measured at rest meanwhile.
LEAD_SECONDS = 40
ROUND_SECONDS = 3
IDLE_SECONDS = 60


class Phone(Quiet):
    arrivals: ClassVar[dict[str, float]] = {}

    def do_POST(self) -> None:
        if b"Due today" in self.rfile.read(int(self.headers["content-length"])):
            Phone.arrivals[self.path] = time.time()
        self.send(200, [], b"")


def hire(env: dict[str, str], database: Path) -> list[str]:
    """Copies one person, since a command for each would take minutes. Gives their tokens."""
    add_person(env, "first@example.org")
    tokens = [f"alm_bench_{number:020}" for number in range(PEOPLE)]
    with closing(sqlite3.connect(database)) as db, db:
        for number, token in enumerate(tokens):
            email, digest = f"p{number}@example.org", hashlib.sha256(token.encode()).hexdigest()
            db.execute(
                "INSERT INTO people (email, profile, created_at) SELECT ?, profile, 0 FROM people LIMIT 1", [email]
            )
            columns = "hash, name, scope, person, created_at"
            db.execute(f"INSERT INTO tokens ({columns}) VALUES (?, ?, 'write', ?, 0)", [digest, email, email])
    return tokens


def furnish(person: Server, phone: str) -> None:
    person.call(tool("create_tasks", tasks=[{"title": f"Task {n}", "due": f"2027-01-0{n}"} for n in (4, 5, 6)]))
    person.call(tool("create_event", title="Own", start="2027-01-05 10:00", repeat="weekly"))
    person.call(tool("set_routine", name="morning", at="08:00"))
    person.ask("POST", "/api/v1/me/channels", {"name": "phone", "kind": "ntfy", "url": f"{phone}/{person.token}"})


def briefings() -> None:
    env = settings(CALENDAR_FEED_URL=feed(10_000), ALMANAC_DELIVERY__PRIVATE_NETWORKS="127.0.0.0/8")
    database = Path(env["HOME"]) / "almanac.db"
    env |= {"ALMANAC_DATABASE__URL": f"sqlite://{database}", "ALMANAC_TOKEN": "owner-token-0123456789"}

    def starting(seconds_before: int) -> dict[str, str]:
        return env | {"ALMANAC_CLOCK_OFFSET": str(int(DUE - seconds_before - time.time()))}

    tokens = hire(env, database)
    with serving(Phone) as phone:
        with almanac(starting(3600)) as server, ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda token: furnish(server.with_token(token), phone), tokens))
        late = starting(LEAD_SECONDS)
        due = DUE - int(late["ALMANAC_CLOCK_OFFSET"])
        with almanac(late) as server:

            def p99() -> float:
                return float(server.with_token(tokens[0]).load(ROUND_SECONDS, connections=1, body=GET_TASK)["p99"])

            time.sleep(max(0, due - 6 * ROUND_SECONDS - time.time()))
            quiet = median(p99() for _ in range(5))
            time.sleep(max(0, due - time.time()))
            rounds = []
            while len(Phone.arrivals) < PEOPLE and time.time() < due + 600:
                rounds.append(p99())
    seconds = max(Phone.arrivals.values()) - due
    report(
        f"{PEOPLE} briefings that are due at once", f"{len(Phone.arrivals)} delivered, the last after {seconds:.0f} s"
    )
    busy = median(rounds)
    report(
        "p99 of `get_task` meanwhile",
        f"{busy:.2f} ms against {quiet:.2f} ms: {busy / quiet:.1f}x; at worst {max(rounds):.2f} ms",
    )


def processor_millis(server: Server) -> float:
    threads = Path(f"/proc/{server.process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e6


def reminders() -> None:
    homes = {count: settings() for count in (100, 100_000)}
    for count, env in homes.items():
        with almanac(env) as server:
            batch = [{"title": "Remember", "remind_at": "in 300 days"}] * 100
            for _ in range(count // 100):
                server.call(tool("create_tasks", tasks=batch))
    os.sync()
    with ExitStack() as stack:
        servers = [stack.enter_context(almanac(env)) for env in homes.values()]
        time.sleep(20)
        before = [processor_millis(server) for server in servers]
        time.sleep(IDLE_SECONDS)
        few, many = (processor_millis(server) - start for server, start in zip(servers, before, strict=True))
        memory = " against ".join(f"{server.mebibytes('RssAnon'):.1f}" for server in reversed(servers))
    result = f"{many:.0f} ms against {few:.0f} ms: {many / few:.2f}x; private memory {memory} MiB"
    report("processor time in an idle minute, 100,000 waiting reminders against 100", result)
