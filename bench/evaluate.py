"""Runs the model-labelled requests of requests.toml against a real model, and judges each by code.

Set ANTHROPIC_API_KEY, or ALMANAC_LLM__*. Each request gets its own database and wiki. Usage: evaluate.py [NAME ...]
"""

import json
import os
import re
import sys
import tomllib
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from harness import BENCH, WORK, Server, almanac, settings, wait_until
from stand_ins.docmost import Docmost, document

SUITE = tomllib.loads((BENCH / "requests.toml").read_text(encoding="utf-8"))
TODAY = datetime.now(ZoneInfo("Europe/Berlin")).date()


def dated(text: str, form: str = "%Y-%m-%d") -> str:
    """Fills in `{+1}` and its kin: days from today."""
    return re.sub(r"\{([+-]\d+)\}", lambda days: (TODAY + timedelta(int(days[1]))).strftime(form), text)


def faults(case: dict[str, Any], reply: dict[str, Any], server: Server, wiki: Docmost) -> list[str]:
    """What is not as the case expects. Whatever it does not name must be as it was."""
    found = [
        f"the answer lacks /{pattern}/"
        for pattern in case.get("says", [])
        if not re.search(pattern, reply["answer"], re.I)
    ]
    cited = sorted(citation["title"] for citation in reply["citations"])
    if "cites" in case and cited != sorted(case["cites"]):
        found.append(f"it cites {cited}")
    if reply["stop_reason"] != case.get("stop_reason", "end_turn"):
        found.append(f"it ended with {reply['stop_reason']}")
    if "task" in case:
        tasks = server.ask("GET", "/api/v1/tasks.json")["tasks"]
        if not any(
            all(re.search(dated(want), str(task.get(k, "")), re.I) for k, want in case["task"].items())
            for task in tasks
        ):
            found.append(f"no task fits {case['task']}")
    for title, patterns in case.get("page", {}).items():
        text = json.dumps(
            [page["content"] for page in wiki.pages.values() if page["title"] == title], ensure_ascii=False
        )
        found += [f"the page {title} lacks /{pattern}/" for pattern in patterns if not re.search(pattern, text, re.I)]
    changes = [c["summary"] for c in server.ask("GET", "/api/v1/changes")["changes"] if c["surface"] == "chat"]
    if len(changes) != case.get("changes", int("task" in case or "page" in case)):
        found.append(f"its changes were {changes}")
    return found


def attempt(case: dict[str, Any]) -> list[str]:
    wiki, calendar = Docmost(), WORK / "calendar.ics"
    for title, paragraphs in SUITE["pages"].items():
        wiki.add(title, document(*paragraphs))
    calendar.write_text(dated(SUITE["calendar"], "%Y%m%d"), encoding="utf-8")
    own = {k: v for k, v in os.environ.items() if re.match("ANTHROPIC_|ALMANAC_(LLM|CHAT)__|SSL_|.*_PROXY$", k, re.I)}
    with almanac(settings(**own, **wiki.settings(), CALENDAR_FEED_URL=calendar)) as server:
        for task in SUITE["tasks"]:
            server.ask("POST", "/api/v1/tasks", task)
        wait_until(lambda: not server.ask("GET", "/api/v1/search/pages?query=a").get("warnings"))
        reply = server.ask(
            "POST", "/api/v1/chat", {"message": case["ask"], "allow_destructive": case.get("allow", False)}
        )
        found = faults(case, reply, server, wiki)
    wiki.stop()
    return found


if __name__ == "__main__":
    names, passed = sys.argv[1:] or list(SUITE["requests"]), 0
    for name in names:
        wrong = attempt(SUITE["requests"][name])
        passed += not wrong
        print(f"{'FAIL' if wrong else 'ok  '} {name} {'; '.join(wrong)}", flush=True)
    print(f"{passed} of {len(names)} right")
