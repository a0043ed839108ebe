"""Just enough of DocMost for the benchmarks, the evaluation and the API check. Run alone, it prints its address."""

import json
import threading
import uuid
from collections import Counter
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
SPACE = {"id": "00000000-0000-4000-8000-00000000aaaa", "name": "General", "slug": "general"}
PAYROLL = {"id": "00000000-0000-4000-8000-00000000bbbb", "name": "Payroll", "slug": "payroll"}
SERVICE = {"id": "bench", "email": "almanac@example.org"}
# The one member of Payroll. Her id is her API key too.
ADA = {"id": "ada", "email": "ada@example.org", "name": "Ada"}


def document(*paragraphs: str) -> Json:
    blocks = [{"type": "paragraph", "content": [{"type": "text", "text": text}]} for text in paragraphs]
    return {"type": "doc", "content": blocks}


class Docmost:
    def __init__(self) -> None:
        self.pages: dict[str, Json] = {}
        self.comments: list[Json] = []
        self.calls: Counter[str] = Counter()
        self.is_up = True
        wiki = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            wbufsize = -1

            def do_POST(self) -> None:
                sent = self.rfile.read(int(self.headers["content-length"]))
                body = {"size": len(sent)} if self.path == "/api/files/upload" else json.loads(sent)
                if not wiki.is_up:
                    self.close_connection = True
                    return
                reply: Json
                user = ADA if self.headers["authorization"] == f"Bearer {ADA['id']}" else SERVICE
                try:
                    status, reply = 200, {"data": wiki.answer(self.path.removeprefix("/api/"), body, user)}
                except KeyError:
                    status, reply = 404, {"message": "Page not found"}
                # An upload's answer alone has no envelope.
                data = json.dumps(reply["data"] if self.path == "/api/files/upload" else reply).encode()
                self.send_response(status)
                self.send_header("content-length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

            def log_message(self, format: str, *args: object) -> None:
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def settings(self) -> dict[str, str]:
        return {"DOCMOST_BASE_URL": self.url, "DOCMOST_API_KEY": "key"}

    def stop(self) -> None:
        self.is_up = False
        self.server.shutdown()
        self.server.server_close()

    def add(self, title: str, content: Json, parent: str | None = None, space: Json = SPACE) -> Json:
        key = str(uuid.uuid4())
        page = {"id": key, "slugId": key[-10:], "title": title, "content": content, "parentPageId": parent}
        self.pages[key] = page | {"spaceId": space["id"], "space": space, "updatedAt": now(), "deletedAt": None}
        return self.pages[key]

    def comment(self, page_id: str, content: Json, user: Json) -> Json:
        comment = {"id": str(uuid.uuid4()), "pageId": page_id, "content": content, "createdAt": now()}
        self.comments.append(comment | {"creatorId": user["id"], "creator": user})
        return self.comments[-1]

    def answer(self, route: str, body: Json, user: Json) -> Json | list[Json]:
        self.calls[route] += 1
        spaces = [SPACE, PAYROLL] if user is ADA else [SPACE]
        if route == "users/me":
            return {"user": user}
        if route == "spaces":
            return {"items": spaces, "meta": {}}
        if route == "comments/create":
            return self.comment(body["pageId"], json.loads(body["content"]), user)
        if route == "comments":
            return {"items": [each for each in self.comments if each["pageId"] == body["pageId"]], "meta": {}}
        if route in ("pages/attachments", "pages/backlinks"):
            return {"items": [], "meta": {}}
        if route == "spaces/members":
            everyone = {"id": "everyone", "type": "group", "isDefault": True}
            return {"items": [ADA if body["spaceId"] == PAYROLL["id"] else everyone], "meta": {}}
        if route == "files/upload":
            return {"id": str(uuid.uuid4()), "fileName": "file", "fileSize": body["size"]}
        if route == "files/info":
            # It keeps no file.
            raise KeyError(body["attachmentId"])
        if route == "pages/breadcrumbs":
            path = [self.pages[body["pageId"]]]
            while path[0]["parentPageId"]:
                path.insert(0, self.pages[path[0]["parentPageId"]])
            return path
        if route == "pages/create":
            space = {space["id"]: space for space in spaces}[body["spaceId"]]
            return self.add(body["title"], body["content"], body.get("parentPageId"), space)
        if route in ("pages/info", "pages/update", "pages/delete", "pages/restore"):
            key = body["pageId"]
            page = self.pages.get(key) or {page["slugId"]: page for page in self.pages.values()}[key]
            if route == "pages/update":
                old, new = page["content"]["content"], body.get("content", {}).get("content", [])
                blocks = {"append": old + new, "prepend": new + old, "replace": new}.get(body.get("operation", ""), old)
                page |= {"title": body.get("title", page["title"]), "content": {"type": "doc", "content": blocks}}
                page["updatedAt"] = now()
            elif route != "pages/info":
                page["deletedAt"] = now() if route == "pages/delete" else None
            return page
        live = [page for page in list(self.pages.values()) if not page["deletedAt"] and page["space"] in spaces]
        children = [page for page in live if page["parentPageId"] == body.get("pageId")]
        children = [page for page in children if page["spaceId"] == body.get("spaceId")]
        lists: dict[str, list[Json]] = {"pages/recent": live, "pages/sidebar-pages": children}
        items, cursor = lists.get(route, []), body.get("cursor", "")
        start = int(cursor) if cursor.isdecimal() else 0
        meta = {"hasNextPage": start + 100 < len(items), "nextCursor": str(start + 100)}
        parents = {page["parentPageId"] for page in live}
        listed = [item | {"content": None, "hasChildren": item["id"] in parents} for item in items[start : start + 100]]
        return {"items": listed, "meta": meta}


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


if __name__ == "__main__":
    print(Docmost().url, flush=True)
    threading.Event().wait()
