//! The operations. To add one, write its function and its line below; every surface follows.

mod calendar;
mod changes;
mod day;
mod event_writes;
mod inbox;
mod people;
mod task_writes;
mod tasks;
mod wiki;
mod wiki_around;

use std::sync::{Arc, LazyLock};

pub use inbox::Routine;
pub use people::Person;

use crate::registry::{
    Context,
    Effect::{Destructive, Write},
    Part::{Calendar, Core, Personal, Wiki},
    Tool,
    Trait::{
        Creates, EditsPage, Embeds, GivesImage, LinksEvent, MaySendMail, ReadsEvents, ReadsNothing, ReadsPage,
        Schedules, SearchesWiki, YieldsName,
    },
};
use crate::{
    error::{Error, Result},
    time::{self, When},
};

#[rustfmt::skip]
pub static CATALOG: LazyLock<Vec<Arc<Tool>>> = LazyLock::new(|| [
    Tool::read("list_events", Calendar, "GET /events", calendar::list).that(ReadsEvents),
    Tool::read("get_todays_schedule", Core, "GET /today", day::today).that(ReadsEvents),
    Tool::read("get_event_by_uid", Calendar, "GET /events/{uid}", calendar::get).that(ReadsEvents),
    Tool::read("search_events", Calendar, "GET /search/events", calendar::search).that(ReadsEvents),
    Tool::read("find_free_time", Calendar, "GET /free-time", calendar::free_time).that(ReadsEvents),
    Tool::read("list_feeds", Calendar, "GET /feeds", calendar::feeds).that(ReadsEvents),
    Tool::write("refresh_feeds", Write, Calendar, "POST /feeds/refresh", calendar::refresh, calendar::preview_refresh)
        .logged_as("refresh_feeds", "Fetched the calendars again"),
    Tool::write("create_event", Write, Core, "POST /events", event_writes::create, event_writes::preview_create)
        .that(Creates).that(ReadsEvents).that(MaySendMail),
    Tool::write("update_event", Destructive, Core, "PATCH /events/{uid}", event_writes::update, event_writes::preview_update)
        .that(ReadsEvents),
    Tool::write("delete_event", Destructive, Core, "DELETE /events/{uid}", event_writes::delete, event_writes::preview_delete)
        .that(ReadsEvents),
    Tool::read("resolve_time", Core, "GET /time", day::resolve).that(ReadsNothing),
    Tool::read("get_briefing", Core, "GET /briefing", day::briefing).that(ReadsEvents),

    Tool::write("create_task", Write, Core, "POST /tasks", task_writes::create, task_writes::preview_create)
        .that(Creates).that(LinksEvent),
    Tool::write("create_tasks", Write, Core, "POST /tasks/batch", task_writes::create_many, task_writes::preview_create_many)
        .that(Creates).that(LinksEvent),
    Tool::read("list_tasks", Core, "GET /tasks", tasks::list),
    Tool::read("get_task", Core, "GET /tasks/{id}", tasks::get),
    Tool::write("update_task", Write, Core, "PATCH /tasks/{id}", task_writes::update, task_writes::preview_update)
        .that(LinksEvent),
    Tool::write("update_tasks", Write, Core, "PATCH /tasks", task_writes::update_many, task_writes::preview_update_many)
        .that(LinksEvent),
    Tool::write("delete_task", Destructive, Core, "DELETE /tasks/{id}", task_writes::delete, task_writes::preview_delete),
    Tool::read("list_areas", Core, "GET /areas", tasks::areas),
    Tool::read("list_habits", Core, "GET /habits", tasks::habits),

    Tool::read("list_people", Core, "GET /people", people::list),
    Tool::write("update_me", Write, Personal, "PATCH /me", people::update, people::preview_update),
    Tool::read("list_changes", Core, "GET /changes", changes::list),
    Tool::write("undo", Destructive, Core, "POST /undo", changes::undo, changes::preview_undo),

    Tool::read("list_inbox", Core, "GET /me/inbox", inbox::list),
    Tool::read("list_routines", Core, "GET /me/routines", inbox::routines),
    Tool::write("set_routine", Write, Core, "PUT /me/routines/{name}", inbox::set_routine, inbox::preview_routine)
        .that(Schedules),

    Tool::read("docmost_search", Wiki, "GET /search/pages", wiki::search).that(SearchesWiki).that(Embeds),
    Tool::read("docmost_get_page", Wiki, "GET /pages/{page_id}", wiki::get).that(ReadsPage),
    Tool::read("docmost_list_spaces", Wiki, "GET /spaces", wiki::spaces),
    Tool::read("docmost_list_pages", Wiki, "GET /pages", wiki::pages),
    Tool::read("docmost_list_todos", Wiki, "GET /todos", wiki::todos).that(SearchesWiki),
    Tool::write("docmost_create_page", Write, Wiki, "POST /pages", wiki::create, wiki::preview_create).that(Creates),
    Tool::write("docmost_update_page", Destructive, Wiki, "PATCH /pages/{page_id}", wiki::update, wiki::preview_update)
        .that(EditsPage),
    Tool::write("docmost_delete_page", Destructive, Wiki, "DELETE /pages/{page_id}", wiki::delete, wiki::preview_delete),
    Tool::write("docmost_move_page", Destructive, Wiki, "POST /pages/{page_id}/move", wiki_around::move_page, wiki_around::preview_move)
        .that(YieldsName),
    Tool::read("docmost_list_changes", Wiki, "GET /page-changes", wiki_around::changes).that(SearchesWiki).that(YieldsName),
    Tool::read("docmost_list_comments", Wiki, "GET /pages/{page_id}/comments", wiki_around::comments).that(YieldsName),
    Tool::write("docmost_add_comment", Write, Wiki, "POST /pages/{page_id}/comments", wiki_around::comment, wiki_around::preview_comment)
        .that(Creates).that(YieldsName),
    Tool::read("docmost_get_attachment", Wiki, "GET /attachments/{attachment_id}", wiki_around::attachment)
        .that(GivesImage).that(YieldsName),
].map(Arc::new).into());

/// A model has read what these fields mean in an earlier tool, and pays for every byte.
fn without_descriptions(schema: &mut schemars::Schema) {
    let mut strip =
        schemars::transform::RecursiveTransform(|inner: &mut schemars::Schema| _ = inner.remove("description"));
    schemars::transform::transform_subschemas(&mut strip, schema);
}

/// Such fields, among others that are described.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[schemars(transform = without_descriptions, description = "")]
struct AsBefore<T> {
    #[serde(flatten)]
    fields: T,
}

/// An argument that looks back. A weekday means the next one, which would find nothing and not say why.
fn past(field: &str, text: &str, cx: &Context) -> Result<When> {
    let when = When::parse_nearest(field, text, &cx.zone)?;
    if when.start(&cx.zone) > time::now_millis() / 1000 {
        let problem = format!("{} lies ahead; give a date, or a phrase such as `last monday`", when.label(&cx.zone));
        return Err(Error::field(field, problem));
    }
    Ok(when)
}
