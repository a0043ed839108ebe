//! The operations. To add one, write its function and its line below; every surface follows.

mod calendar;
mod changes;
mod day;
mod tasks;
mod wiki;

use std::sync::{Arc, LazyLock};

use crate::registry::{
    Effect::{Destructive, Read, Write},
    Part::{Calendar, Core, Wiki},
    Tool,
};

#[rustfmt::skip]
pub static CATALOG: LazyLock<Vec<Arc<Tool>>> = LazyLock::new(|| [
    Tool::new("list_events",         Read,        Calendar, "GET /events",             calendar::list),
    Tool::new("get_todays_schedule", Read,        Core,     "GET /today",              day::today),
    Tool::new("get_event_by_uid",    Read,        Calendar, "GET /events/{uid}",       calendar::get),
    Tool::new("search_events",       Read,        Calendar, "GET /search/events",      calendar::search),
    Tool::new("find_free_time",      Read,        Calendar, "GET /free-time",          calendar::free_time),
    Tool::new("list_feeds",          Read,        Calendar, "GET /feeds",              calendar::feeds),
    Tool::new("refresh_feeds",       Write,       Calendar, "POST /feeds/refresh",     calendar::refresh),
    Tool::new("resolve_time",        Read,        Core,     "GET /time",               day::resolve),
    Tool::new("get_briefing",        Read,        Core,     "GET /briefing",           day::briefing),
    Tool::new("create_task",         Write,       Core,     "POST /tasks",             tasks::create),
    Tool::new("list_tasks",          Read,        Core,     "GET /tasks",              tasks::list),
    Tool::new("get_task",            Read,        Core,     "GET /tasks/{id}",         tasks::get),
    Tool::new("update_task",         Write,       Core,     "PATCH /tasks/{id}",       tasks::update),
    Tool::new("delete_task",         Destructive, Core,     "DELETE /tasks/{id}",      tasks::delete),
    Tool::new("list_areas",          Read,        Core,     "GET /areas",              tasks::areas),
    Tool::new("list_habits",         Read,        Core,     "GET /habits",             tasks::habits),
    Tool::new("list_changes",        Read,        Core,     "GET /changes",            changes::list),
    Tool::new("undo",                Destructive, Core,     "POST /undo",              changes::undo),
    Tool::new("docmost_search",      Read,        Wiki,     "GET /search/pages",       wiki::search),
    Tool::new("docmost_get_page",    Read,        Wiki,     "GET /pages/{page_id}",    wiki::get),
    Tool::new("docmost_list_spaces", Read,        Wiki,     "GET /spaces",             wiki::spaces),
    Tool::new("docmost_list_pages",  Read,        Wiki,     "GET /pages",              wiki::pages),
    Tool::new("docmost_create_page", Write,       Wiki,     "POST /pages",             wiki::create),
    Tool::new("docmost_update_page", Destructive, Wiki,     "PATCH /pages/{page_id}",  wiki::update),
    Tool::new("docmost_delete_page", Destructive, Wiki,     "DELETE /pages/{page_id}", wiki::delete),
].map(Arc::new).into());
