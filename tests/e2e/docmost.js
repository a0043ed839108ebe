// A DocMost to edit in: the real one that TEST_DOCMOST_URL names, or a real Hocuspocus server behind a few of its routes.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { json } from "node:stream/consumers";

import { HocuspocusProvider } from "@hocuspocus/provider";
import { Server } from "@hocuspocus/server";
import { yDocToProsemirrorJSON } from "y-prosemirror";
import * as Y from "yjs";

export const IS_REAL = Boolean(process.env.TEST_DOCMOST_URL);

function toElements(nodes = []) {
  const elements = [];
  for (const node of nodes) {
    if (node.type === "text") {
      if (!elements.at(-1)?.delta) elements.push({ delta: [] });
      const attributes = Object.fromEntries((node.marks ?? []).map((mark) => [mark.type, mark.attrs ?? {}]));
      elements.at(-1).delta.push({ insert: node.text, attributes });
    } else {
      const element = new Y.XmlElement(node.type);
      for (const [name, value] of Object.entries(node.attrs ?? {})) if (value !== null) element.setAttribute(name, value);
      element.insert(0, toElements(node.content));
      elements.push(element);
    }
  }
  return elements.map((element) => {
    if (!element.delta) return element;
    const text = new Y.XmlText();
    text.applyDelta(element.delta);
    return text;
  });
}

/** It saves ten seconds late, as DocMost does. With `savesOnRequest` off, not even a request makes it save sooner. */
async function standIn(t, { savesOnRequest = true }) {
  const space = { id: randomUUID(), slug: "general", name: "General" };
  const pages = new Map();
  const save = (id, doc) => {
    const content = JSON.parse(JSON.stringify(yDocToProsemirrorJSON(doc, "default")));
    Object.assign(pages.get(id), { content, state: Y.encodeStateAsUpdate(doc), updatedAt: new Date().toISOString() });
  };
  const shown = (page) => page && { ...page, state: undefined };
  const list = (items) => ({ items, meta: {} });
  const routes = {
    "users/me": () => ({ user: { id: "1", email: "editor@example.org" } }),
    "auth/collab-token": (_, key) => ({ token: `collab ${key}` }),
    spaces: () => list([space]),
    "spaces/members": () => list([{ type: "group", isDefault: true }]),
    "pages/recent": () => list([...pages.values()].map(shown)),
    "pages/info": ({ pageId }) => shown([...pages.values()].find((page) => page.id === pageId || page.slugId === pageId)),
    "pages/create": ({ title, content }) => {
      const [id, doc] = [randomUUID(), new Y.Doc()];
      pages.set(id, { id, slugId: id.slice(0, 8), title, space, spaceId: space.id });
      doc.getXmlFragment("default").insert(0, toElements(content.content));
      save(id, doc);
      return shown(pages.get(id));
    },
    "pages/update": async ({ pageId, title, content, operation }) => {
      Object.assign(pages.get(pageId), title && { title }, { updatedAt: new Date().toISOString() });
      if (!content || (!content.content && !savesOnRequest)) return {};
      const connection = await server.hocuspocus.openDirectConnection(`page.${pageId}`);
      await connection.transact((doc) => {
        const blocks = doc.getXmlFragment("default");
        if (operation === "replace") blocks.delete(0, blocks.length);
        blocks.insert(operation === "prepend" ? 0 : blocks.length, toElements(content.content));
      });
      await connection.disconnect();
      return {};
    },
  };
  const server = new Server({
    address: "127.0.0.1",
    port: 0,
    quiet: true,
    stopOnSignals: false,
    debounce: 10_000,
    maxDebounce: 45_000,
    unloadImmediately: false,
    async onAuthenticate({ token, connectionConfig }) {
      if (!token.startsWith("collab ")) throw new Error("Invalid collab token");
      connectionConfig.readOnly = token === "collab reader";
    },
    async onLoadDocument({ documentName, document }) {
      Y.applyUpdate(document, pages.get(documentName.slice(5)).state);
    },
    async onStoreDocument({ documentName, document }) {
      save(documentName.slice(5), document);
    },
    async onRequest({ request, response }) {
      const [body, route] = [await json(request), routes[request.url.replace("/api/", "")] ?? (() => list([]))];
      if (JSON.stringify(body).length > 1 << 20) response.writeHead(413).end("{}");
      else response.end(JSON.stringify({ data: await route(body, request.headers.authorization.replace("Bearer ", "")) }));
      // Hocuspocus takes an empty refusal to mean that the request has been answered.
      throw null;
    },
  });
  await server.listen();
  t.after(async () => {
    server.hocuspocus.closeConnections();
    server.hocuspocus.flushPendingStores();
    server.httpServer.closeAllConnections();
    await server.destroy();
  });
  return { url: `http://127.0.0.1:${server.address.port}`, key: "writer" };
}

