//! Finds series by their text.

use super::{Calendar, Event, Placed};
use crate::{
    db::{like, placeholders, sql},
    error::{Error, Result},
    scraper::{Details, Series},
    text,
    time::{self, DAY, Window},
};

pub fn searchable(details: &Details) -> String {
    let parts = [Some(&details.title), details.location.as_ref(), details.description.as_ref()];
    parts.into_iter().flatten().map(|part| text::fold(part)).collect::<Vec<_>>().join("\n")
}

impl Calendar {
    /// Series with every word of `query`, each at its nearest occurrence. Title matches come first, then what is soonest.
    /// Gives the events, whether there are more, and warnings.
    pub async fn search(&self, query: &str, window: &Window, limit: usize) -> Result<(Vec<Event>, bool, Vec<String>)> {
        let folded = text::fold(query);
        let words = folded
            .split_whitespace()
            .map(|word| word.trim_matches(['"', '\'', ',', '?', '!', '.', '。', '、']))
            .filter(|word| !word.is_empty());
        let words: Vec<&str> = words.collect();
        if !(1..=20).contains(&words.len()) {
            return Err(Error::field("query", "give from one to twenty words"));
        }
        let states = self.settled_states(&self.feeds).await?;
        let holds = |column: &str| {
            (0..words.len()).map(|n| format!("{column} LIKE ${} ESCAPE '!'", n + 5)).collect::<Vec<_>>().join(" AND ")
        };
        let candidates = format!(
            "SELECT feed, body FROM series WHERE last_at >= $1 AND first_at < $2 AND {} AND feed IN ({})
             ORDER BY CASE WHEN {} THEN 0 ELSE 1 END, CASE WHEN last_at >= $3 THEN 0 ELSE 1 END,
                      CASE WHEN last_at >= $3 THEN first_at ELSE -last_at END, id LIMIT 200 OFFSET $4",
            holds("search_text"),
            placeholders(words.len() + 5, self.feeds.len()),
            holds("search_title"),
        );
        let has_words = |text: &str| words.iter().all(|word| text.contains(word));
        let (mut found, now) = (vec![], time::now_millis() / 1000);
        for offset in (0..).step_by(200) {
            let batch = sql(candidates.clone()).bind_all([window.from - 2 * DAY, window.to + 2 * DAY, now, offset]);
            let batch =
                batch.bind_all(words.iter().map(|word| like(word))).bind_all(self.feeds.iter().map(|feed| feed.id));
            let rows: Vec<(i64, String)> = batch.all(&self.db).await?;
            for (id, body) in &rows {
                let Some(feed) = self.feeds.iter().find(|feed| feed.id == *id) else { continue };
                let series: Series = serde_json::from_str(body)?;
                let matching: Vec<&Details> =
                    series.details().filter(|details| has_words(&searchable(details))).collect();
                let matches = |details: &Details| matching.iter().any(|known| std::ptr::eq(*known, details));
                // When only a moved instance matches, it may lie far into the series.
                let reach = if matching.len() == series.details().count() { 1 } else { 5000 };
                let (nearest, is_past) = self.nearest(&series, window, now, reach, &matches);
                if let Some(first) = nearest.first() {
                    let event = Placed::new(first, feed.name(), &series.uid, &window.zone);
                    found.push(((!has_words(&text::fold(&event.title)), is_past, (event.start - now).abs()), event));
                }
            }
            if found.len() > limit || rows.len() < 200 {
                break;
            }
        }
        found.sort_by_key(|(rank, _)| *rank);
        let has_more = found.len() > limit;
        let events = found.into_iter().take(limit).map(|(_, event)| event.show(&window.zone)).collect();
        Ok((events, has_more, self.warnings(&self.feeds, &states)))
    }
}
