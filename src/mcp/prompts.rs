//! Prompts that a host can offer its user.

use rmcp::model::{GetPromptResult, JsonObject, Prompt, PromptArgument, PromptMessage, Role};

use crate::{
    error::{Error, Result},
    registry::{Caller, Registry},
    text,
};

struct Template {
    name: &'static str,
    about: &'static str,
    /// The tool without which it makes no sense.
    tool: &'static str,
    /// Its name, what it is, and its default if it has one.
    argument: (&'static str, &'static str, Option<&'static str>),
    /// `{}` stands for the argument.
    text: &'static str,
}

static TEMPLATES: [Template; 3] = [
    Template {
        name: "daily_briefing",
        about: "A short briefing on one day",
        tool: "get_briefing",
        argument: ("day", "A date or a phrase such as tomorrow", Some("today")),
        text: "Call get_briefing for the day {}. Brief me in a few lines: the events in order, any clashes, what is \
               due or overdue, the tasks for its meetings, and wiki pages worth reading first. Tell me of any \
               warnings.",
    },
    Template {
        name: "meeting_prep",
        about: "What to know and do before a meeting",
        tool: "get_event_by_uid",
        argument: ("event", "The meeting's title or uid", None),
        text: "Prepare me for the meeting {}. Find it with search_events and read it with get_event_by_uid, passing its start. If there \
               is a wiki, search it for the topic and read the best pages. Give me the time, the people, the \
               background with links to the pages that you read, and the open tasks linked to it. Suggest tasks, but \
               ask before you create any.",
    },
    Template {
        name: "wiki_question",
        about: "An answer from the wiki, with its source",
        tool: "docmost_search",
        argument: ("question", "What you want to know", None),
        text: "Answer this from the team wiki: {}. Search with docmost_search, read the best page with \
               docmost_get_page, and cite its title and URL. If the wiki has nothing, look in the calendar and tasks \
               and say that the answer is inferred.",
    },
];

pub async fn offered(registry: &Registry, caller: &Caller) -> Vec<Prompt> {
    let tools = registry.offered(caller).await;
    let describe = |template: &Template| {
        let (name, about, default) = template.argument;
        Prompt::new(
            template.name,
            Some(template.about),
            Some(vec![PromptArgument::new(name).with_description(about).with_required(default.is_none())]),
        )
    };
    TEMPLATES.iter().filter(|template| tools.iter().any(|tool| tool.name == template.tool)).map(describe).collect()
}

pub async fn get(registry: &Registry, caller: &Caller, name: &str, arguments: JsonObject) -> Result<GetPromptResult> {
    let unknown = || {
        Error::field(
            "name",
            format!("there is no such prompt; {}", text::suggest(name, TEMPLATES.iter().map(|template| template.name))),
        )
    };
    let template = TEMPLATES.iter().find(|template| template.name == name).ok_or_else(unknown)?;
    registry.find(caller, template.tool).await?;
    let (argument, about, default) = template.argument;
    let value =
        arguments.get(argument).and_then(|value| value.as_str()).filter(|value| !value.trim().is_empty()).or(default);
    let value = value.ok_or_else(|| Error::field(argument, format!("is required. {about}")))?;
    let text = template.text.replacen("{}", &serde_json::Value::from(value).to_string(), 1);
    Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)]).with_description(template.about))
}
