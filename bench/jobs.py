"""What everyday jobs cost in calls and bytes, with a scripted model that takes the shortest sensible way."""

import json
from collections.abc import Generator
from os.path import commonprefix
from typing import Any

from firm import Firm, firm
from harness import report, wait_until
from stand_ins.docmost import document
from team import Quiet, serving

# It yields each call, and is sent that call's result.
Script = Generator[tuple[str, dict[str, Any]], Any, None]


class Model(Quiet):
    """Anthropic's API, played by `script`."""

    script: Script
    requests: list[bytes]

    def do_POST(self) -> None:
        Model.requests.append(self.rfile.read(int(self.headers["content-length"])))
        last = json.loads(Model.requests[-1])["messages"][-1]["content"][0]
        try:
            name, arguments = Model.script.send(json.loads(last["content"]) if "content" in last else None)
            block = {"type": "tool_use", "id": f"call_{len(Model.requests)}", "name": name, "input": arguments}
        except StopIteration:
            block = {"type": "text", "text": "Here is what I found. " * 10}
        events = [
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use" if "name" in block else "end_turn"}},
            {"type": "message_stop"},
        ]
        self.send(200, [], "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())


def one(tool: str, **arguments: object) -> Script:
    yield tool, arguments


def read(query: str) -> Script:
    found = yield "docmost_search", {"query": query}
    page = yield "docmost_get_page", {"page_id": found["results"][0]["page_id"]}
    while "next_cursor" in page:
        page = yield "docmost_get_page", {"page_id": page["page_id"], "cursor": page["next_cursor"]}


def notes_into_tasks() -> Script:
    yield from read("cables")
    due = yield "resolve_time", {"text": "wed", "relative_to": "2026-03-02"}
    yield "create_tasks", {"tasks": [{"title": "Order the cables", "assignee": "bo", "due": due["value"]}]}


def meeting_details() -> Script:
    found = yield "search_events", {"query": "budget"}
    yield "get_event_by_uid", {"uid": found["events"][0]["uid"]}


def finish_a_task() -> Script:
    found = yield "list_tasks", {"query": "certificate"}
    yield "update_task", {"id": found["tasks"][0]["id"], "status": "done"}


def book_with_bo() -> Script:
    free = yield "find_free_time", {"duration_minutes": 30, "people": ["bo"]}
    yield "create_event", {"title": "Planning", "start": free["slots"][0]["start"], "attendees": ["bo"]}


def measure(team: Firm, job: str, turns: list[Script]) -> None:
    """The tools and the system prompt are the same in every conversation, so they count as cached."""
    Model.requests, conversation, calls = [], None, 0
    for Model.script in turns:
        reply = team.ada.ask("POST", "/api/v1/chat", {"message": job, "conversation_id": conversation})
        assert reply["stop_reason"] == "end_turn" and not any("error" in step for step in reply["steps"]), reply
        conversation, calls = reply["conversation_id"], calls + len(reply["steps"])
    histories = [json.loads(request)["messages"] for request in Model.requests]
    sizes = [
        [json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode() for message in each]
        for each in histories
    ]
    fresh = sum(
        sum(map(len, now[len(commonprefix([before, now])) :])) for before, now in zip([[], *sizes], sizes, strict=False)
    )
    sent = sum(map(len, Model.requests))
    report(
        job,
        f"{len(Model.requests)} model calls, {calls} tool calls, {sent / 1000:.0f} KB, {fresh / 1000:.1f} KB uncached",
    )


def jobs() -> None:
    everyday = {
        "What is on today?": one("get_todays_schedule"),
        "What is on this week?": one("list_events"),
        "Brief me on tomorrow": one("get_briefing", day="tomorrow"),
        "Where is the budget review?": meeting_details(),
        "Which day do we deploy?": read("Which day do we deploy?"),
        "What changed in the wiki?": one("docmost_list_changes"),
        "Add a task": one("create_task", title="Order badges", due="friday"),
        "Finish a task": finish_a_task(),
        "Turn notes into tasks": notes_into_tasks(),
        "Find a time with a colleague, and book it": book_with_bo(),
    }
    manuals = ("Albatross", "Barracuda", "Chinchilla")
    with serving(Model) as url:
        settings = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "key", "ALMANAC_DOCMOST__REFRESH": "1s"}
        with firm(settings) as team:
            for job, script in everyday.items():
                measure(team, job, [script])
            for title in manuals:
                team.wiki.add(title, document(*["Words and more words. " * 41] * 100))
            wait_until(lambda: len(team.ada.ask("GET", "/api/v1/search/pages?query=words")["results"]) == len(manuals))
            measure(team, "Read three pages of 90 KB, one in each turn", [read(title) for title in manuals])
