//! One request's run: ask the model, run its calls, and repeat until it answers, pauses or reaches a cap.

mod asking;
mod calls;
mod caution;
mod proposal;
mod results;
mod versions;

use std::sync::Arc;

use serde_json::Value;
use tokio::{sync::mpsc::UnboundedSender, time::Instant};
use tokio_util::sync::CancellationToken;

use super::{
    answer::Rules,
    log::{Log, LogEntry},
    messages::{Account, ChatRequest, Event, Outcome, Proposal, Remark, Reply, ToolStep},
    output::OutputSchema,
    reading::Sources,
    setup::Agent,
};
use crate::{
    access::Scope,
    db::Lease,
    error::{Error, Result},
    llm::Usage,
    people::Viewer,
    registry::Caller,
    services::Services,
    time,
};

/// How often the model may try again at an answer that fits `output_schema`.
const MOST_CORRECTIONS: usize = 2;

const UNATTENDED: &str = "[This is a routine that the user set up earlier, and its time has come. Do it now. Nobody is \
                          there to answer a question, and your answer is sent to the user as a message.]";

pub fn is_whole_answer(stop_reason: &str) -> bool {
    matches!(stop_reason, "end_turn" | "stop_sequence" | "tool_use")
}

pub struct Turn {
    agent: Arc<Agent>,
    caller: Caller,
    /// The caller, once the turn is open.
    viewer: Viewer,
    /// With the terms that it takes over from the conversation.
    request: ChatRequest,
    schema: Option<OutputSchema>,
    output: Option<Value>,
    log: Log,
    lease: Lease,
    /// The calls that this request approves.
    approved: Vec<Proposal>,
    events: Option<UnboundedSender<Event>>,
    /// Stops the turn at the next safe point. A write that has begun runs to its end.
    pub cancel: CancellationToken,
    deadline: Instant,
    steps: Vec<ToolStep>,
    usage: Usage,
    warnings: Vec<String>,
}

impl Turn {
    pub fn new(
        agent: Arc<Agent>,
        caller: &Caller,
        request: ChatRequest,
        schema: Option<OutputSchema>,
        log: Log,
        lease: Lease,
        events: Option<UnboundedSender<Event>>,
    ) -> Self {
        let mut caller = caller.lasting("chat");
        if request.read_only || request.approve.is_some() && log.is_read_only() {
            caller.scope = Scope::Read;
        }
        let deadline = Instant::now() + agent.registry.services.config.chat.timeout.0;
        Self {
            viewer: Viewer::service(&agent.registry.services.zone),
            agent,
            caller,
            request,
            schema,
            output: None,
            log,
            lease,
            events,
            cancel: CancellationToken::new(),
            deadline,
            steps: vec![],
            usage: Usage::default(),
            approved: vec![],
            warnings: vec![],
        }
    }

    pub fn conversation_id(&self) -> &str {
        &self.log.id
    }

    pub fn keeps_running(&self) -> bool {
        self.request.keep_running
    }

    /// Runs as [`Self::run`] does, and is cancelled when its owner asks for a stop.
    pub async fn run_until_stopped(self) -> Result<Reply> {
        let (agent, cancel) = (self.agent.clone(), self.cancel.clone());
        let (owner, id) = (self.caller.name.clone(), self.log.id.clone());
        let watch = tokio::spawn(async move {
            agent.stop_wished(&owner, &id).await;
            cancel.cancel();
        });
        let reply = self.run().await;
        watch.abort();
        reply
    }

    fn services(&self) -> &Services {
        &self.agent.registry.services
    }

    fn emit(&self, event: Event) {
        // A listener that has gone has cancelled the turn already, or has asked for it to go on.
        if let Some(events) = &self.events {
            let _ = events.send(event);
        }
    }

    async fn save(&mut self) -> Result<()> {
        self.log.save(&self.agent.registry.services.db, &self.lease).await
    }

