"""Measures Almanac beside its peers, and prints a Markdown table. Usage: speed.py [PART ...]"""

import json
import os
import random
import sqlite3
import subprocess
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import datetime
from functools import cache, partial
from itertools import accumulate
from statistics import median
from typing import Any
from urllib.parse import quote

from company import company, replicas, tasks
from harness import (
    BENCH,
    BINARY,
    HEADERS,
    HELLO,
    WORK,
    add_person,
    almanac,
    feed,
    free_port,
    report,
    rpc,
    settings,
    started,
    timed,
    wait_until,
)
from jobs import jobs
from meaning import database_of, embedding, finding, wait_for, with_meaning
from reaching import briefings, reminders
from stand_ins.docmost import Docmost, document
from team import booking, caldav, meetings, people, tabs
from work import checkboxes, importing


def inspect(events: int, start: str = "2027-01-04", end: str = "2027-01-11") -> list[str]:
    return [BINARY, "inspect", str(feed(events)), "--from", start, "--to", end, "--timezone", "Europe/Berlin", "--json"]


def run(command: list[str]) -> tuple[float, float, Any]:
    """Milliseconds, peak MiB and the events. GNU time is between, since a child's peak starts at its parent's size."""
    began = time.perf_counter()
    done = subprocess.run(["time", "--format=%M", *command], capture_output=True, check=True, cwd=WORK)
    return (time.perf_counter() - began) * 1000, int(done.stderr.split()[-1]) / 1024, json.loads(done.stdout)["events"]


def reading() -> None:
    theirs = run([sys.executable, f"{BENCH}/peers/reader.py", str(feed(10_000)), "2027-01-04", "2027-01-11"])
    small, large = (
        sorted((run(inspect(size)) for _ in range(7)), key=lambda one: one[0])[3] for size in (10_000, 100_000)
    )
    answers = [sorted((event["start"], event["uid"]) for event in one[2]) for one in (theirs, small, large)]
    assert answers[0] == answers[1] == answers[2] and len(answers[0]) == 50
    report(
        "`inspect`, 10,000 events",
        f"{small[0]:.0f} ms; recurring-ical-events {theirs[0]:.0f} ms: {theirs[0] / small[0]:.0f}x",
    )
    growth = f"{large[0] / small[0]:.1f}x the time, {large[1] / small[1]:.1f}x the memory"
    report("`inspect`, 100,000 events", f"{large[0]:.0f} ms, {large[1]:.0f} MiB: {growth}")


@cache
def peer_table() -> str:
    path, events = str(WORK / "peer.db"), run(inspect(10_000, "2022-01-01", "2029-01-01"))[2]
    rows = [
        (
            e["uid"],
            e["title"],
            *(int(datetime.fromisoformat(e[k]).timestamp()) for k in ("start", "end")),
            e["location"],
        )
        for e in events
    ]
    with sqlite3.connect(path) as database:
        database.executescript(
            "CREATE TABLE events (uid, title, start, end, location); CREATE INDEX by_start ON events (start)"
        )
        database.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?)", rows)
    return path


def serving() -> None:
    with ExitStack() as stack:
        port = free_port()
        stack.enter_context(started([sys.executable, "-m", "http.server", "--bind", "127.0.0.1", str(port)], port))
        url = f"http://127.0.0.1:{port}/{feed(10_000).name}"
        env = settings(CALENDAR_FEED_URL=url, ALMANAC_TOKEN=uuid.uuid4().hex)
        token = add_person(env, "ada@example.org")
        servers = [stack.enter_context(almanac(env)).with_token(token)]
        for program, script in ((sys.executable, "server.py"), ("node", "server.js")):
            port = free_port()
            servers.append(
                stack.enter_context(started([program, f"{BENCH}/peers/{script}", peer_table(), str(port)], port))
            )
        ours, python, node = (server.week() for server in servers)
        assert [{field: event[field] for field in python[0]} for event in ours] == python == node and len(ours) == 50
        time.sleep(3)
        idle = [server.mebibytes("RssAnon") for server in servers]
        peers = f"Python {idle[1]:.0f}, TypeScript {idle[2]:.0f}"
        report("idle private memory", f"{idle[0]:.1f} MiB; {peers}: {idle[0] / min(idle[1:]):.2f} of the smaller")
        loads = [partial(servers[0].load, vary=True), *(partial(server.load) for server in servers)]
        rounds = [[load(4)["rate"] for load in loads] for _ in range(4)][1:]
        uncached, cached, python, node = (median(rates) for rates in zip(*rounds, strict=True))
        for measure, rate in (
            ("a person's `list_events` calls a second, a new window each call", uncached),
            ("the same question again and again", cached),
        ):
            report(
                measure,
                f"{rate:.0f}; Python {python:.0f}: {rate / python:.1f}x; TypeScript {node:.0f}: {rate / node:.1f}x",
            )


