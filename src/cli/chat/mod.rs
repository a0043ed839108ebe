//! `chat`: a REPL, one answer, or a short demonstration.

mod screen;

use std::{
    io::{IsTerminal, Read},
    sync::Arc,
};

use clap::Args;
use rustyline::{DefaultEditor, error::ReadlineError};
use screen::Screen;
use serde_json::{Map, Value};
use tokio::sync::mpsc;

use super::{Acting, Session, note, print, print_json};
use crate::{
    agent::{Agent, ChatRequest, Event, Reply, Terms},
    config::{self, ApprovalPolicy, Config},
    error::{Error, Kind, Result},
    llm::Model,
    registry::Caller,
    text,
    upkeep::Role,
};

const DEMO: [&str; 4] = [
    "What is on my schedule today?",
    "Search the calendar for the budget review. When is it?",
    "Create a task to prepare for the budget review, linked to that event and due today.",
    "List my open tasks.",
];

#[derive(Args)]
pub struct Arguments {
    /// Answer this and exit. Without it, or where it ends in `-`, a pipe is read
    message: Vec<String>,
    /// Use sample data. With no message, run a short sequence of requests
    #[arg(long)]
    demo: bool,
    /// Continue this conversation
    #[arg(long, value_name = "ID")]
    conversation: Option<String>,
    /// Decide on the calls that the conversation is waiting to make
    #[arg(long, requires = "conversation", value_name = "true|false")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    approve: Option<bool>,
    /// Run destructive calls without asking
    #[arg(long, conflicts_with = "read_only")]
    allow_destructive: bool,
    /// Offer the model only tools that read
    #[arg(long)]
    read_only: bool,
    /// Which writes wait for approval [default: careful at a terminal or with --person, else chat.approval]
    #[arg(long, value_name = "POLICY")]
    approval: Option<ApprovalPolicy>,
    /// Offer the model only these tools
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    tools: Option<Vec<String>>,
    /// A JSON Schema that the answer must satisfy. The value alone is printed
    #[arg(long, value_name = "JSON", value_parser = json_object)]
    output_schema: Option<Map<String, Value>>,
    #[command(flatten)]
    acting: Acting,
}

fn json_object(text: &str) -> serde_json::Result<Map<String, Value>> {
    serde_json::from_str(text)
}

struct Chat {
    agent: Arc<Agent>,
    caller: Caller,
    arguments: Arguments,
    json: bool,
    /// Present when a person can be asked.
    editor: Option<DefaultEditor>,
}

pub async fn run(config: Config, mut arguments: Arguments, json: bool) -> Result<()> {
    Model::new(&config.llm)?;
    // A script's standard input may stay open for ever, so beside a message it is read only when asked for.
    let wants_pipe = arguments.message.pop_if(|last| last == "-").is_some();
    let (is_person, mut message) = (std::io::stdin().is_terminal(), arguments.message.join(" "));
    let wants_demo = arguments.demo && message.is_empty() && !wants_pipe;
    if wants_pipe || message.is_empty() && !is_person && !wants_demo && arguments.approve.is_none() {
        let mut piped = vec![];
        std::io::stdin()
            .take(config.limits.request_bytes as u64 + 1)
            .read_to_end(&mut piped)
            .map_err(Error::internal)?;
        if piped.len() > config.limits.request_bytes {
            return Err(Kind::TooLarge.error("the message is larger than `limits.request_bytes`"));
        }
        message = format!("{message}\n\n{}", encoding_rs::UTF_8.decode(&piped).0);
    }
    let session = Session::open(config, arguments.demo).await?;
    let approve = arguments.approve.take();
    let editor = (is_person && !json).then(DefaultEditor::new).transpose().map_err(Error::internal)?;
    let services = &session.registry.services;
    let caller = arguments.acting.caller(services, "cli").await?;
    arguments.acting.mention_service(services).await?;
    // A script that was written for the usual pauses gets no others.
    if (editor.is_some() && !arguments.allow_destructive || caller.is_person()) && arguments.approval.is_none() {
        arguments.approval = Some(services.config.chat.approval.max(ApprovalPolicy::Careful));
    }
    let mut chat = Chat { agent: Agent::new(session.registry.clone()), caller, arguments, json, editor };
    let talk = async {
        if wants_demo {
            chat.demonstrate().await
        } else if message.is_empty() && approve.is_none() && chat.editor.is_some() {
            chat.repl().await
        } else {
            let request = ChatRequest { message: text::non_empty(&message), approve, ..ChatRequest::default() };
            chat.ask(request).await.map_err(|error| chat.with_way_on(error))
        }
    };
    session.with_upkeep(Role::Guest, talk).await
}

impl Chat {
    async fn demonstrate(&mut self) -> Result<()> {
        for message in DEMO {
            if !self.json {
                print(&format!("\n> {message}\n"))?;
            }
            self.ask(ChatRequest { message: Some(message.to_owned()), ..ChatRequest::default() }).await?;
        }
        Ok(())
    }