let realSession;
async function real() {
  const { TEST_DOCMOST_URL: url, TEST_DOCMOST_EMAIL: email, TEST_DOCMOST_PASSWORD: password } = process.env;
  const headers = { "content-type": "application/json" };
  realSession ??= await fetch(`${url}/api/auth/login`, { method: "POST", headers, body: JSON.stringify({ email, password }) });
  return { url, key: /authToken=([^;]+)/.exec(realSession.headers.get("set-cookie"))[1] };
}

export async function docmost(t, options = {}) {
  const editors = [];
  t.after(() => editors.forEach((provider) => provider.destroy()));
  const { url, key } = IS_REAL ? await real() : await standIn(t, options);
  const post = async (route, body = {}) => {
    const headers = { "content-type": "application/json", authorization: `Bearer ${key}` };
    return (await (await fetch(`${url}/api/${route}`, { method: "POST", headers, body: JSON.stringify(body) })).json()).data;
  };
  const spaceId = (await post("spaces")).items[0].id;
  return {
    url,
    post,
    settings: { DOCMOST_BASE_URL: url, DOCMOST_API_KEY: key, DOCMOST_DEFAULT_SPACE_ID: spaceId, ALMANAC_CLOCK_OFFSET: "0" },
    add: async (title, content) => (await post("pages/create", { spaceId, title, content, format: "json" })).id,
    /** A colleague's editor, with the page open. */
    async open(id) {
      const [document, { token }] = [new Y.Doc(), await post("auth/collab-token")];
      await new Promise((onSynced) => {
        const provider = new HocuspocusProvider({ url: `${url.replace("http", "ws")}/collab`, name: `page.${id}`, document, token, onSynced });
        provider.setAwarenessField("user", { name: "Colleague" });
        editors.push(provider);
      });
      const blocks = document.getXmlFragment("default");
      return {
        document,
        blocks,
        content: () => JSON.parse(JSON.stringify(yDocToProsemirrorJSON(document, "default"))),
        textWith: (words) => [...blocks.createTreeWalker((node) => node instanceof Y.XmlText && node.toString().includes(words))][0],
      };
    },
  };
}

/** A proxy. `fault` says what it does to the next edit of a live document, and `refuses` has it pass no WebSocket. */
export async function proxyTo(t, url) {
  const proxy = { fault: null, refuses: false };
  const sockets = new Set();
  const server = createServer((near) => {
    const far = connect(Number(new URL(url).port), "127.0.0.1");
    for (const socket of [near, far]) sockets.add(socket.on("error", () => {}));
    let [isLive, messages] = [false, 0];
    far.pipe(near);
    near.on("close", () => far.end());
    near.on("data", (bytes) => {
      isLive ||= bytes.toString("latin1").startsWith("GET /collab");
      if (isLive && messages === 0 && proxy.refuses) return near.end("HTTP/1.1 400 Bad Request\r\ncontent-length: 0\r\n\r\n");
      // The upgrade, the token and the request for the document come first.
      const fault = isLive && messages++ === 3 && proxy.fault;
      if (fault) [proxy.fault, proxy.refuses] = [null, Boolean(fault.staysDown)];
      if (!fault || fault.arrives) far.write(bytes);
      if (fault) near.destroy();
    });
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => (server.close(), sockets.forEach((socket) => socket.destroy())));
  return Object.assign(proxy, { url: `http://127.0.0.1:${server.address().port}` });
}
