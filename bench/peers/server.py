"""The Python peer: list_events on the official SDK, from an indexed SQLite table. Usage: server.py DATABASE [PORT]"""

import sqlite3
import sys
from datetime import datetime, timedelta
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from mcp.server import MCPServer
from pydantic import Field

ZONE = ZoneInfo("Europe/Berlin")
QUERY = "SELECT uid, title, start, end, location FROM events WHERE start >= ? AND start < ? AND end > ? ORDER BY start"

database = sqlite3.connect(sys.argv[1], check_same_thread=False)
server = MCPServer("peer", log_level="WARNING")


def event(uid: str, title: str, start: int, end: int, location: str) -> dict[str, Any]:
    first, last = datetime.fromtimestamp(start, ZONE), datetime.fromtimestamp(end, ZONE)
    times = {"start": first.isoformat(), "end": last.isoformat(), "all_day": False}
    when = f"{first:%a %-d %b %Y, %H:%M}\N{EN DASH}{last:%H:%M}"
    return {"uid": uid, "title": title, **times, "when": when, "feed": "calendar", "location": location}


@server.tool()
async def list_events(start: Annotated[str, Field(validation_alias="from")], days: int = 7) -> dict[str, Any]:
    """List calendar events in a window."""
    first = datetime.fromisoformat(start).replace(tzinfo=ZONE)
    begin, end = first.timestamp(), (first + timedelta(days)).timestamp()
    return {"events": [event(*row) for row in database.execute(QUERY, (begin - 86400, end, begin))]}


if len(sys.argv) > 2:
    import uvicorn

    app = server.streamable_http_app(json_response=True, stateless_http=True)
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[2]), loop="uvloop", http="httptools", log_level="warning")
else:
    server.run()