    async fn repl(&mut self) -> Result<()> {
        let history = config::data_dir().join("chat-history");
        // History is a convenience: a first run has none, and a read-only home keeps none.
        let _ = self.editor.as_mut().map(|editor| editor.load_history(&history));
        note("Ask about your calendar, tasks or wiki. /new starts afresh, Ctrl-C stops a turn, Ctrl-D quits.");
        loop {
            let line = match self.read_line("> ").await? {
                Ok(line) => line,
                Err(ReadlineError::Interrupted) => continue,
                Err(_) => return Ok(()),
            };
            if let Some(editor) = &mut self.editor {
                let _ = (
                    editor.add_history_entry(&line),
                    std::fs::create_dir_all(config::data_dir()),
                    editor.save_history(&history),
                );
            }
            match line.trim() {
                "" => {}
                "/quit" | "/exit" => return Ok(()),
                "/new" => self.arguments.conversation = None,
                _ => self
                    .ask(ChatRequest { message: Some(line), ..ChatRequest::default() })
                    .await
                    .unwrap_or_else(|error| note(&format!("error: {error}"))),
            }
        }
    }

    /// Reads on another thread, so that feeds keep refreshing while the person types.
    async fn read_line(&mut self, prompt: &'static str) -> Result<rustyline::Result<String>> {
        let Some(mut editor) = self.editor.take() else { return Ok(Err(ReadlineError::Eof)) };
        let (line, editor) = tokio::task::spawn_blocking(move || (editor.readline(prompt), editor)).await?;
        self.editor = Some(editor);
        Ok(line)
    }

    /// Asking afresh after a failure could repeat a write, so the error says how to go on instead.
    fn with_way_on(&self, error: Error) -> Error {
        match self.arguments.conversation.as_ref().filter(|_| error.may_have_happened) {
            Some(id) => {
                Error { message: format!("{error}. Tools had run by then; go on with --conversation {id}"), ..error }
            }
            None => error,
        }
    }

    /// One request, and the approvals that follow from it.
    async fn ask(&mut self, mut request: ChatRequest) -> Result<()> {
        loop {
            let reply = self.turn(request).await.inspect_err(|error| screen::changes(&error.changes))?;
            if self.json {
                return print_json(&reply);
            }
            reply.warnings.iter().for_each(|warning| note(&format!("warning: {warning}")));
            let Some(approval) = reply.approval.clone() else { return self.conclude(&reply) };
            if self.editor.is_none() {
                screen::changes(&reply.account.changes);
                let person = self.arguments.acting.person.as_ref().map(|email| format!(" --person {email}"));
                let id = &reply.conversation_id;
                let command = format!("almanac chat{} --conversation {id} --approve", person.unwrap_or_default());
                return Err(Kind::Conflict.error(format!("this needs approval; to give it, run `{command}`")));
            }
            let answer = self.read_line("Allow? [y/N] ").await?.unwrap_or_default();
            request = ChatRequest {
                approve: Some(matches!(answer.trim(), "y" | "Y" | "yes")),
                approval_id: Some(approval.id),
                ..ChatRequest::default()
            };
        }
    }

    fn conclude(&self, reply: &Reply) -> Result<()> {
        screen::changes(&reply.account.changes);
        match &reply.output {
            Some(output) => print_json(output),
            None if self.arguments.output_schema.is_some() => {
                Err(Kind::Upstream
                    .error(format!("there is no output: the turn ended with {}", reply.outcome.stop_reason)))
            }
            None => screen::sources(reply),
        }
    }

    async fn turn(&mut self, request: ChatRequest) -> Result<Reply> {
        let Arguments { conversation, allow_destructive, read_only, approval, tools, output_schema, .. } =
            &mut self.arguments;
        let shows_text = output_schema.is_none();
        let request = ChatRequest {
            conversation_id: conversation.clone(),
            allow_destructive: *allow_destructive,
            read_only: *read_only,
            terms: Terms { approval: *approval, tools: tools.clone(), output_schema: output_schema.clone() },
            ..request
        };
        let (sender, mut events) = mpsc::unbounded_channel();
        let turn = self.agent.begin(&self.caller, request, Some(sender)).await?;
        *conversation = Some(turn.conversation_id().to_owned());
        let (cancel, mut screen) = (turn.cancel.clone(), Screen::new());
        let watch = async {
            loop {
                tokio::select! {
                    event = events.recv() => match event {
                        Some(Event::Text { .. }) if !shows_text => {}
                        Some(event) if !self.json => screen.show(event)?,
                        Some(_) => {}
                        None => return screen.end_text(),
                    },
                    _ = tokio::signal::ctrl_c() => cancel.cancel(),
                }
            }
        };
        let (reply, shown) = tokio::join!(turn.run(), watch);
        shown.and(reply)
    }
}
