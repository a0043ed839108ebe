//! How two versions of a series differ.

use serde_json::{Value, json};

use super::{Details, Series};

fn detail_fields(details: &Details) -> [(&'static str, Value); 12] {
    [
        ("title", json!(details.title)),
        ("description", json!(details.description)),
        ("location", json!(details.location)),
        ("url", json!(details.url)),
        ("meeting_url", json!(details.meeting_url)),
        ("organizer", json!(details.organizer)),
        ("attendees", json!(details.attendees)),
        ("response", json!(details.response)),
        ("free", json!(details.free)),
        ("tentative", json!(details.tentative)),
        ("away", json!(details.away)),
        ("reminder_minutes", json!(details.alarms)),
    ]
}

impl Series {
    /// `occurrences` stands for those that were changed, added or left out one by one.
    fn fields(&self) -> Vec<(&'static str, Value)> {
        let master = self.master.as_ref();
        let first = master.map(|master| master.span(master.key(master.start)));
        let exceptions = self.repeats().map(|repeats| (&repeats.dates, &repeats.except_keys, &repeats.except_days));
        let exceptions = exceptions.filter(|(added, keys, days)| added.len() + keys.len() + days.len() > 0);
        let mut fields = vec![
            ("start", json!(first.map(|span| (span.frame, span.start)))),
            ("end", json!(first.map(|span| (span.frame, span.end)))),
            ("timezone", json!(master.and_then(|master| master.zone.as_ref()))),
            ("repeat", json!(self.rule_text())),
            ("occurrences", json!((exceptions, &self.overrides))),
        ];
        fields.extend(detail_fields(master.map_or(&Details::default(), |master| &master.details)));
        fields
    }

    /// The names of the fields that differ from those of an `earlier` version.
    pub fn fields_changed_since(&self, earlier: &Self) -> Vec<&'static str> {
        let pairs = self.fields().into_iter().zip(earlier.fields());
        pairs.filter(|(now, before)| now != before).map(|((name, _), _)| name).collect()
    }
}
