//! A page's part in the protocol for writes: it is sent once, and judged by what DocMost then shows.

use std::{sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::Serialize;
use url::Url;

use super::{
    Page, Wiki,
    inverse::{Inverse, Rewrite},
    sighting::{Evidence, Sighting},
};
use crate::{
    changes::{self, Actor, Change, Finding, Lock, Look, NewChange, Remote, TargetKind},
    error::{Error, Kind, Result},
    news::{News, Thing, Verb},
};

pub(super) const TOO_OLD: &str = "DocMost took the request but wrote no content; writing needs DocMost 0.70.0 or later";

/// DocMost stores an edit a moment after it has answered, so a page is read again after each of these waits.
pub(super) const READ_BACK_MILLIS: [u64; 3] = [0, 150, 600];

/// How long a write waits for another to the same page.
const PATIENCE: Duration = Duration::from_secs(30);

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Saved {
    pub page_id: String,
    title: String,
    url: String,
    space_id: String,
    parent_page_id: Option<String>,
    version: String,
    /// True when the page is now in the trash.
    trashed: Option<bool>,
    /// What `undo` takes to reverse this call. Absent when nothing changed.
    pub change_id: Option<i64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// Whether a request that ended in this error may have been carried out all the same.
pub(super) fn is_in_doubt(error: &Error) -> bool {
    error.kind == Kind::Upstream || error.may_have_happened
}

impl Remote for Wiki {
    type Record = Inverse;
    type Sighting = Sighting;

    const NOUN: &str = "page";
    const IS_CONDITIONAL: bool = false;

    fn server(&self) -> Option<Url> {
        Some(self.client.public_url().0.clone())
    }

    fn timeout(&self) -> Duration {
        self.timeout.0
    }

    async fn look(&self, lock: &Lock, inverse: &mut Inverse, look: Look) -> Finding<Sighting> {
        let page = match self.evidence(&lock.target.key, inverse, false).await {
            Ok(Evidence::Shown(sighting)) => return Finding::Done(sighting),
            Ok(Evidence::Absent(page)) => page,
            Err(error) => return Finding::Open(error),
        };
        let mut would_change_something = true;
        if let Some(page) = &page {
            inverse.note_absence(page);
            would_change_something = inverse.start_from(page, None);
        }
        match look {
            Look::Last if inverse.is_contested() => Finding::Lost,
            Look::Early | Look::Retry if would_change_something || inverse.is_contested() => Finding::Absent,
            _ => Finding::Refused(Kind::Upstream.error("it never arrived")),
        }
    }

    async fn still_stands(&self, change: &Change, _: &Inverse) -> Result<Option<Sighting>> {
        if changes::is_superseded(&self.db, change).await? {
            return Ok(None);
        }
        Ok(Some(Sighting::whole(self.as_edited(self.fetch(change.key()).await?).await, vec![])))
    }

    fn key_of(sighting: &Sighting) -> Option<&str> {
        Some(&sighting.page.id)
    }

    fn news(inverse: &Inverse, Sighting { page, .. }: &Sighting) -> Option<News> {
        let (verb, fields) = match inverse {
            Inverse::Rewrite(Rewrite { title, content, .. }) => {
                let changed = [title.as_ref().map(|_| "title"), content.as_ref().map(|_| "content")];
                (Verb::Updated, changed.into_iter().flatten().collect())
            }
            Inverse::Move(_) => (Verb::Updated, vec!["parent_page_id"]),
            Inverse::Comment(_) => (Verb::Updated, vec!["comments"]),
            // An inverse is named for what undoing does.
            Inverse::Trash { .. } => (Verb::Created, vec![]),
            Inverse::Restore { .. } => (Verb::Deleted, vec![]),
        };
        Some(News::new(Thing::Page, verb, &page.id).within(&page.space_id).changing(fields))
    }

    fn start_from(open: &mut Inverse, made: &Inverse, sighting: &Sighting) -> bool {
        open.start_from(&sighting.page, Some(made))
    }
}

impl Wiki {
    /// Runs `work` with the page locked, unless this call is the retry of one that did take effect. `key` is the page's
    /// id, or a name for a page that does not exist yet.
    pub(super) async fn locked<F: Future<Output = Result<Saved>>>(
        &self,
        actor: &Actor,
        key: &str,
        work: impl FnOnce(Arc<Lock>) -> F,
    ) -> Result<Saved> {
        let noted = changes::earlier_attempt(&self.db, actor).await?.map(|change| change.id);
        let lock = Lock::take(&self.db, TargetKind::Page.with_key(key), PATIENCE).await?;
        let lock = lock.ok_or_else(|| Kind::Conflict.error("the page is being changed by another call; try again"))?;
        let lock = Arc::new(lock);
        let saved = async {
            let Some(made) = lock.finish_earlier_attempt(self, actor, noted).await? else {
                return work(lock.clone()).await;
            };
            let warning = "the same call, which got no answer earlier, had taken effect; it was not made again";
            Ok(self.saved(made.sighting.page, Some(made.id), vec![warning.to_owned()]))
        };
        let saved = saved.await.map_err(|error: Error| match error.kind {
            Kind::Upstream if !error.may_have_happened => {
                Error { message: format!("{error}. Nothing was written"), ..error }
            }
            _ => error,
        });
        if let Some(lock) = Arc::into_inner(lock) {
            lock.release().await;
        }
        saved
    }

    /// Makes one change. `send` may give the id of the page that it made.
    pub(super) async fn carry_out(
        &self,
        actor: &Actor,
        lock: &Lock,
        summary: String,
        mut inverse: Inverse,
        send: impl Future<Output = Result<Option<String>>>,
    ) -> Result<Saved> {
        let entry = NewChange::undoable(summary, lock.target.clone(), &inverse)?.in_no_known_place();
        let send_and_judge = async move {
            let finding = self.judge(&lock.target.key, &mut inverse, send.await).await;
            (inverse, finding)
        };
        let made = lock.write(self, actor, entry, send_and_judge).await?;
        let Sighting { page, mut warnings, shortfall } = made.sighting;
        // The write stands even if this fails.
        if !page.is_restricted
            && let Err(error) = changes::note_place(&self.db, made.id, &page.space_id).await
        {
            tracing::warn!(%error, "a change stays hidden from its author's colleagues");
        }
        if let Some(cause) = shortfall {
            let problem =
                format!("the page changed, but not wholly as asked ({cause}); read it, or `undo` change {}", made.id);
            return Err(Kind::Conflict.error(problem).unsure());
        }
        warnings.extend(made.still_open.iter().map(|(id, inverse)| inverse.caveat(*id)));
        Ok(self.saved(page, Some(made.id), warnings))
    }

    /// What came of a request that has just been `sent`.
    async fn judge(&self, key: &str, inverse: &mut Inverse, sent: Result<Option<String>>) -> Finding<Sighting> {
        match sent {
            Err(refusal) if !is_in_doubt(&refusal) => Finding::Refused(refusal),
            Err(silence) => match self.read_back(key, inverse, false).await {
                Ok(Evidence::Shown(sighting)) => {
                    Finding::Done(Sighting { shortfall: sighting.shortfall.and(Some(silence.message)), ..sighting })
                }
                Ok(Evidence::Absent(_)) | Err(_) => Finding::Open(silence),
            },
            Ok(new_id) => match self.read_back(new_id.as_deref().unwrap_or(key), inverse, true).await {
                Ok(Evidence::Shown(sighting)) => Finding::Done(sighting),
                Ok(Evidence::Absent(page)) => accepted_but_absent(inverse, page.as_ref()),
                Err(error) => Finding::Open(error),
            },
        }
    }

    /// The id of the DocMost user that we act as, if DocMost tells it.
    pub async fn own_id(&self) -> Option<String> {
        let id = self.user_id.get_or_try_init(|| async { self.client.account().await.map(|user| user.id) }).await;
        id.ok().filter(|id| !id.is_empty()).cloned()
    }

    async fn read_back(&self, key: &str, inverse: &mut Inverse, is_answered: bool) -> Result<Evidence> {
        let mut evidence = Evidence::Absent(None);
        for wait in READ_BACK_MILLIS {
            tokio::time::sleep(Duration::from_millis(wait)).await;
            evidence = self.evidence(key, inverse, is_answered).await?;
            if matches!(&evidence, Evidence::Shown(sighting) if sighting.shortfall.is_none()) {
                break;
            }
        }
        Ok(evidence)
    }

    /// A warning for those who read a page while the outcome of a write to it is not known.
    pub(super) async fn doubt_about(&self, page: &Page) -> Result<Option<String>> {
        let open = changes::unsettled(&self.db, Some(&TargetKind::Page.with_key(&page.id))).await?;
        let is_in_doubt = open.iter().any(Change::is_in_doubt);
        Ok(is_in_doubt
            .then(|| "a change to this page got no answer, so it may be half made, or still arrive".to_owned()))
    }

    pub(super) fn saved(&self, page: Page, change_id: Option<i64>, warnings: Vec<String>) -> Saved {
        Saved {
            url: self.url_of(&page),
            version: page.version(),
            trashed: page.trashed.then_some(true),
            page_id: page.id,
            title: page.title,
            space_id: page.space_id,
            parent_page_id: page.parent_id,
            change_id,
            warnings,
        }
    }
}

/// DocMost said yes, and the page does not show the change.
fn accepted_but_absent(inverse: &Inverse, page: Option<&Page>) -> Finding<Sighting> {
    if let (Inverse::Rewrite(Rewrite { content: Some(content), writer: None, .. }), Some(page)) = (inverse, page)
        && content.before == page.doc
    {
        return Finding::Refused(Kind::Unavailable.error(TOO_OLD));
    }
    Finding::Overtaken(Kind::Conflict.error(
        "DocMost took the change, but the page does not show it: somebody else changed it at the same moment; read it \
         before trying again",
    ))
}
