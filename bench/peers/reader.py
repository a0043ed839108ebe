"""What `almanac inspect` does, with recurring-ical-events. Usage: reader.py FILE FROM TO"""

import json
import sys
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import icalendar
import recurring_ical_events

zone = ZoneInfo("Europe/Berlin")
calendar = icalendar.Calendar.from_ical(Path(sys.argv[1]).read_bytes())
start, end = (datetime.fromisoformat(day).replace(tzinfo=zone) for day in sys.argv[2:4])
found = recurring_ical_events.of(calendar).between(start, end)
print(json.dumps({"events": [{"uid": e["UID"], "start": e.start.astimezone(zone).isoformat()} for e in found]}))
