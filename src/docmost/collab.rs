//! A page's live document: the Yjs document that DocMost's editors share, over Hocuspocus's WebSocket protocol.

use std::{
    sync::{MutexGuard, PoisonError, atomic::Ordering},
    time::{Duration, Instant},
};

use futures_util::{SinkExt, StreamExt};
use reqwest::{StatusCode, Upgraded, header};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::{Mutex, OnceCell};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Message,
        handshake::client::generate_key,
        protocol::{Role, WebSocketConfig},
    },
};
use yrs::{
    ClientID, Doc, OffsetKind, Options, ReadTxn, StateVector, Transact, Update, XmlFragmentRef,
    encoding::{
        read::{Cursor, Read},
        write::Write,
    },
    updates::{decoder::Decode, encoder::Encode},
};

use super::client::{Attempts, Client, LARGEST_REPLY};
use crate::{
    config::Secret,
    error::{Error, Kind, Result},
    net,
};

/// The kinds of message. Each message starts with its document's name and one of these.
const SYNC: u8 = 0;
const AWARENESS: u8 = 1;
const AUTH: u8 = 2;
const CLOSE: u8 = 7;
const SYNC_STATUS: u8 = 8;

/// What follows [`SYNC`].
const ASK_FOR_STATE: u8 = 0;
const STATE: u8 = 1;
const UPDATE: u8 = 2;

/// What follows [`AUTH`].
const TOKEN: u8 = 0;
const AUTHENTICATED: u8 = 2;

/// How long DocMost has to let us in. Loading the page may then take as long as any request.
const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(5);

/// DocMost saves a live document within 45 seconds, so for this long it may hold text that it has not saved.
const UNSAVED_FOR: Duration = Duration::from_secs(60);

/// A proxy that lets the connection hang is not waited for again by each caller.
const HANG_MEMORY: Duration = Duration::from_secs(30);

/// What the accounts of one process have seen of the connection.
#[derive(Default)]
pub(super) struct Experience {
    worked_at: Option<Instant>,
    hung_at: Option<Instant>,
}

/// One visit to a page. It shows the page as it was on arrival, with our own edit, and ends when it is dropped.
pub struct Session {
    line: Mutex<Line>,
    pub doc: Doc,
    pub may_write: bool,
    /// Whether somebody has the page open in an editor.
    pub has_company: bool,
}

struct Line {
    socket: WebSocketStream<Upgraded>,
    document: String,
}

fn broken(cause: impl std::fmt::Display) -> Error {
    Kind::Upstream.error(format!("the connection to DocMost's editor failed: {cause}"))
}

impl Line {
    async fn send(&mut self, kinds: [u8; 2], payload: &[u8]) -> Result<()> {
        let mut message = vec![];
        message.write_string(&self.document);
        message.extend(kinds);
        message.write_buf(payload);
        self.socket.send(Message::binary(message)).await.map_err(broken)
    }

    /// The next message about our document, from its kind on.
    async fn receive(&mut self) -> Result<Vec<u8>> {
        loop {
            let message = self.socket.next().await.ok_or_else(|| broken("it was closed"))?.map_err(broken)?;
            let Message::Binary(bytes) = message else { continue };
            let mut cursor = Cursor::new(&bytes);
            if !cursor.read_buf().is_ok_and(|name| name == self.document.as_bytes()) {
                continue;
            }
            return match &bytes[cursor.next..] {
                [CLOSE, ..] => Err(broken("DocMost closed it")),
                rest => Ok(rest.to_vec()),
            };
        }
    }

    /// Gives whether the account may write.
    async fn authenticate(&mut self, token: &Secret) -> Result<bool> {
        self.send([AUTH, TOKEN], token.expose().as_bytes()).await?;
        loop {
            match &self.receive().await?[..] {
                [AUTH, AUTHENTICATED, scope @ ..] => return Ok(!scope.ends_with(b"readonly")),
                [AUTH, ..] => return Err(broken("DocMost did not let this account in")),
                _ => {}
            }
        }
    }

    /// The document, and whether somebody else has it open.
    async fn load(&mut self) -> Result<(Doc, bool)> {
        self.send([SYNC, ASK_FOR_STATE], &StateVector::default().encode_v1()).await?;
        let mut has_company = false;
        loop {
            match &self.receive().await?[..] {
                [AWARENESS, ..] => has_company = true,
                [SYNC, STATE, state @ ..] => {
                    let update = Update::decode_v1(Cursor::new(state).read_buf().map_err(broken)?).map_err(broken)?;
                    // Editors count in UTF-16, and take ids of 32 bits.
                    let own = Options::with_client_id(ClientID::new(fastrand::u32(1..).into()));
                    let doc = Doc::with_options(Options { offset_kind: OffsetKind::Utf16, ..own });
                    doc.transact_mut().apply_update(update).map_err(broken)?;
                    return Ok((doc, has_company));
                }
                _ => {}
            }
        }
    }

    async fn deliver(&mut self, update: &[u8]) -> Result<()> {
        self.send([SYNC, UPDATE], update).await?;
        loop {
            match self.receive().await?[..] {
                [SYNC_STATUS, 0] => return Err(read_only()),
                [SYNC_STATUS, _] => return Ok(()),
                _ => {}
            }
        }
    }
}

pub fn read_only() -> Error {
    Kind::Forbidden.error("DocMost forbids this account to change the page; ask its admin for access")
}

