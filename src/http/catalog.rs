//! The operations that are only routes: a model has no use for them, or no secret of theirs may pass through one.
//!
//! To add one, write its function and its line below. Its rights, its entry in the log and its OpenAPI entry follow.

use std::sync::LazyLock;

use super::{
    account, calendars, channels, chat, explain, exports, inbox, live, monitoring,
    route::{CALENDAR, EVENT_STREAM, Input, JSON, Route},
    todos, upload,
};
use crate::{
    agent::Reply,
    registry::{
        Effect::{Read, Write},
        Operation,
        Part::{Core, Personal, Wiki},
        Trait::{Creates, GuardsAccess, ReadsNothing},
    },
    tasks::Export,
};

/// The `tool` under which the log has changes to a caller's account.
const ACCOUNT: &str = "account";

#[rustfmt::skip]
pub static ROUTES: LazyLock<Vec<Route>> = LazyLock::new(|| vec![
    // A turn has its caller's rights, so each call that it makes is checked and logged by itself.
    Route::raw::<Reply, _, _>("chat", "POST /chat", &[JSON, EVENT_STREAM], chat::chat).that(ReadsNothing).taking_a_key(),
    Route::new("list_conversations", Read, Core, "GET /conversations", chat::list).that(ReadsNothing),
    Route::new("get_conversation", Read, Core, "GET /conversations/{conversation_id}", chat::show).that(ReadsNothing),
    Route::new("delete_conversation", Read, Core, "DELETE /conversations/{conversation_id}", chat::forget).that(ReadsNothing),
    Route::new("stop_conversation", Read, Core, "POST /conversations/{conversation_id}/stop", chat::stop).that(ReadsNothing),

    Route::new("get_status", Read, Core, "GET /status", monitoring::status),
    Route::raw::<live::Live, _, _>("get_live", "GET /live", &[JSON, EVENT_STREAM], live::live),
    Route::new("get_change", Read, Core, "GET /changes/{change_id}", explain::change).following("list_changes"),
    Route::new("list_page_versions", Read, Wiki, "GET /pages/{page_id}/versions", explain::versions)
        .following("docmost_list_changes"),
    Route::new("explain_repeat", Read, Core, "GET /repeat", explain::repeat).that(ReadsNothing),

    Route::raw::<Export, _, _>("export_tasks", "GET /tasks.json", &[JSON], exports::as_json).following("list_tasks"),
    Route::raw::<String, _, _>("export_tasks_ics", "GET /tasks.ics", &[CALENDAR], exports::as_ics)
        .following("list_tasks").reading(Input::LooseQuery),
    Route::new("import_tasks", Write, Core, "POST /tasks/import", upload::import).following("create_task").reading(Input::File),
    Route::raw::<String, _, _>("get_event_file", "GET /events/{uid}/event.ics", &[CALENDAR], calendars::event_file)
        .following("get_event_by_uid"),
    Route::new("make_guest_links", Write, Core, "POST /events/{uid}/links", calendars::guest_links)
        .following("update_event").logged_as(ACCOUNT, "Made links for a meeting's guests"),
    Route::new("get_directory", Read, Core, "GET /directory", account::directory).following("list_people").that(ReadsNothing),
    Route::new("upload_attachment", Write, Wiki, "POST /pages/{page_id}/attachments", upload::upload)
        .following("docmost_update_page").that(Creates).reading(Input::File).logged_as("upload", "Uploaded a file"),
    Route::new("tick_todo", Write, Wiki, "PATCH /todos/{todo_id}", todos::tick).following("docmost_update_page"),

    Route::new("get_me", Read, Core, "GET /me", account::me),
    Route::new("end_first_visit", Read, Personal, "DELETE /me/first-visit", account::end_first_visit),
    Route::new("link_docmost", Write, Personal, "PUT /me/docmost", account::link)
        .logged_as(ACCOUNT, "Linked a DocMost account"),
    Route::new("unlink_docmost", Write, Personal, "DELETE /me/docmost", account::unlink)
        .logged_as(ACCOUNT, "Unlinked a DocMost account"),
    Route::new("list_my_connections", Read, Personal, "GET /me/connections", account::connections),
    Route::new("revoke_my_connection", Write, Personal, "DELETE /me/connections/{id}", account::disconnect)
        .that(GuardsAccess).logged_as(ACCOUNT, "Revoked a connection"),

    Route::new("list_my_calendars", Read, Personal, "GET /me/calendars", calendars::list),
    Route::new("add_my_calendar", Write, Personal, "POST /me/calendars", calendars::add)
        .that(Creates).logged_as(ACCOUNT, "Added a calendar"),
    Route::new("change_my_calendar", Write, Personal, "PATCH /me/calendars/{name}", calendars::change)
        .logged_as(ACCOUNT, "Changed a calendar's address or password"),
    Route::new("remove_my_calendar", Write, Personal, "DELETE /me/calendars/{name}", calendars::remove)
        .logged_as(ACCOUNT, "Removed a calendar"),
    Route::new("set_default_calendar", Write, Core, "PUT /me/default-calendar", calendars::set_default)
        .following("create_event").logged_as(ACCOUNT, "Chose a default calendar"),
    Route::new("get_subscriptions", Read, Core, "GET /me/subscriptions", calendars::addresses).that(GuardsAccess),
    Route::new("replace_subscription", Write, Core, "POST /me/subscriptions/{name}/replace", calendars::replace)
        .that(GuardsAccess).logged_as(ACCOUNT, "Replaced a subscription address"),

    Route::new("get_inbox_item", Read, Core, "GET /me/inbox/{id}", inbox::show).following("list_inbox"),
    Route::new("mark_inbox_read", Read, Core, "POST /me/inbox/read", inbox::mark_read).following("list_inbox"),
    Route::new("run_routine", Write, Core, "POST /me/routines/{name}/run", inbox::run_routine)
        .following("set_routine").logged_as(ACCOUNT, "Ran a routine"),
    Route::new("list_my_channels", Read, Core, "GET /me/channels", channels::list).following("list_inbox"),
    Route::new("add_my_channel", Write, Core, "POST /me/channels", channels::add)
        .following("list_inbox").that(Creates).logged_as(ACCOUNT, "Added a channel"),
    Route::new("change_my_channel", Write, Core, "PATCH /me/channels/{name}", channels::change)
        .logged_as(ACCOUNT, "Changed a channel"),
    Route::new("remove_my_channel", Write, Core, "DELETE /me/channels/{name}", channels::remove)
        .that(GuardsAccess).logged_as(ACCOUNT, "Removed a channel"),
    Route::new("test_my_channel", Write, Core, "POST /me/channels/{name}/test", channels::test)
        .logged_as(ACCOUNT, "Tested a channel"),
]);

pub fn operations() -> impl Iterator<Item = &'static Operation> {
    ROUTES.iter().map(|route| &route.operation)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tools::CATALOG;

    #[test]
    fn every_route_is_described_and_follows_only_a_tool_that_exists() {
        let is_a_tool = |name: &str| CATALOG.iter().any(|tool| tool.name == name);
        for Route { operation, .. } in ROUTES.iter() {
            assert!(!operation.description.is_empty() && !is_a_tool(&operation.name), "{}", operation.name);
            assert!(operation.follows.is_none_or(is_a_tool), "{}", operation.name);
        }
    }
}
