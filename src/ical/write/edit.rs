//! Edits and deletions of a stored object, in each scope.

use super::{
    Edit, Edited, Removal, Repeat, Target, aftermath, drop_children, fields,
    node::Node,
    object::{Object, define_zone, finish, nominal_wall},
    stamps::{self, says_the_same},
};
use crate::{
    error::{Error, Result},
    ical::{Frame, Span},
};

impl Object {
    /// What a target means when the caller names no occurrence: the whole series from its start, or the one event.
    pub fn whole(&self) -> (Target, Span) {
        let first = self.first_occurrences(1).first().map(|first| (first.key, first.span));
        match (&self.series.master, first) {
            (_, Some((key, span))) if !self.is_series() && self.override_place(key).is_some() => {
                (Target::This(key), span)
            }
            (Some(master), _) => {
                let key = master.key(master.start);
                (Target::All(key), master.span(key))
            }
            (None, first) => {
                let (key, span) = first.unwrap_or((0, Span { frame: Frame::Instant, start: 0, end: 0 }));
                (Target::All(key), span)
            }
        }
    }

    /// The time that the series gives the instance `key`, whatever an override says.
    pub fn usual_span(&self, key: i64) -> Option<Span> {
        Some(self.series.master.as_ref()?.span(key))
    }

    /// `new_uid` is for the later part of the series, should it be divided.
    pub fn edit(&self, target: Target, edit: &Edit, new_uid: &str) -> Result<Edited> {
        if edit.fields.response.is_some() {
            self.check_invited(target)?;
        }
        match target {
            Target::This(key) => self.edit_one(key, edit),
            Target::All(key) => self.edit_all(key, edit),
            Target::Following(key) => {
                let Some(earlier) = self.before(key)? else { return self.edit_all(key, edit) };
                if self.calendar.events().any(|event| self.is_organized_by_another(event)) {
                    let problem = "only its organizer can divide a meeting's series; use `this` or `all`";
                    return Err(Error::field("scope", problem));
                }
                let rest = self.onward(key, new_uid)?;
                let edited = rest.edit_all(key, edit)?;
                let unchanged = finish(rest.calendar);
                if edited.body.as_ref().is_some_and(|body| says_the_same(body, &unchanged)) {
                    return Ok(Edited { body: Some(finish(self.calendar.clone())), ..edited });
                }
                Ok(Edited { body: Some(finish(earlier.calendar)), continuation: edited.body, ..edited })
            }
        }
    }

    /// The object's text without `target`, or `None` when nothing is left of it.
    pub fn delete(&self, target: Target) -> Result<Option<String>> {
        let left = match target {
            Target::All(_) => None,
            Target::This(_) if !self.is_series() => None,
            Target::Following(key) => self.before(key)?,
            Target::This(key) => {
                self.check_understood()?;
                let mut calendar = self.calendar.clone();
                if let Ok((master, place)) = self.master() {
                    let (original, event) = (&self.calendar.children[place], &mut calendar.children[place]);
                    let clock = self.clock_of(original, master.frame)?;
                    event.lines.push(clock.line("EXDATE", nominal_wall(master, &clock, key)));
                    if self.is_organized_by_another(original) {
                        stamps::touch(event);
                    } else {
                        stamps::stamp(event, original);
                    }
                }
                drop_children(&mut calendar, self.override_place(key).as_slice());
                self.with(&calendar)?
            }
        };
        Ok(left.map(|object| finish(object.calendar)))
    }

    /// The occurrences that deleting `target` takes away.
    pub fn removed_with(&self, target: Target) -> Removal {
        match target {
            Target::This(_) => Removal::default(),
            Target::Following(first) => self.removal(self.horizon(first), |key| key >= first),
            Target::All(named) => self.removal(self.horizon(named), |_| true),
        }
    }

    pub(super) fn is_organized_by_another(&self, event: &Node) -> bool {
        event.get("ORGANIZER").is_some_and(|organizer| !fields::is_among(organizer, &self.setting.owner))
    }

    /// Whether the calendar's owner is only a guest at it.
    pub fn is_anothers_meeting(&self) -> bool {
        self.calendar.events().any(|event| self.is_organized_by_another(event))
    }

    fn check_invited(&self, target: Target) -> Result<()> {
        let owner = &self.setting.owner;
        let lists_owner = |event: &Node| event.all("ATTENDEE").any(|line| fields::is_among(line, owner));
        let is_invited = match target {
            Target::This(key) => {
                let place = self.override_place(key).or(self.master_place());
                place.is_some_and(|place| lists_owner(&self.calendar.children[place]))
            }
            _ => self.calendar.events().any(lists_owner),
        };
        match owner.first() {
            _ if is_invited => Ok(()),
            Some(address) => Err(Error::field("response", format!("{address} is not among the event's attendees"))),
            None => Err(Error::field("response", "it is not known whose calendar this is; set the feed's `owner`")),
        }
    }