impl Session {
    /// The page's blocks.
    pub fn content(&self) -> XmlFragmentRef {
        self.doc.get_or_insert_xml_fragment("default")
    }

    /// What the document will know this session's edit by.
    pub fn writer(&self) -> u64 {
        self.doc.client_id().get()
    }

    pub fn has_edit_of(&self, writer: u64) -> bool {
        self.doc.transact().state_vector().contains_client(&ClientID::new(writer))
    }

    /// Whether it holds all that `earlier` did on arrival. A page that was never saved as a live document is made anew
    /// each time that it is opened, and an edit of one such copy does not fit another.
    fn continues(&self, earlier: &Self) -> bool {
        let [now, then] = [self, earlier].map(|session| session.doc.transact().state_vector());
        then.iter().all(|(writer, clock)| writer.get() == earlier.writer() || now.get(writer) >= *clock)
    }
}

impl Client {
    fn experience(&self) -> MutexGuard<'_, Experience> {
        self.experience.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether the connection worked so lately that a failure is a passing one, with unsaved text behind it.
    pub fn was_live_lately(&self) -> bool {
        !self.gets_no_token.load(Ordering::Relaxed)
            && self.experience().worked_at.is_some_and(|at| at.elapsed() < UNSAVED_FOR)
    }

    pub async fn join(&self, page_id: &str) -> Result<Session> {
        if !self.was_live_lately() && self.experience().hung_at.is_some_and(|at| at.elapsed() < HANG_MEMORY) {
            return Err(broken(net::TIMED_OUT));
        }
        let enter = async {
            let token = self.collab_token().await?;
            let mut line = Line { socket: self.open_socket().await?, document: format!("page.{page_id}") };
            let may_write = line.authenticate(&token).await?;
            Ok::<_, Error>((line, may_write))
        };
        let Ok(entered) = tokio::time::timeout(HANDSHAKE_PATIENCE.min(self.timeout()), enter).await else {
            self.experience().hung_at = Some(Instant::now());
            return Err(broken(net::TIMED_OUT));
        };
        let (mut line, may_write) = entered?;
        self.experience().worked_at = Some(Instant::now());
        let loaded = tokio::time::timeout(self.timeout(), line.load()).await;
        let (doc, has_company) = loaded.map_err(|_| broken(net::TIMED_OUT))??;
        Ok(Session { line: Mutex::new(line), doc, may_write, has_company })
    }

    /// Whether the connection can be had, whatever the page.
    pub async fn check_live(&self) -> Result<()> {
        let connect = async {
            self.collab_token().await?;
            self.open_socket().await.map(drop)
        };
        tokio::time::timeout(HANDSHAKE_PATIENCE, connect).await.map_err(|_| broken(net::TIMED_OUT))?
    }

    /// Sends an edit of the session's document, and waits until DocMost has taken it. Yjs applies an update once however
    /// often it arrives, so after a dropped connection it is sent again.
    pub async fn send_edit(&self, page_id: &str, session: &Session, update: &[u8]) -> Result<()> {
        let cause = match self.deliver(session, update).await {
            Err(cause) if cause.kind == Kind::Upstream => cause,
            verdict => return verdict,
        };
        match self.join(page_id).await {
            Ok(again) if again.has_edit_of(session.writer()) => Ok(()),
            Ok(again) if again.continues(session) => self.deliver(&again, update).await.map_err(Error::unsure),
            _ => Err(cause),
        }
    }

    async fn deliver(&self, session: &Session, update: &[u8]) -> Result<()> {
        let deliver = async { session.line.lock().await.deliver(update).await };
        tokio::time::timeout(self.timeout(), deliver).await.map_err(|_| broken(net::TIMED_OUT))?
    }

    async fn collab_token(&self) -> Result<Secret> {
        #[derive(Deserialize)]
        struct Reply {
            token: Secret,
        }
        let reply = self.call::<Reply>("auth/collab-token", json!({}), Attempts::One).await;
        let is_refused = reply.as_ref().is_err_and(|error| !super::is_outage(error));
        self.gets_no_token.store(is_refused, Ordering::Relaxed);
        if is_refused { Err(broken("DocMost gives this account no token for it")) } else { Ok(reply?.token) }
    }

    async fn open_socket(&self) -> Result<WebSocketStream<Upgraded>> {
        // A connection can be upgraded only in HTTP/1.1.
        static CLIENT: OnceCell<reqwest::Client> = OnceCell::const_new();
        let request = CLIENT
            .get_or_try_init(|| net::build(reqwest::ClientBuilder::http1_only))
            .await?
            .get(format!("{}/collab", self.base_url))
            .header(header::CONNECTION, "Upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, "13")
            .header(header::SEC_WEBSOCKET_KEY, generate_key());
        let response = request.send().await.map_err(|cause| broken(net::describe(&cause)))?;
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Err(broken(format!(
                "/collab answered HTTP {} in place of a WebSocket",
                response.status().as_u16()
            )));
        }
        let stream = response.upgrade().await.map_err(|cause| broken(net::describe(&cause)))?;
        let limits =
            WebSocketConfig::default().max_message_size(Some(LARGEST_REPLY)).max_frame_size(Some(LARGEST_REPLY));
        Ok(WebSocketStream::from_raw_socket(stream, Role::Client, Some(limits)).await)
    }
}