def starting() -> None:
    def first_list(command: list[str], env: dict[str, str] | None) -> float:
        began = time.perf_counter()
        with subprocess.Popen(
            command,
            env=env,
            cwd=WORK,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        ) as server:
            assert server.stdin and server.stdout
            lines = open(server.stdout.fileno(), "rb", closefd=False)
            for messages in (
                [HELLO],
                [{"jsonrpc": "2.0", "method": "notifications/initialized"}, rpc("tools/list", {}) | {"id": 2}],
            ):
                server.stdin.write("".join(f"{json.dumps(message)}\n" for message in messages).encode())
                answer = lines.readline()
            assert b"list_events" in answer
            return (time.perf_counter() - began) * 1000

    env = settings(CALENDAR_FEED_URL=feed(10_000))
    subprocess.run([BINARY, "refresh-feeds"], env=env, cwd=WORK, check=True, capture_output=True)
    ours = median(first_list([BINARY, "mcp"], env) for _ in range(21))
    python = median(first_list([sys.executable, f"{BENCH}/peers/server.py", peer_table()], None) for _ in range(7))
    report("start to first `tools/list` on stdio", f"{ours:.1f} ms; Python {python:.0f} ms: 1/{python / ours:.0f}")


def scaling() -> None:
    original, path = feed(100_000).read_bytes(), WORK / "changing.ics"
    path.write_bytes(original)
    with almanac(settings(CALENDAR_FEED_URL=feed(10_000))) as small, almanac(settings(CALENDAR_FEED_URL=path)) as large:
        assert small.week() == large.week()
        rounds = [[server.load(2, connections=1, vary=True)["p50"] for server in (small, large)] for _ in range(3)]
        few, many = (median(times) for times in zip(*rounds, strict=True))
        report(
            "a week's query, uncached, 100,000 events against 10,000",
            f"{many:.2f} ms against {few:.2f} ms: {many / few:.2f}x",
        )

        # Every event differs between the two versions, so each refresh rewrites the whole feed.
        versions = [WORK / "a.ics", WORK / "b.ics"]
        for version, room in zip(versions, (b"Hall", b"Room"), strict=True):
            version.write_bytes(original.replace(b"LOCATION:Room", b"LOCATION:" + room))
        # The files just written must not be flushed during the quiet run.
        os.sync()
        large.load(3)
        quiet, is_over, took = large.load(10), threading.Event(), list[float]()

        def keep_refreshing() -> None:
            while not is_over.is_set():
                path.unlink()
                os.link(versions[len(took) % 2], path)
                took.append(timed(lambda: large.ask("POST", "/api/v1/feeds/refresh", {})))

        with ThreadPoolExecutor() as pool:
            refreshing = pool.submit(keep_refreshing)
            busy = large.load(40)
            is_over.set()
            refreshing.result()
        result = f"{busy['p99']:.1f} ms against {quiet['p99']:.1f} ms quiet: {busy['p99'] / quiet['p99']:.1f}x"
        report(
            "p99 while 100,000 events are rewritten",
            f"{result} ({len(took)} refreshes, the first in {took[0] / 1000:.0f} s)",
        )


def lasting() -> None:
    with almanac(settings(CALENDAR_FEED_URL=feed(10_000))) as server:
        calls, sizes = 0, list[float]()
        for _ in range(2):
            target = 1_000_000 if sizes else 100_000
            while calls < target:
                calls += server.load(5)["calls"]
            for _ in range(9000 if sizes else 1000):
                server.ask("POST", "/mcp", HELLO)
                stream = server.connect()
                stream.request("GET", "/sse")
                assert stream.getresponse().readline().startswith(b"event: endpoint")
                stream.close()
            time.sleep(3)
            sizes.append(server.mebibytes())
        report(
            "memory after a million calls and 10,000 abandoned sessions",
            f"{sizes[1]:.1f} MiB; {sizes[0]:.1f} MiB a tenth of the way",
        )


