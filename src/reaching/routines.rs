//! Runs routines, when they are due or when their owner asks.
//!
//! A briefing is stored together with the word that its turn is served, so a crash repeats the work and not the item. A
//! prompt costs money and may write, so its turn is marked first, and one that is cut short is reported and not repeated.

use std::{sync::Arc, time::Duration};

use jiff::civil::Date;

use super::{Briefer, briefing};
use crate::{
    access::Scope,
    agent::{self, Agent, ChatRequest, Source, SourceKind, Terms},
    config::ApprovalPolicy,
    db::{Db, Lease},
    docmost::page_key,
    error::{ChangeMade, Kind, Result},
    inbox::{self, Matter, NewItem, Read},
    jobs::{Job, LASTING_FAILURES, Next},
    registry::{Caller, Registry, Trait},
    routines::{self, Outcome, Routine, Run, Stored},
    text,
    time::{self, When},
    views::Views,
};

/// A prompt that could not be run within this time is skipped.
const STALE_PROMPT_SECONDS: i64 = 6 * 3600;

/// The most of an answer that an item holds. Its conversation has all of it.
const LONGEST_ANSWER: usize = 8000;

const PLACE: &str = "inbox/settings";

pub struct Runner {
    registry: Registry,
    agent: Arc<Agent>,
    pub briefer: Briefer,
}

/// What a run came to.
struct Report {
    run: Run,
    matter: Option<Matter>,
}

fn problem(routine: &Routine, what: &str) -> Matter {
    Matter::problem(format!("The routine “{}” {what}", routine.name), PLACE)
}

impl Report {
    fn of(outcome: Outcome, matter: Option<Matter>) -> Self {
        Self { run: Run::now(outcome, None), matter }
    }

    fn skipped(why: String, matter: Option<Matter>) -> Self {
        Self { run: Run::now(Outcome::Skipped, Some(why)), matter }
    }

    fn failed(routine: &Routine, cause: String) -> Self {
        Self {
            matter: Some(problem(routine, &format!("failed: {cause}"))),
            run: Run::now(Outcome::Failed, Some(cause)),
        }
    }
}

impl Runner {
    pub fn new(registry: Registry, agent: Arc<Agent>) -> Self {
        Self { briefer: Briefer::new(registry.clone()), registry, agent }
    }

    fn db(&self) -> &Db {
        &self.registry.services.db
    }

    /// The work of a routine's job.
    pub async fn run_if_due(&self, job: &Job) -> Result<Next> {
        let Some(stored) = routines::get(self.db(), job.id()).await? else { return Ok(Next::Done) };
        let views = Views::open(&self.registry.services, &stored.owner).await?;
        let routine = if stored.has_just_ended {
            let cause = stored.routine.pause.as_deref().unwrap_or_default();
            let ended = problem(&stored.routine, &format!("has ended, as {cause}. Resume it to take it over."));
            self.store(&stored, None, Report::skipped(cause.to_owned(), Some(ended))).await?
        } else if stored.routine.prompt.is_some() {
            // Its owner may be running it just now.
            let Some(lease) = self.claim(&stored).await? else { return Ok(Next::After(Duration::from_secs(5))) };
            let served = self.serve_prompt(stored.id, &views).await;
            lease.release().await;
            served?
        } else {
            self.serve_briefing(stored, &views).await?
        };
        Ok(routine.and_then(|routine| routine.turns(&views.zone).next()).map_or(Next::Done, |(_, at)| Next::At(at)))
    }

    /// Runs one of the caller's routines at once, beside its schedule.
    pub async fn run_now(&self, views: &Views, name: &str) -> Result<Routine> {
        let own = routines::list(self.db(), views.recipient()).await?;
        let stored = own.into_iter().find(|stored| stored.is_named(name)).ok_or_else(|| routines::unknown(name))?;
        if stored.has_ended() {
            return Err(
                Kind::Conflict.error("this routine has ended with the connection that made it; resume it first")
            );
        }
        let lease = self.claim(&stored).await?.ok_or_else(|| Kind::Conflict.error("this routine is running now"))?;
        let report = match stored.routine.prompt {
            Some(_) => self.ask(&stored.routine).await,
            None => self.brief(views, time::now_seconds()).await?,
        };
        let routine = self.store(&stored, None, report).await;
        lease.release().await;
        routine?.ok_or_else(|| routines::unknown(name))
    }

    async fn claim(&self, stored: &Stored) -> Result<Option<Lease>> {
        Lease::take(self.db(), &format!("routine:{}", stored.id), Duration::ZERO).await
    }

    /// Of the turns that were missed, only the last can still be worth running.
    fn due_turn(routine: &Routine, views: &Views) -> Option<(Date, i64)> {
        routine.turns(&views.zone).take_while(|(_, at)| *at <= time::now_seconds()).last()
    }

    fn missed(at: i64, views: &Views) -> String {
        format!("Almanac was not running on {}", When::At(at).label(&views.zone))
    }

    async fn serve_briefing(&self, stored: Stored, views: &Views) -> Result<Option<Routine>> {
        let Some((day, at)) = Self::due_turn(&stored.routine, views) else { return Ok(Some(stored.routine)) };
        let report = if time::now_seconds() - at > briefing::STALE_SECONDS || day != time::now(&views.zone).date() {
            Report::skipped(Self::missed(at, views), None)
        } else if self.briefer.is_away(views).await? {
            Report::skipped("you were away".to_owned(), None)
        } else {
            match self.brief(views, at).await {
                // The tool is turned off, which no further try would change.
                Err(error) if error.kind == Kind::Forbidden => Report::failed(&stored.routine, error.message),
                report => report?,
            }
        };
        self.store(&stored, Some(day), report).await
    }