    fn rules(&self) -> Rules<'_> {
        Rules::new(&self.log.entries, &self.services().config.docmost, self.agent.registry.catalog(), self.is_careful())
    }

    /// The day, and then all that the model is told of who asks and when.
    fn stamp(&self) -> (String, String) {
        let now = time::now(&self.viewer.zone);
        let day = now.strftime("[Today is %A, %-d %B %Y (%F)").to_string();
        let whole = format!("{day}, and the time is {}. {}]", now.strftime("%H:%M"), self.viewer.introduction());
        (day, whole)
    }

    /// Tells the model again where a decision has come later, or midnight has passed.
    fn renew_stamp(&mut self, is_first_step: bool) {
        let (day, whole) = self.stamp();
        let is_resumed = is_first_step && self.request.approve.is_some();
        let holds = self.log.today().is_some_and(|told| told.starts_with(if is_resumed { &whole } else { &day }));
        if !holds && self.log.unanswered().is_empty() {
            self.log.entries.push(LogEntry::Today(whole));
        }
    }

    /// Closes what the last request left open, and stores this one's question or decision.
    pub(super) async fn open(&mut self) -> Result<()> {
        self.viewer = self.agent.registry.views(&self.caller).await?.viewer;
        let awaited = self.log.awaited().map(|approval| approval.calls.clone());
        let is_approved = self.request.approve == Some(true);
        self.log.entries.extend(awaited.is_some().then_some(LogEntry::Decided(is_approved)));
        for (call, was_started) in self.log.unanswered() {
            let why = match (was_started, &awaited) {
                (true, _) => "this call was interrupted and may have taken effect; check before you repeat it",
                (false, Some(_)) if is_approved => continue,
                (false, Some(_)) => "the user declined this step, so this call was not run",
                (false, None) => "this call was not run, because the turn ended first",
            };
            self.refuse(&call, why);
        }
        self.approved = awaited.filter(|_| is_approved).unwrap_or_default();
        if let Some(text) = self.request.message.take().filter(|_| self.request.approve.is_none()) {
            let read_only = self.caller.scope == Scope::Read;
            let (today, terms) = (Some(self.stamp().1), self.request.terms.clone());
            self.log.entries.push(LogEntry::User { text, read_only, today, terms });
            self.log.entries.extend(self.request.routine.is_some().then(|| LogEntry::Note(UNATTENDED.to_owned())));
            self.log.entries.extend(self.schema.as_ref().map(|schema| LogEntry::Note(schema.instruction())));
        }
        self.save().await
    }

    /// Whatever happens, the conversation is left stored and able to go on.
    pub async fn run(mut self) -> Result<Reply> {
        let ended = self.converse().await.map(|(text, stop_reason)| self.conclude(&text, stop_reason));
        self.log.entries.extend(ended.as_ref().err().map(|error| LogEntry::Failed(error.message.clone())));
        let account = self.account();
        let saved = self.log.save_and_release(&self.agent.registry.services.db, self.lease).await;
        let outcome = match ended.and_then(|outcome| saved.map(|()| outcome)) {
            Ok(outcome) => outcome,
            Err(error) => {
                return Err(Error { may_have_happened: !self.steps.is_empty(), changes: account.changes, ..error });
            }
        };
        let approval = self.log.awaited().cloned();
        if let Some((approval, events)) = approval.clone().zip(self.events.as_ref()) {
            let _ = events.send(Event::Approval(approval));
        }
        let Self { steps, usage, mut warnings, log, output, .. } = self;
        warnings.extend(log.warnings());
        Ok(Reply { outcome, output, account, steps, conversation_id: log.id, usage, approval, warnings })
    }

    fn account(&self) -> Account {
        let (earlier, turn) = self.log.entries.split_at(self.log.turn_start());
        let mut sources = Sources::new(&self.agent.registry);
        earlier.iter().for_each(|entry| sources.add(entry));
        Account::of(turn, &mut sources)
    }

    fn conclude(&mut self, text: &str, stop_reason: String) -> Outcome {
        let rules = self.rules();
        let (answer, citations) = (rules.markdown(text), rules.citations(text));
        let notice = match stop_reason.as_str() {
            stop if is_whole_answer(stop) => answer.is_empty().then_some("The model gave no answer."),
            "approval_required" => answer.is_empty().then_some("This needs your approval first."),
            "max_steps" => Some("Stopped: this turn reached its limit of steps."),
            "max_turn_tokens" => Some("Stopped: this turn reached its limit of tokens."),
            "timeout" => Some("Stopped: this turn reached its time limit."),
            "max_tokens" => Some("Stopped: the reply reached its length limit."),
            "model_context_window_exceeded" => {
                Some("Stopped: the model's context is full; start a new conversation, or lower `chat.context_tokens`.")
            }
            "invalid_output" => Some("Stopped: the model gave no answer that fits `output_schema`."),
            "refusal" => Some("Stopped: the model declined to go on."),
            "cancelled" => Some("Stopped: cancelled."),
            _ => Some("Stopped: the model ended early; `stop_reason` says why."),
        };
        let notice = notice.map(|notice| format!("{}{notice}", if answer.is_empty() { "" } else { "\n\n" }));
        if let Some(text) = notice.clone() {
            self.emit(Event::Text { text });
        }
        let outcome = Outcome {
            answer: answer + &notice.unwrap_or_default(),
            inferred: citations.is_empty(),
            citations,
            stop_reason,
        };
        if self.log.awaited().is_none() {
            self.log.entries.push(LogEntry::Answered(outcome.clone()));
        }
        outcome
    }

    /// Gives the last text, and why the turn ended.
    async fn converse(&mut self) -> Result<(String, String)> {
        let agent = self.agent.clone();
        let (limits, tools) = (agent.settings(), self.describe_tools().await?);
        let (mut text, mut approved) = (String::new(), std::mem::take(&mut self.approved));
        let (mut step, mut corrections) = (0, 0);
        let budget = if self.request.routine.is_some() { limits.max_routine_tokens } else { limits.max_turn_tokens };
        loop {
            if let Some(approval) = self.run_calls(&std::mem::take(&mut approved)).await? {
                self.log.entries.push(LogEntry::Paused(approval));
                return Ok((text, "approval_required".to_owned()));
            }
            self.renew_stamp(step == 0);
            let spent: u64 = self.usage.parts().into_iter().map(|(_, count)| *count).sum();
            let caps = [(step >= limits.max_steps, "max_steps"), (spent >= budget, "max_turn_tokens")];
            if let Some((_, cap)) = caps.into_iter().find(|(is_reached, _)| *is_reached) {
                return Ok((text, cap.to_owned()));
            }
            self.log.fit(limits.context_tokens);
            // The model may take long, and what has been done so far must survive a crash.
            self.save().await?;
            let mut partial = String::new();
            let reply = match self.unless_stopped(self.ask(tools.as_deref(), &mut partial, !text.is_empty())).await {
                Ok(reply) => reply?,
                Err(stop) => return Ok((partial, stop.to_owned())),
            };
            step += 1;
            match self.take(reply) {
                (_, Some(_)) if partial.trim().is_empty() => {}
                (_, Some(before)) => {
                    let remark = Remark { text: self.rules().markdown(&partial), before };
                    self.log.entries.push(LogEntry::Remarked(remark));
                    text = partial;
                }
                (stop, None) if stop == "pause_turn" => text = partial,
                (stop, None) if !is_whole_answer(&stop) || self.schema.is_none() => return Ok((partial, stop)),
                (_, None) => {
                    let Err(fault) = self.take_output(&partial) else { return Ok((partial, "end_turn".to_owned())) };
                    if corrections == MOST_CORRECTIONS {
                        self.warnings.push(format!("the last answer does not fit `output_schema`: {fault}"));
                        return Ok((partial, "invalid_output".to_owned()));
                    }
                    let correction =
                        format!("[That does not satisfy the schema: {fault}. Answer with the JSON alone.]");
                    self.log.entries.push(LogEntry::Note(correction));
                    (text, corrections) = (partial, corrections + 1);
                }
            }
        }
    }

    /// Keeps the value in a final answer, or says what is wrong with it.
    fn take_output(&mut self, answer: &str) -> Result<(), String> {
        let Some(schema) = &self.schema else { return Ok(()) };
        let rules = self.rules();
        let (output, has_changed) = schema.read(answer, |text| rules.plain(text))?;
        let warning = "an unverified link or a control character was taken out of `output`";
        self.warnings.extend(has_changed.then(|| warning.to_owned()));
        self.output = Some(output);
        Ok(())
    }

    async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T, &'static str> {
        tokio::select! {
            biased;
            () = self.cancel.cancelled() => Err("cancelled"),
            () = tokio::time::sleep_until(self.deadline) => Err("timeout"),
            done = work => Ok(done),
        }
    }
}