    /// Of a series that is to repeat no more, the instance `anchor` stays.
    fn end_repeats(&self, anchor: i64, edit: &Edit) -> Result<Edited> {
        let single = self.alone(anchor)?;
        let rest = Edit { span: edit.own_span, repeat: Repeat::AsBefore, ..edit.clone() };
        let edited = single.edit(single.whole().0, &rest, "")?;
        Ok(Edited { removal: self.removal(self.horizon(anchor), |key| key != anchor), ..edited })
    }

    fn edit_all(&self, anchor: i64, edit: &Edit) -> Result<Edited> {
        let (mut calendar, mut past_the_end) = (self.calendar.clone(), vec![]);
        let has_new_rule = matches!(edit.repeat, Repeat::By(_));
        if self.is_series() && matches!(edit.repeat, Repeat::Never) {
            return self.end_repeats(anchor, edit);
        } else if has_new_rule || self.is_series() && edit.span.is_some() {
            past_the_end = self.reschedule(&mut calendar, anchor, edit)?;
        } else if let Some(span) = edit.span {
            self.check_understood()?;
            let (master, place) = self.master()?;
            self.move_one(&mut calendar, place, master.frame, span)?;
        }

        let (mut edited, mut adds_days) = (Edited::default(), false);
        if has_new_rule {
            let mut after = calendar.clone();
            drop_children(&mut after, &past_the_end);
            let after = self.with(&after)?.ok_or_else(|| Error::field("repeat", "it would leave no occurrence"))?;
            let days = self.new_days(&self.movement(anchor, edit)?, &after)?;
            (edited.removal, adds_days) = (days.removal, days.adds_any);
        }

        let master = self.master_place().map(|place| &self.calendar.children[place]);
        let mut kept_their_own = 0;
        for (event, earlier) in calendar.events_mut().zip(self.calendar.events()) {
            let series = master.filter(|_| event.has("RECURRENCE-ID"));
            self.follow_new_time(event, earlier);
            if adds_days && series.is_none() {
                self.ask_guests_again(event);
            }
            kept_their_own += usize::from(edit.fields.apply(event, series, &self.setting.owner));
            stamps::stamp(event, earlier);
        }
        if kept_their_own > 0 {
            edited.warnings.push(format!(
                "{kept_their_own} of the occurrences had a value of their own, and keep it; name one as `occurrence` to \
                 change it"
            ));
        }
        drop_children(&mut calendar, &past_the_end);
        Ok(Edited { body: Some(finish(calendar)), ..edited })
    }

    fn edit_one(&self, key: i64, edit: &Edit) -> Result<Edited> {
        if !matches!(edit.repeat, Repeat::AsBefore) {
            return Err(Error::field("repeat", "one occurrence cannot repeat; set `scope` to `following` or `all`"));
        }
        self.check_understood()?;
        let mut calendar = self.calendar.clone();
        let known = self.series.overrides.iter().find(|instance| instance.key == key);
        let (place, frame) = match known.zip(self.override_place(key)) {
            Some((instance, place)) => (place, instance.span.frame),
            None => {
                calendar.children.push(self.new_override(key)?);
                (calendar.children.len() - 1, self.master()?.0.frame)
            }
        };
        let earlier = calendar.children[place].clone();
        if let Some(span) = edit.span {
            self.move_one(&mut calendar, place, frame, span)?;
        }
        let event = &mut calendar.children[place];
        self.follow_new_time(event, &earlier);
        edit.fields.apply(event, None, &self.setting.owner);
        if *event == earlier {
            calendar = self.calendar.clone();
        } else {
            stamps::stamp(event, &earlier);
        }
        Ok(Edited { body: Some(finish(calendar)), ..Edited::default() })
    }

    /// A copy of the master, with its alarms and people, that stands for the instance `key` alone.
    pub(super) fn new_override(&self, key: i64) -> Result<Node> {
        let (master, place) = self.master()?;
        let mut event = self.calendar.children[place].clone();
        let clock = self.clock_of(&event, master.frame)?;
        ["RRULE", "EXRULE", "RDATE", "EXDATE"].into_iter().for_each(|name| event.remove(name));
        event.lines.push(clock.line("RECURRENCE-ID", nominal_wall(master, &clock, key)));
        let mut dates = self.series.repeats().into_iter().flat_map(|repeats| &repeats.dates);
        let own_end = dates.find(|(date, _)| *date == key).and_then(|(_, end)| *end);
        let usual = master.span(key);
        clock.set_span(&mut event, Span { end: own_end.unwrap_or(usual.end), ..usual });
        aftermath::move_alarms(&mut event, key - master.key(master.start));
        Ok(event)
    }

    /// Moves an event that stands for one occurrence, and whose times are in `frame` now.
    pub(super) fn move_one(&self, calendar: &mut Node, place: usize, frame: Frame, span: Span) -> Result<()> {
        let own = self.clock_of(&calendar.children[place], frame)?;
        let clock = self.clock_for(&own, span.frame);
        clock.set_span(&mut calendar.children[place], span);
        if own.is_day() {
            define_zone(calendar, &clock, span.start);
        }
        Ok(())
    }
}
