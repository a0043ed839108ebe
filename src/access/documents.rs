//! The metadata that an OAuth client publishes at the address which is its id.
//!
//! The last good copy is kept, since the hosts of well-known clients turn servers away at times.

use std::time::Duration;

use ipnet::IpNet;
use reqwest::StatusCode;
use serde::Deserialize;
use url::Url;

use super::clients::{Client, LONGEST_ADDRESS, Metadata};
use crate::{
    db::{Db, sql},
    error::{Error, Kind, Result},
    net::{self, address},
    time::{DAY, now_millis},
};

const LARGEST_DOCUMENT: usize = 16 << 10;

/// For how long a copy is used without asking, and for how long it stands in while its host fails.
const FRESH_MILLIS: i64 = 15 * 60_000;
const KEPT_MILLIS: i64 = 90 * DAY * 1000;

/// Anybody can name a document, so only so many are kept of those that no person has let in.
const MOST_UNUSED: i64 = 200;

pub struct Lookup<'a> {
    pub db: &'a Db,
    pub id: &'a str,
    /// The private networks in which a document may be.
    pub networks: &'a [IpNet],
}

fn unusable(error: Error) -> Error {
    let advice = "; the operator can set `people.client_documents = false`, which makes apps register instead";
    let advice = if error.kind == Kind::Upstream { advice } else { "" };
    Error::field("client_id", format!("its metadata document cannot be used: {error}{advice}"))
}

impl Lookup<'_> {
    /// A fresh copy that lacks `redirect_uri` is fetched again, as the client may have just added that.
    /// `before_fetching` may forbid a request.
    pub async fn client(
        &self,
        redirect_uri: Option<&str>,
        before_fetching: impl FnOnce() -> Result<()>,
    ) -> Result<Client> {
        let url = self.address().map_err(unusable)?;
        let client = |metadata: Metadata| Client { metadata, publisher: url.host_str().map(str::to_owned) };
        let select = sql("SELECT metadata, fetched_at FROM client_documents WHERE id = $1 AND fetched_at > $2");
        let row = select.bind(self.id).bind(now_millis() - KEPT_MILLIS).optional::<(String, i64)>(self.db).await?;
        let mut kept = None;
        if let Some((json, fetched_at)) = row {
            let copy = client(serde_json::from_str(&json)?);
            if fetched_at > now_millis() - FRESH_MILLIS && redirect_uri.is_none_or(|uri| copy.redirects_to(uri)) {
                return Ok(copy);
            }
            kept = Some(copy);
        }
        before_fetching()?;
        match (self.fetch(&url).await, kept) {
            (Ok(metadata), _) => self.keep(&metadata).await.map(|()| client(metadata)),
            (Err(error), Some(copy)) if error.kind == Kind::Upstream => Ok(copy),
            (Err(error), Some(_)) => {
                // Its publisher has withdrawn it.
                sql("DELETE FROM client_documents WHERE id = $1").bind(self.id).run(self.db).await?;
                Err(unusable(error))
            }
            (Err(error), None) => Err(unusable(error)),
        }
    }

    fn address(&self) -> Result<Url> {
        let is_plain = |url: &Url| {
            url.as_str() == self.id && url.path() != "/" && url.fragment().is_none() && url.username().is_empty()
        };
        let url = Url::parse(self.id).ok().filter(|url| is_plain(url) && self.id.len() <= LONGEST_ADDRESS);
        url.ok_or_else(|| Kind::Invalid.error("its address needs a path, and no user, fragment or dot segment"))
    }

    /// An error of kind `Upstream` says nothing about the document itself.
    async fn fetch(&self, url: &Url) -> Result<Metadata> {
        #[derive(Deserialize)]
        struct Document {
            client_id: String,
            #[serde(flatten)]
            metadata: Metadata,
        }
        if url.scheme() != "https" && !(url.scheme() == "http" && address::is_within(url, self.networks).await) {
            return Err(Kind::Invalid.error("its address must be https"));
        }
        let failed = |cause: reqwest::Error| Kind::Upstream.error(net::describe(&cause));
        let request = address::confined_client(url, self.networks).await?.get(url.clone());
        let request = request.header("accept", "application/json").timeout(Duration::from_secs(5));
        let response = request.send().await.map_err(failed)?;
        let answered = format!("its server answered HTTP {}", response.status());
        match response.status() {
            StatusCode::OK => {}
            StatusCode::NOT_FOUND | StatusCode::GONE => return Err(Kind::NotFound.error(answered)),
            _ => return Err(Kind::Upstream.error(answered)),
        }
        // A page that tests for robots comes with 200 too.
        let body = net::read_body(response, LARGEST_DOCUMENT).await.map_err(failed)?;
        let body = body.ok_or_else(|| Kind::Upstream.error("it is larger than 16 KiB"))?;
        let problem = "it is not JSON with its own address as `client_id`";
        match serde_json::from_slice::<Document>(&body) {
            Ok(document) if document.client_id == self.id => document.metadata.checked(),
            Ok(_) => Err(Kind::Invalid.error(problem)),
            Err(_) => Err(Kind::Upstream.error(problem)),
        }
    }

    async fn keep(&self, metadata: &Metadata) -> Result<()> {
        let mut tx = self.db.write("people").await?;
        let keep = "INSERT INTO client_documents (id, metadata, fetched_at) VALUES ($1, $2, $3)
                    ON CONFLICT (id) DO UPDATE SET metadata = $2, fetched_at = $3";
        sql(keep).bind_all([self.id, &serde_json::to_string(metadata)?]).bind(now_millis()).run(&mut tx).await?;
        let forget = "DELETE FROM client_documents
                      WHERE NOT EXISTS (SELECT 1 FROM grants WHERE client_id = client_documents.id)
                        AND id NOT IN (SELECT id FROM client_documents ORDER BY fetched_at DESC LIMIT $1)";
        sql(forget).bind(MOST_UNUSED).run(&mut tx).await?;
        tx.commit().await
    }
}
