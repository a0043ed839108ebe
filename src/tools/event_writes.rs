//! Tools that create, change and delete events.

use jiff::tz::TimeZone;
use lettre::message::Mailbox;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{AsBefore, without_descriptions};
use crate::{
    calendar::{Booked, EventRequest, Occasion, Scope, Wishes},
    changes::Preview,
    error::{Error, Result},
    ical::write::{Fields, Guest},
    people,
    registry::Context,
    text,
};

/// The arguments that creating and updating share.
#[derive(Deserialize, JsonSchema)]
struct Details {
    /// Not included. Or give `duration_minutes`.
    end: Option<String>,
    /// Of an all-day event, included.
    last_day: Option<String>,
    #[schemars(range(min = 1, max = 527040))]
    duration_minutes: Option<i64>,
    all_day: Option<bool>,
    /// Marks you as absent.
    away: Option<bool>,
    /// IANA zone of the times given, by which a series then repeats. Default: the user's.
    timezone: Option<String>,
    #[schemars(length(max = 500))]
    location: Option<String>,
    #[schemars(length(max = 20000))]
    description: Option<String>,
    /// The whole list: emails, or colleagues' names.
    attendees: Option<Vec<String>>,
    /// Such as `every 2 weeks on friday`, `weekly until 30 july`, `daily for 6 weeks`, or an RRULE.
    repeat: Option<String>,
    /// Before the start.
    #[schemars(range(min = 0, max = 40320))]
    reminder_minutes: Option<i64>,
}

/// Put an event in a calendar. The result shows clashes, whom it does not suit, and who was reached.
#[derive(Deserialize, JsonSchema)]
pub struct Create {
    #[schemars(length(max = 1000))]
    title: String,
    /// RFC 3339 or a phrase. A date makes an all-day event. It lasts an hour or a day by default.
    start: String,
    /// A writable feed. Default: your default calendar.
    feed: Option<String>,
    /// Makes it a block of time for that task.
    task_id: Option<i64>,
    #[serde(flatten)]
    details: Details,
}

