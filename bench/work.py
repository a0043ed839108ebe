"""How listing a person's checkboxes and importing tasks grow with ten times the data."""

import json
import time
from functools import partial
from statistics import median

from harness import WORK, add_person, almanac, command, report, settings, timed, tool, wait_until
from stand_ins.docmost import ADA, Docmost, Json

# She has as many open boxes in either wiki, and every other page has a colleague's.
OWN_PAGES = 20
BOXES_ON_A_PAGE = 5
OWN_BOXES = tool("docmost_list_todos", assignee="me")


def action_items(user_id: str, page: int) -> Json:
    items = []
    for number in range(BOXES_ON_A_PAGE):
        mention = {"type": "mention", "attrs": {"entityType": "user", "entityId": user_id, "label": user_id}}
        words = {"type": "text", "text": f"Follow up on point {number} of meeting {page} "}
        line = {"type": "paragraph", "attrs": {"id": f"box{number}"}, "content": [words, mention]}
        items.append({"type": "taskItem", "attrs": {"checked": number > 1}, "content": [line]})
    return {"type": "doc", "content": [{"type": "taskList", "content": items}]}


def is_left_alone(wiki: Docmost) -> bool:
    calls = wiki.calls.total()
    time.sleep(2)
    return wiki.calls.total() == calls


def listing_millis(pages: int) -> float:
    wiki = Docmost()
    for page in range(pages):
        is_hers = page % (pages // OWN_PAGES) == 0
        wiki.add(f"Meeting {page}", action_items(ADA["id"] if is_hers else f"colleague{page % 50}", page))
    env = settings(**wiki.settings(), ALMANAC_DOCMOST__REFRESH="1h")
    token = add_person(env, ADA["email"])
    with almanac(env) as server:
        ada = server.with_token(token)
        ada.ask("PUT", "/api/v1/me/docmost", {"api_key": ADA["id"]})
        wait_until(lambda: "warnings" not in ada.call(tool("docmost_search", query="meeting")))
        # The first reading of every page's comments and files goes on after search is ready.
        wait_until(partial(is_left_alone, wiki))
        assert len(ada.call(OWN_BOXES)["todos"]) == 2 * OWN_PAGES
        millis = median(timed(partial(ada.call, OWN_BOXES)) for _ in range(51))
    wiki.stop()
    return millis


def checkboxes() -> None:
    small, large = listing_millis(1000), listing_millis(10_000)
    result = f"{small:.1f} ms in 1,000 pages, {large:.1f} ms in 10,000: {large / small:.1f}x"
    report("a person's 40 open checkboxes", result)


def import_millis(tasks: int) -> float:
    file = WORK / f"{tasks}.csv"
    rows = [f"Task {n},ada@example.org,{n % 28 + 1}/{n % 12 + 1}/2027,Area {n % 20},high" for n in range(tasks)]
    file.write_text("\n".join(["Title,Owner,Due,Project,Priority", *rows]))
    env = settings()
    add_person(env, ADA["email"])

    def run() -> None:
        assert json.loads(command(env, "import-tasks", str(file), "--json"))["added"] == tasks

    return timed(run)


def importing() -> None:
    small, large = (median(import_millis(tasks) for _ in range(5)) for tasks in (1000, 10_000))
    report("importing tasks from CSV", f"1,000 in {small:.0f} ms, 10,000 in {large:.0f} ms: {large / small:.1f}x")