def searching() -> None:
    chance, wiki = random.Random(1), Docmost()
    words = [
        "".join(chance.choices("etaoinshrdlucmfw", k=chance.randint(2, 4 + n.bit_length() // 2))) for n in range(30_000)
    ]
    zipf = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def prose(length: int) -> str:
        return " ".join(chance.choices(words, cum_weights=zipf, k=length))

    texts = [[f"{prose(20)}." for _ in range(20)] for _ in range(10_000)]
    ids = [wiki.add(prose(3), document(*text))["id"] for text in texts]
    env = settings(**wiki.settings(), ALMANAC_DOCMOST__REFRESH="5s")
    with almanac(env) as server:
        built = timed(lambda: wait_for(server, "index from"))
        wiki.calls.clear()
        wait_until(lambda: wiki.calls["pages/recent"] > 200)
        report(
            "indexing 10,000 pages",
            f"{built / 1000:.0f} s; a refresh with nothing changed read {wiki.calls['pages/info']} pages",
        )
        # With DocMost away, only the local part of a search is left to time.
        wiki.stop()
        questions = [(ids[n], chance.sample(texts[n][3].rstrip(".").split(), 8)) for n in range(0, 10_000, 250)]
        ask = partial(server.ask, "GET", over=server.connect())
        paths = [f"/api/v1/search/pages?query={quote(' '.join(question))}" for _, question in questions]
        found = sum(key in str(ask(path)["results"]) for (key, _), path in zip(questions, paths, strict=True))
        search = median(timed(partial(ask, path)) for path in paths)
    database = sqlite3.connect(database_of(env), timeout=60)
    scan = f"SELECT page_id FROM wiki_pages ORDER BY {' + '.join(['(instr(passages, ?) > 0)'] * 8)} DESC LIMIT 5"
    scanned = median(
        timed(partial(lambda words: database.execute(scan, words).fetchall(), words)) for _, words in questions
    )
    report(
        "local wiki search",
        f"{search:.1f} ms; a scan {scanned:.0f} ms: 1/{scanned / search:.0f} (right page for {found} of {len(paths)})",
    )

    # Embedding them all would take long, and a scan costs the same whatever the vectors are. So the first are copied.
    env = with_meaning(env)
    with almanac(env):
        wait_until(lambda: database.execute("SELECT 1 FROM wiki_vectors").fetchall())
    database.executescript(
        """INSERT OR IGNORE INTO wiki_vectors SELECT wiki_pages.number, model, 100000 + wiki_pages.number, pieces
           FROM wiki_pages, (SELECT model, pieces FROM wiki_vectors LIMIT 1);
           UPDATE wiki_pages SET embedded_by = (SELECT model FROM wiki_vectors LIMIT 1)"""
    )
    with almanac(env) as server:
        ask = partial(server.ask, "GET", over=server.connect())
        wait_until(lambda: "only words" not in str(ask(paths[0])))
        by_meaning = median(timed(partial(ask, path)) for path in paths)
        result = f"{by_meaning:.1f} ms: {by_meaning / search:.1f}x a word search; {server.mebibytes():.0f} MiB resident"
    report("the same with meaning", result)


def chatting() -> None:
    for streams in (0, 200):
        port = free_port()
        model = {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{port}", "ANTHROPIC_API_KEY": "key"}
        env = settings(**model, CALENDAR_FEED_URL=feed(10_000), ALMANAC_LIMITS__CHATS_PER_MINUTE=0)
        with started(["node", f"{BENCH}/stand_ins/model.js", str(port), str(streams)], port), almanac(env) as server:
            if not streams:
                question = {"message": "What is on?"}
                connection = server.connect()
                connection.request("POST", "/api/v1/chat", json.dumps(question))
                assert [step.get("error") for step in json.load(connection.getresponse())["steps"]] == [None, None]
                turn = [server.load(3, connections=1, path="/api/v1/chat", body=question)["p50"] for _ in range(2)][-1]
                call = server.load(3, connections=1)["p50"]
                report("a three-step chat turn", f"{turn:.2f} ms; `list_events` {call:.2f} ms: {turn / call:.1f}x")
                continue
            connections = [server.connect() for _ in range(streams)]
            for connection in connections:
                connection.request("POST", "/api/v1/chat", json.dumps(question), HEADERS)
            assert all(b"event: done" in connection.getresponse().read() for connection in connections)
            report("200 chat streams at once", f"peak {server.mebibytes('VmHWM'):.0f} MiB")


OWN_PARTS = (reading, serving, starting, scaling, lasting, chatting, searching)
TEAM_PARTS = (company, replicas, tasks, people, booking, meetings, tabs, caldav, briefings, reminders)
PARTS = {part.__name__: part for part in (*OWN_PARTS, *TEAM_PARTS, checkboxes, importing, jobs, embedding, finding)}

if __name__ == "__main__":
    print("| measure | result |\n| --- | --- |")
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