    async fn brief(&self, views: &Views, at: i64) -> Result<Report> {
        let briefing::Briefing { title, sections } = self.briefer.write(views).await?;
        Ok(Report::of(Outcome::Done, Some(Matter::Briefing { title, sections, at })))
    }

    /// The caller holds the routine's lease.
    async fn serve_prompt(&self, id: i64, views: &Views) -> Result<Option<Routine>> {
        let Some(stored) = routines::get(self.db(), id).await? else { return Ok(None) };
        let routine = &stored.routine;
        if routine.last_run.as_ref().is_some_and(|run| run.outcome == Outcome::Running) {
            let cause = "Almanac stopped in the middle of it, and it is not run twice; Chat shows how far it got";
            return self.store(&stored, None, Report::failed(routine, cause.to_owned())).await;
        }
        let Some((day, at)) = Self::due_turn(routine, views) else { return Ok(Some(stored.routine)) };
        if time::now_seconds() - at > STALE_PROMPT_SECONDS {
            let why = Self::missed(at, views);
            let told = problem(routine, &format!("was skipped, as {why}"));
            return self.store(&stored, Some(day), Report::skipped(why, Some(told))).await;
        }
        if self.store(&stored, Some(day), Report::of(Outcome::Running, None)).await?.is_none() {
            return Ok(None);
        }
        let report = self.ask(routine).await;
        self.store(&stored, None, report).await
    }

    async fn ask(&self, routine: &Routine) -> Report {
        let caller =
            Caller::new(routine.maker.clone(), "routine", if routine.may_write { Scope::Write } else { Scope::Read });
        let offered = self.registry.offered(&caller).await;
        let tools = offered.iter().filter(|tool| !tool.has(Trait::Schedules)).map(|tool| tool.name.clone()).collect();
        let approval = self.agent.settings().approval.max(ApprovalPolicy::Careful);
        let request = ChatRequest {
            message: routine.prompt.clone(),
            terms: Terms { approval: Some(approval), tools: Some(tools), output_schema: None },
            routine: Some(routine.name.clone()),
            ..ChatRequest::default()
        };
        let turn = match self.agent.begin(&caller, request, None).await {
            Ok(turn) => turn,
            Err(error) => return Report::failed(routine, error.message),
        };
        let conversation_id = turn.conversation_id().to_owned();
        let mut report = match turn.run_until_stopped().await {
            Err(error) => Report::failed(routine, format!("{error}{}", changes_made(&error.changes))),
            // The pause has put its own item into the inbox.
            Ok(reply) if reply.approval.is_some() => Report::of(Outcome::Paused, None),
            Ok(reply) if agent::is_whole_answer(&reply.outcome.stop_reason) => {
                let read = what_was_read(&reply.account.sources);
                let (name, answer) = (routine.name.clone(), text::clip(&reply.outcome.answer, LONGEST_ANSWER));
                let changes = reply.account.changes.into_iter().map(|change| change.summary).collect();
                let result =
                    Matter::RoutineResult { name, answer, changes, read, conversation_id: conversation_id.clone() };
                Report::of(Outcome::Done, Some(result))
            }
            Ok(reply) => {
                let cause = match reply.outcome.stop_reason.as_str() {
                    "max_turn_tokens" => "it used up its budget of tokens (`chat.max_routine_tokens`)".to_owned(),
                    other => format!("it stopped before it was done ({other})"),
                };
                Report::failed(routine, cause + &changes_made(&reply.account.changes))
            }
        };
        report.run.conversation_id = Some(conversation_id);
        report
    }

    /// Stores a run with its item, and `day` as served. Gives the routine as it is then, unless it has been removed.
    async fn store(
        &self,
        known: &Stored,
        day: Option<Date>,
        Report { run, mut matter }: Report,
    ) -> Result<Option<Routine>> {
        let mut tx = routines::begin(self.db(), &known.owner).await?;
        let Some(mut stored) = routines::get(&mut tx, known.id).await? else { return Ok(None) };
        let routine = &mut stored.routine;
        if day.is_some() && routine.served >= day {
            return Ok(Some(stored.routine));
        }
        match run.outcome {
            Outcome::Failed => routine.failures += 1,
            Outcome::Done | Outcome::Paused => routine.failures = 0,
            Outcome::Running | Outcome::Skipped => {}
        }
        if i64::from(routine.failures) >= LASTING_FAILURES && routine.pause.is_none() {
            let why = format!("it failed {LASTING_FAILURES} times in a row");
            let cause = run.detail.as_deref().unwrap_or_default();
            matter = Some(problem(routine, &format!("has been paused, as {why}: {cause}")));
            routine.pause = Some(why);
        }
        (routine.served, routine.last_run) = (day.or(routine.served), Some(run));
        stored.save(&mut tx).await?;
        inbox::post(&mut tx, Vec::from_iter(matter.map(|matter| NewItem::new(&known.owner, matter)))).await?;
        tx.commit().await?;
        Ok(Some(stored.routine))
    }
}

fn what_was_read(sources: &[Source]) -> Read {
    let mut read = Read::default();
    for source in sources {
        match source.kind {
            SourceKind::Page | SourceKind::Comment => _ = read.pages.insert(page_key(&source.url).to_owned()),
            SourceKind::Task => read.tasks.extend(source.id.as_i64()),
            SourceKind::Attachment | SourceKind::Event => {}
        }
    }
    read
}

/// What follows the cause of a failure.
fn changes_made(changes: &[ChangeMade]) -> String {
    if changes.is_empty() {
        String::new()
    } else {
        format!("; it had made {} by then", text::count(changes.len(), "change"))
    }
}
