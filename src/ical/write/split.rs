//! Divides a series at one of its instances, for "this and the following", or cuts it down to one.
//!
//! The later part becomes a series with a uid of its own. RANGE=THISANDFUTURE would say the same in one object, but
//! few calendar apps read it.

use super::{
    aftermath::move_alarms,
    exceptions::Exceptions,
    node::{Node, escape},
    object::{Object, beyond_us, nominal_wall},
    reschedule::{count_before, only_rule},
    rule::{gives, with_part},
    stamps,
};
use crate::error::Result;

impl Object {
    /// The calendar without the overrides whose keys are not wanted.
    fn with_overrides(&self, master: Node, is_wanted: impl Fn(i64) -> bool) -> Node {
        let mut calendar = self.calendar.clone();
        if let Some(place) = self.master_place() {
            calendar.children[place] = master;
        }
        let unwanted = self.override_places().into_iter().filter(|(key, _)| !is_wanted(*key));
        super::drop_children(&mut calendar, &unwanted.map(|(_, place)| place).collect::<Vec<_>>());
        calendar
    }

    /// The series up to the instance `key`, which it leaves out. `None` when nothing is left.
    pub(super) fn before(&self, key: i64) -> Result<Option<Self>> {
        self.check_understood()?;
        let Ok((master, place)) = self.master() else {
            return self.with(&self.with_overrides(Node::new("VEVENT"), |own| own < key));
        };
        let original = &self.calendar.children[place];
        let clock = self.clock_of(original, master.frame)?;
        let wall = nominal_wall(master, &clock, key);
        let exceptions = Exceptions::of(master, &clock);
        let earlier = exceptions.only(|own| own < wall);
        if key <= master.key(master.start) {
            if earlier.added.is_empty() && self.series.overrides.iter().all(|instance| instance.key >= key) {
                return Ok(None);
            }
            return Err(beyond_us("the series has occurrences before its own start"));
        }
        let mut event = original.clone();
        if let Some(only) = only_rule(master, original)?.filter(|only| only.last.is_none_or(|last| last >= key)) {
            let uncounted = with_part(only.text, "COUNT", None);
            event.set("RRULE", &with_part(&uncounted, "UNTIL", Some(clock.until(wall - 1))));
        }
        if earlier != exceptions {
            earlier.write(&mut event, &clock);
        }
        stamps::stamp(&mut event, original);
        self.with(&self.with_overrides(event, |own| own < key))
    }

    /// The instance `key` as an event that does not repeat, with whatever was changed in it alone.
    pub(super) fn alone(&self, key: i64) -> Result<Self> {
        self.check_understood()?;
        self.master()?;
        let own = self.series.overrides.iter().find(|instance| instance.key == key).zip(self.override_place(key));
        let mut event = match own {
            Some((instance, place)) => {
                // An override may leave its times to its series.
                let mut event = self.calendar.children[place].clone();
                self.clock_of(&event, instance.span.frame)?.set_span(&mut event, instance.span);
                event
            }
            None => self.new_override(key)?,
        };
        ["RECURRENCE-ID", "RRULE", "EXRULE", "RDATE", "EXDATE"].into_iter().for_each(|name| event.remove(name));
        stamps::touch(&mut event);
        stamps::set_sequence_above(&mut event, self.calendar.events().map(stamps::sequence).max().unwrap_or(0));
        self.with(&self.with_overrides(event, |_| false))?
            .ok_or_else(|| beyond_us("nothing of the event would be left"))
    }

    /// The series from the instance `key` on, under `uid`.
    pub(super) fn onward(&self, key: i64, uid: &str) -> Result<Self> {
        let (master, place) = self.master()?;
        let original = &self.calendar.children[place];
        let clock = self.clock_of(original, master.frame)?;
        let wall = nominal_wall(master, &clock, key);
        let mut event = original.clone();
        match only_rule(master, original)? {
            Some(only) if only.last.is_some_and(|last| last < key) => event.remove("RRULE"),
            Some(only) if !gives(&only.rule, master.start, wall) => {
                return Err(beyond_us("this occurrence was added to the series by hand, so no series can start at it"));
            }
            Some(only) => {
                if let Some(count) = only.rule.count {
                    let left = count.saturating_sub(count_before(&only.rule, master.start, wall)?);
                    event.set("RRULE", &with_part(only.text, "COUNT", Some(left.to_string())));
                }
            }
            None => {}
        }
        clock.set_span(&mut event, master.span(key));
        clock.set(&mut event, "DTSTART", wall);
        move_alarms(&mut event, key - master.key(master.start));
        Exceptions::of(master, &clock).only(|own| own > wall).write(&mut event, &clock);

        let mut calendar = self.with_overrides(event, |own| own >= key);
        for event in calendar.events_mut() {
            event.set("UID", &escape(uid));
            stamps::touch(event);
        }
        self.with(&calendar)?.ok_or_else(|| beyond_us("nothing of the series would be left from that occurrence on"))
    }
}
