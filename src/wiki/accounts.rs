//! The wiki as each caller: the configured account for services, and their own session for each person.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use super::{Index, Wiki, meaning::Meaning};
use crate::{
    config::{self, Secret},
    db::{Db, sql},
    docmost::{Client, Native, User},
    error::{Error, Kind, Result},
    people::{Person, Viewer},
    text,
    vault::{KEY_LOST, Sealed, Vault},
};

pub struct Wikis {
    pub service: Arc<Wiki>,
    /// It acts as the configured account, so only services may use it.
    pub native: Option<Native>,
    vault: Arc<Vault>,
    /// By email, each with the sealed session that it was made from.
    personal: Mutex<HashMap<String, (String, Arc<Wiki>)>>,
}

/// What a person gives to prove that a DocMost account is theirs.
pub enum Proof {
    Password { email: String, password: Secret },
    Key(Secret),
}

/// A DocMost account that has just answered, with the way into it.
pub struct Account {
    pub user: User,
    session: Secret,
    is_key: bool,
}

/// Binds a sealed session to its person.
fn place(email: &str) -> String {
    format!("docmost session of {email}")
}

pub async fn sealed_sessions(db: &Db) -> Result<Vec<Sealed>> {
    let select = sql("SELECT email, docmost_secret FROM people WHERE docmost_secret IS NOT NULL");
    let sealed = |(email, text): (String, String)| Sealed {
        table: "people",
        column: "docmost_secret",
        place: place(&email),
        text,
    };
    Ok(select.all(db).await?.into_iter().map(sealed).collect())
}

/// Starts a stored API key, which unlike a session is not ours to end.
const KEY_MARK: &str = "key ";

impl Wikis {
    pub fn new(db: &Db, vault: Arc<Vault>, config: &config::Config) -> Option<Self> {
        let settings = &config.docmost;
        let base_url = settings.base_url.as_ref()?;
        let client = Client::new(base_url.clone(), settings.clone());
        let service = Wiki {
            db: db.clone(),
            is_personal: false,
            user_id: Default::default(),
            space_ids: Default::default(),
            index: settings.index.then(|| Index::new(db.clone(), client.identity())),
            meaning: Meaning::new(db, config),
            default_space: settings.default_space_id.clone(),
            refresh: settings.refresh,
            timeout: settings.timeout,
            client,
        };
        let native = settings.use_native_mcp.then(|| Native::new(base_url, settings));
        Some(Self { service: Arc::new(service), native, vault, personal: Mutex::default() })
    }

    /// Search by meaning, if it is on. All accounts share it.
    pub fn meaning(&self) -> Option<&Meaning> {
        self.service.meaning.as_deref()
    }

    /// `sign_in_url` is where a person whose session is missing or dead gets a new one.
    pub fn view(&self, viewer: &Viewer, sign_in_url: &str) -> Result<Arc<Wiki>> {
        let Some(person) = &viewer.person else { return Ok(self.service.clone()) };
        let sign_in = |why: &str| Kind::Unavailable.error(format!("{why}; sign in to DocMost at {sign_in_url}"));
        let (user_id, sealed) =
            person.wiki_account.as_ref().ok_or_else(|| sign_in("your wiki account is not linked"))?;
        let mut personal = self.personal.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, wiki)) = personal.get(&person.email).filter(|(known, _)| known == sealed) {
            return Ok(wiki.clone());
        }
        let (session, _) = self
            .stored(person)
            .ok_or_else(|| sign_in(&format!("your DocMost session cannot be opened, as {KEY_LOST}")))?;
        let Wiki { db, index, default_space, refresh, timeout, client, .. } = &*self.service;
        let reader = text::fingerprint(format!("{} user {user_id}", client.public_url()));
        let wiki = Arc::new(Wiki {
            db: db.clone(),
            is_personal: true,
            user_id: user_id.clone().into(),
            space_ids: Default::default(),
            client: client.with_session(session, sign_in("your DocMost session has ended")),
            index: index.as_ref().map(|_| Index::new(db.clone(), reader)),
            meaning: self.service.meaning.clone(),
            default_space: default_space.clone(),
            refresh: *refresh,
            timeout: *timeout,
        });
        personal.insert(person.email.clone(), (sealed.clone(), wiki.clone()));
        Ok(wiki)
    }

    /// A person's session, and whether it is an API key.
    fn stored(&self, person: &Person) -> Option<(Secret, bool)> {
        let stored = self.vault.open(&place(&person.email), &person.wiki_account.as_ref()?.1)?;
        let key = stored.expose().strip_prefix(KEY_MARK);
        Some((key.unwrap_or(stored.expose()).to_owned().into(), key.is_some()))
    }

    pub fn is_locked(&self, person: &Person) -> bool {
        person.wiki_account.is_some() && self.stored(person).is_none()
    }

    fn client(&self, session: Secret) -> Client {
        let refused = Error::field("api_key", "DocMost does not take it; keys need its enterprise edition");
        self.service.client.with_session(session, refused)
    }

    /// Asks DocMost whose account `proof` opens.
    pub async fn open_account(&self, proof: Proof) -> Result<Account> {
        let (session, is_key) = match proof {
            Proof::Password { email, password } => (self.service.client.session_for(&email, &password).await?, false),
            Proof::Key(key) if key.expose().bytes().all(|byte| byte.is_ascii_graphic()) => (key, true),
            Proof::Key(_) => return Err(Error::field("api_key", "it has a space or a character that no key has")),
        };
        let user = self.client(session.clone()).account().await?;
        if user.id.is_empty() {
            return Err(Kind::Upstream.error("DocMost did not say whose account this is"));
        }
        Ok(Account { user, session, is_key })
    }

    /// The account's session, as it is stored for the person with this email.
    pub fn seal(&self, email: &str, account: &Account) -> Result<String> {
        let mark = if account.is_key { KEY_MARK } else { "" };
        self.vault.seal(&place(email), &format!("{mark}{}", account.session.expose()))
    }

    /// Ends the session of an account that was not let in.
    pub async fn discard(&self, account: Account) {
        self.end((account.session, account.is_key)).await;
    }

    /// Ends the session that was stored for a person.
    pub async fn end_session(&self, person: &Person) {
        self.personal.lock().unwrap_or_else(PoisonError::into_inner).remove(&person.email);
        if let Some(stored) = self.stored(person) {
            self.end(stored).await;
        }
    }

    async fn end(&self, (session, is_key): (Secret, bool)) {
        if !is_key && let Err(error) = self.client(session).log_out().await {
            tracing::debug!(%error, "a DocMost session is left to expire");
        }
    }
}
