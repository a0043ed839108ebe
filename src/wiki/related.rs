//! The pages that belong to an event: those that it links to, or else one with its title. None beats a wrong one.

use std::{collections::HashSet, sync::Arc};

use jiff::{civil::Date, tz::TimeZone};

use super::{Found, Search, Wiki, doc, seconds, series::Instalment};
use crate::{docmost::page_key, error::Result, text, time::When};

const MOST_LINKED: usize = 3;

/// A title's words, without plural endings and those that say nothing.
fn words(title: &str) -> HashSet<String> {
    const EMPTY: [&str; 10] = ["a", "an", "the", "of", "for", "and", "with", "to", "on", "in"];
    let folded = text::fold(title).replace('-', "");
    let all = folded.split(|c| !text::is_word_part(c)).filter(|word| !word.is_empty() && !EMPTY.contains(word));
    all.map(|word| word.strip_suffix('s').unwrap_or(word).to_owned()).collect()
}

/// Whether the titles are the same, or one holds all of the other. One shared word alone is chance: "Lunch".
fn is_strong_match(event: &str, page: &str) -> bool {
    let (event, page) = (words(event), words(page));
    let shared = event.intersection(&page).count();
    let (shorter, longer) = (event.len().min(page.len()), event.len().max(page.len()));
    shared == shorter && (shared >= 2 || shared == 1 && longer == 1)
}

/// `updated_at` is the page's.
fn instalment(title: &str, updated_at: Option<&str>, zone: &TimeZone) -> Option<Instalment> {
    Instalment::of(title, When::At(updated_at.and_then(seconds).unwrap_or_default()).day(zone))
}

impl Found {
    fn instalment(&self, zone: &TimeZone) -> Option<Instalment> {
        instalment(&self.title, self.updated_at.as_deref(), zone)
    }
}

impl Wiki {
    /// `details` is the event's other text, and `day` its day.
    pub async fn related(
        self: &Arc<Self>,
        title: &str,
        details: &str,
        day: Date,
        zone: &TimeZone,
    ) -> Result<Vec<Found>> {
        let links = self.links("").await?;
        let addresses = doc::web_addresses(details).into_iter().filter(|(_, address)| links.is_page(address));
        let mut linked = vec![];
        for (_, address) in addresses.take(MOST_LINKED) {
            let Some(page) = self.readable(page_key(address)).await? else { continue };
            let page = self.as_result(page, zone);
            // The description of a series often goes on linking to the notes of its first meeting.
            linked.extend(self.fitter_notes(&page, day, zone).await?);
            linked.push(page);
        }
        if !linked.is_empty() || words(title).is_empty() {
            return Ok(linked);
        }
        let Some(page) = self.namesake(title, day, zone).await? else { return Ok(vec![]) };
        Ok(vec![self.fitter_notes(&page, day, zone).await?.unwrap_or(page)])
    }

    /// The found page that has the event's title. Dated notes go before a page without a date.
    async fn namesake(self: &Arc<Self>, title: &str, day: Date, zone: &TimeZone) -> Result<Option<Found>> {
        // Without an index, the rest of a series can only be among the results.
        let limit = if self.index.is_some() { 3 } else { 50 };
        let search =
            Search { query: title, space: None, parent: None, updated_after: None, limit, by_meaning: false, zone };
        let mut found = self.search(&search).await?.0;
        found.retain(|page| {
            is_strong_match(title, &page.title)
                || page.instalment(zone).is_some_and(|notes| is_strong_match(title, &notes.series))
        });
        let is_named_alike = |notes: &Instalment| words(&notes.series) == words(title);
        let best = found.into_iter().min_by_key(|page| {
            let notes = page.instalment(zone);
            (!notes.as_ref().is_some_and(is_named_alike), notes.is_none(), notes.map(|notes| notes.distance(day)))
        });
        Ok(best.map(|mut page| {
            page.passages.clear();
            page
        }))
    }

    /// The notes of the same series as `page` that suit `day` best, unless `page` does.
    async fn fitter_notes(&self, page: &Found, day: Date, zone: &TimeZone) -> Result<Option<Found>> {
        let Some((index, own)) = self.index.as_ref().zip(page.instalment(zone)) else { return Ok(None) };
        let Some(word) = own.series.split(' ').max_by_key(|word| word.len()).filter(|word| !word.is_empty()) else {
            return Ok(None);
        };
        let mut fitter = vec![];
        for (id, title, updated_at) in index.namesakes(&page.page_id, word).await? {
            let notes = instalment(&title, Some(&updated_at), zone).filter(|notes| notes.is_of(&own.series));
            let distance = notes.map(|notes| notes.distance(day)).filter(|distance| *distance < own.distance(day));
            fitter.extend(distance.map(|distance| (distance, id)));
        }
        fitter.sort();
        for (_, id) in fitter {
            if let Some(notes) = self.readable(&id).await? {
                return Ok(Some(self.as_result(notes, zone)));
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::is_strong_match;

    #[test]
    fn only_a_title_that_holds_the_other_is_a_strong_match() {
        assert!(is_strong_match("Deploy", "Deploys") && is_strong_match("Stand-up", "Standup"));
        assert!(is_strong_match("Q3 budget review with finance", "Budget reviews"));
        assert!(!is_strong_match("Lunch", "Lunch and learn") && !is_strong_match("Design review", "Code review"));
        assert!(!is_strong_match("Weekly team sync", "Weekly team lunch"));
    }
}
