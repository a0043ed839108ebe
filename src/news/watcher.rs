//! The one reader of changes in a process. However many tabs, subscribers and turns listen, the database is asked once.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::sync::broadcast;

use super::News;
use crate::{
    db::{Counters, Db, Moment, Topic},
    error::Result,
    time::now_millis,
};

const LOOK_EVERY: Duration = Duration::from_millis(250);

/// Some things change by the clock alone, so a bulletin goes out at each whole and half minute.
const TICK_MILLIS: i64 = 30_000;

/// More news than this at one look is not read, and listeners take anything to have changed.
const MOST_AT_ONCE: i64 = 2000;

/// How many bulletins a listener may fall behind before it takes anything to have changed.
const BACKLOG: usize = 64;

/// What has happened since the last one.
#[derive(Default)]
pub struct Bulletin {
    /// The counters before and after. Without them, anything may have changed.
    counters: Option<(Counters, Counters)>,
    news: Vec<News>,
    is_tick: bool,
}

impl Bulletin {
    /// Whether there may be news that passes `test`.
    pub fn has(&self, test: impl Fn(&News) -> bool) -> bool {
        self.counters.is_none() || self.news.iter().any(test)
    }

    pub fn touches(&self, topic: Topic) -> bool {
        self.counters.is_none_or(|(before, after)| before.of(topic) != after.of(topic))
    }

    pub fn is_tick(&self) -> bool {
        self.is_tick
    }

    /// In this moment a listener can ask the caches, which read the database only if they are out of date.
    pub fn moment(&self) -> Moment {
        self.counters.map(|(_, after)| Moment::at(after)).unwrap_or_default()
    }
}

/// It looks only while somebody listens.
pub struct Watcher {
    db: Db,
    /// `None` while nobody does.
    sender: Mutex<Option<broadcast::Sender<Arc<Bulletin>>>>,
}

pub struct Listener(broadcast::Receiver<Arc<Bulletin>>);

impl Listener {
    pub async fn next(&mut self) -> Arc<Bulletin> {
        match self.0.recv().await {
            Ok(bulletin) => bulletin,
            Err(broadcast::error::RecvError::Lagged(_)) => Arc::default(),
            // The sender goes only with its last listener, or with the process.
            Err(broadcast::error::RecvError::Closed) => std::future::pending().await,
        }
    }
}

impl Watcher {
    pub fn new(db: Db) -> Arc<Self> {
        Arc::new(Self { db, sender: Mutex::default() })
    }

    fn sender(&self) -> MutexGuard<'_, Option<broadcast::Sender<Arc<Bulletin>>>> {
        self.sender.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Listen first and read afterwards, so that no change falls between the two.
    pub fn listen(self: &Arc<Self>) -> Listener {
        let mut slot = self.sender();
        let sender = slot.get_or_insert_with(|| {
            let (sender, _) = broadcast::channel(BACKLOG);
            tokio::spawn(self.clone().watch(sender.clone()));
            sender
        });
        Listener(sender.subscribe())
    }

    async fn watch(self: Arc<Self>, sender: broadcast::Sender<Arc<Bulletin>>) {
        let (mut known, mut known_tick) = (None, now_millis() / TICK_MILLIS);
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            if self.sender().take_if(|sender| sender.receiver_count() == 0).is_some() {
                return;
            }
            let tick = now_millis() / TICK_MILLIS;
            match self.look(known, tick != known_tick).await {
                Ok((counters, _)) if known == Some(counters) && tick == known_tick => {}
                Ok((counters, bulletin)) => {
                    (known, known_tick) = (Some(counters), tick);
                    let _ = sender.send(Arc::new(bulletin));
                }
                Err(error) => tracing::debug!(%error, "changes were not looked for"),
            }
        }
    }

    async fn look(&self, known: Option<Counters>, is_tick: bool) -> Result<(Counters, Bulletin)> {
        let now = Counters::read(&self.db).await?;
        let is_readable = |before: &Counters| (0..=MOST_AT_ONCE).contains(&(now.last_news - before.last_news));
        let Some(before) = known.filter(is_readable) else {
            return Ok((now, Bulletin { is_tick, ..Bulletin::default() }));
        };
        let mut bulletin = Bulletin { counters: Some((before, now)), news: vec![], is_tick };
        if now.last_news > before.last_news {
            let count = (now.last_news - before.last_news) as usize;
            let published = super::after(&self.db, before.last_news, count).await?;
            bulletin.news = published.into_iter().filter_map(|row| row.news).collect();
        }
        Ok((now, bulletin))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::news::{Thing, Verb, publish};

    async fn tell(db: &Db, count: usize) {
        let mut tx = db.write("test").await.unwrap();
        publish(&mut tx, (0..count).map(|id| News::new(Thing::Task, Verb::Created, id)).collect()).await.unwrap();
        tx.commit().await.unwrap();
    }

    /// Passes over ticks.
    async fn next_news(listener: &mut Listener) -> Arc<Bulletin> {
        loop {
            let bulletin = listener.next().await;
            if bulletin.has(|_| true) {
                return bulletin;
            }
        }
    }

    #[tokio::test]
    async fn listeners_hear_all_news_or_that_anything_may_have_changed() {
        let folder = tempfile::tempdir().unwrap();
        let db = Db::open_file(&folder.path().join("a.db")).await.unwrap();
        let watcher = Watcher::new(db.clone());
        let mut listeners = [watcher.listen(), watcher.listen()];
        let is_page = |news: &News| news.thing == Thing::Page;
        for (count, is_vague) in [(0, true), (1, false), (2000, false), (2001, true), (1, false)] {
            tell(&db, count).await;
            for listener in &mut listeners {
                let bulletin = next_news(listener).await;
                assert_eq!((bulletin.has(is_page), bulletin.touches(Topic::Access)), (is_vague, is_vague), "{count}");
                assert_eq!(bulletin.news.len(), if is_vague { 0 } else { count });
            }
        }

        drop(listeners);
        while watcher.sender().is_some() {
            tokio::time::sleep(LOOK_EVERY).await;
        }
        assert!(watcher.listen().next().await.has(is_page));
    }
}
