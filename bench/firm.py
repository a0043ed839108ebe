"""The invented team of requests.toml, on a server of its own."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from harness import BENCH, WORK, Server, add_person, almanac, settings, wait_until
from stand_ins.docmost import ADA, PAYROLL, SPACE, Docmost, document

SUITE = tomllib.loads((BENCH / "requests.toml").read_text(encoding="utf-8"))
TODAY = datetime.now(ZoneInfo("Europe/Berlin")).date()


@dataclass
class Firm:
    """Ada asks, and Bo is her colleague."""

    ada: Server
    bo: Server
    wiki: Docmost


def dated(text: str, form: str = "%Y-%m-%d") -> str:
    """Fills in `{+1}` and its kin: days from today."""
    return re.sub(r"\{([+-]\d+)\}", lambda days: (TODAY + timedelta(int(days[1]))).strftime(form), text)


@contextmanager
def firm(model: dict[str, str]) -> Iterator[Firm]:
    """`model` has the settings for it."""
    wiki, calendar = Docmost(), WORK / "calendar.ics"
    for title, paragraphs in SUITE["pages"].items():
        page = wiki.add(title, document(*paragraphs), space=PAYROLL if title in SUITE["payroll"] else SPACE)
        for comment in SUITE["comments"].get(title, []):
            wiki.comment(page["id"], document(comment), {"id": "bo", "name": "Bo"})
    calendar.write_text(dated(SUITE["calendar"], "%Y%m%d"), encoding="utf-8")
    env = settings(**model, **wiki.settings(), CALENDAR_FEED_URL=calendar, DOCMOST_DEFAULT_SPACE_ID=SPACE["id"])
    tokens = [add_person(env, email) for email in (ADA["email"], "bo@example.org")]
    with almanac(env | {"ALMANAC_TOKEN": "owner-token-0123456789"}) as server:
        ada, bo = (server.with_token(token) for token in tokens)
        ada.ask("PUT", "/api/v1/me/docmost", {"api_key": ADA["id"]})
        for person, name in ((ada, "Ada"), (bo, "Bo")):
            person.ask("PATCH", "/api/v1/me", {"name": name, "built_in_only": True})
            person.ask("POST", "/api/v1/tasks/batch", {"tasks": SUITE["tasks"][name]})
            for event in SUITE["events"][name]:
                person.ask("POST", "/api/v1/events", event | {"start": dated(event["start"])})
        wait_until(lambda: not ada.ask("GET", "/api/v1/search/pages?query=a").get("warnings"))
        yield Firm(ada, bo, wiki)
    wiki.stop()