/// The arguments that say which event is meant.
#[derive(Deserialize, JsonSchema)]
struct Which {
    uid: String,
    /// When several have the uid.
    feed: Option<String>,
    /// Of a series: one's start, day or `occurrence_id`. Alone, it means `this`.
    occurrence: Option<String>,
    /// A series needs this or `occurrence`. Ask the user if unsure.
    scope: Option<Scope>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Response {
    Accepted,
    Tentative,
    Declined,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum Clearable {
    Location,
    Description,
    Attendees,
    Repeat,
    ReminderMinutes,
}

/// Change or move an event, or answer an invitation. Only the fields given change; they are as in `create_event`, and
/// `attendees` is the whole list.
#[derive(Deserialize, JsonSchema)]
pub struct Update {
    #[serde(flatten)]
    which: Which,
    #[schemars(length(max = 1000))]
    title: Option<String>,
    /// The new start of `occurrence`, or without one, of a series' very first. It keeps the length; `4pm` keeps the
    /// day, and `friday` the time.
    start: Option<String>,
    #[serde(flatten)]
    details: AsBefore<Details>,
    /// Your answer to the invitation.
    response: Option<Response>,
    /// Fields to empty.
    #[serde(default)]
    clear: Vec<Clearable>,
}

/// Delete an event. A series needs `scope` or `occurrence`, as in `update_event`; ask the user if unsure.
#[derive(Deserialize, JsonSchema)]
#[schemars(transform = without_descriptions)]
pub struct Delete {
    #[serde(flatten)]
    which: Which,
}

impl From<Which> for Occasion {
    fn from(Which { uid, feed, occurrence, scope }: Which) -> Self {
        Self { uid, feed, occurrence, scope }
    }
}

/// An address may be anybody's. A name must be that of one colleague.
async fn guests(cx: &Context, names: &[String]) -> Result<Vec<Guest>> {
    let directory = cx.directory().await?;
    let mut guests = vec![];
    for name in names {
        // Mail programs copy an address as `Rae Müller <rae@example.org>`.
        let copied = name.parse::<Mailbox>().ok().filter(|_| name.contains('<'));
        let email = if let Some(mailbox) = &copied {
            people::email("attendees", mailbox.email.as_ref())?
        } else if people::is_an_address(name) {
            people::email("attendees", name)?
        } else {
            directory.named("attendees", name, &cx.viewer)?.email.clone()
        };
        let name = directory.get(&email).map(|person| person.profile.name.clone());
        guests.push(Guest { email, name: name.or(copied.and_then(|mailbox| mailbox.name)) });
    }
    Ok(guests)
}

impl Details {
    async fn into_wishes(self, cx: &Context, title: Option<&str>, start: Option<String>) -> Result<(Wishes, TimeZone)> {
        let attendees = match self.attendees.as_deref() {
            // Forms and models send an empty list for what they leave out. `clear` takes everybody off.
            None | Some([]) => None,
            Some(names) => Some(guests(cx, names).await?),
        };
        let given = |text: Option<String>| text.as_deref().and_then(text::non_empty).map(Some);
        let fields = Fields {
            title: title.map(|title| text::title(&text::printable(&text::one_line(title)))).transpose()?,
            location: given(self.location),
            description: given(self.description),
            attendees,
            reminder_minutes: self.reminder_minutes.map(Some),
            away: self.away,
            response: None,
        };
        let wishes = Wishes {
            fields,
            start,
            end: self.end,
            last_day: self.last_day,
            minutes: self.duration_minutes,
            all_day: self.all_day,
            is_zone_stated: self.timezone.is_some(),
            repeat: self.repeat.map(Some),
        };
        Ok((wishes, cx.zone(self.timezone.as_deref())?))
    }
}

async fn creation(cx: &Context, args: Create) -> Result<(EventRequest<'static>, TimeZone)> {
    if let Some(id) = args.task_id
        && (!cx.may_show("list_tasks") || cx.tasks.to_do(vec![id]).await?.is_empty())
    {
        return Err(Error::field("task_id", format!("there is no task {id}; take an id from `list_tasks`")));
    }
    let (wishes, zone) = args.details.into_wishes(cx, Some(&args.title), Some(args.start)).await?;
    Ok((EventRequest::Create { feed: args.feed, wishes }, zone))
}

async fn change(cx: &Context, args: Update) -> Result<(EventRequest<'static>, TimeZone)> {
    let (mut wishes, zone) = args.details.fields.into_wishes(cx, args.title.as_deref(), args.start).await?;
    let fields = &mut wishes.fields;
    fields.response = args.response.map(|response| match response {
        Response::Accepted => "ACCEPTED",
        Response::Tentative => "TENTATIVE",
        Response::Declined => "DECLINED",
    });
    for field in args.clear {
        let has_a_value = match field {
            Clearable::Location => fields.location.replace(None).flatten().is_some(),
            Clearable::Description => fields.description.replace(None).flatten().is_some(),
            Clearable::Attendees => fields.attendees.replace(vec![]).is_some_and(|guests| !guests.is_empty()),
            Clearable::ReminderMinutes => fields.reminder_minutes.replace(None).flatten().is_some(),
            Clearable::Repeat => wishes.repeat.replace(None).flatten().is_some(),
        };
        if has_a_value {
            return Err(Error::field("clear", format!("`{}` is both given and cleared", <&str>::from(field))));
        }
    }
    Ok((EventRequest::Update(args.which.into(), wishes), zone))
}

pub async fn create(cx: Context, args: Create) -> Result<Booked> {
    let task_id = args.task_id;
    let (request, zone) = creation(&cx, args).await?;
    let mut booked = cx.calendar.book(&cx.actor, &request, &zone, &cx.site()).await?;
    // The event stands even if this fails.
    if let Some(id) = task_id
        && let Err(error) = cx.tasks.add_block(id, &booked.event.event.uid).await
    {
        booked.event.warnings.push(format!("it is not linked to task {id}: {error}"));
    }
    Ok(booked)
}

pub async fn preview_create(cx: Context, args: Create) -> Result<Preview> {
    let (request, zone) = creation(&cx, args).await?;
    cx.calendar.preview(&request, &zone).await
}

pub async fn update(cx: Context, args: Update) -> Result<Booked> {
    let (request, zone) = change(&cx, args).await?;
    cx.calendar.book(&cx.actor, &request, &zone, &cx.site()).await
}

pub async fn preview_update(cx: Context, args: Update) -> Result<Preview> {
    let (request, zone) = change(&cx, args).await?;
    cx.calendar.preview(&request, &zone).await
}

pub async fn delete(cx: Context, args: Delete) -> Result<Booked> {
    cx.calendar.book(&cx.actor, &EventRequest::Delete(args.which.into()), &cx.zone, &cx.site()).await
}

pub async fn preview_delete(cx: Context, args: Delete) -> Result<Preview> {
    cx.calendar.preview(&EventRequest::Delete(args.which.into()), &cx.zone).await
}
