//! What each kind of job does, and which jobs a process's settings call for.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures_util::future::OptionFuture;

use crate::{
    access::OWNER,
    agent::{self, Agent},
    changes::{self, Actor},
    checkboxes,
    config::Webhook,
    delivery::GIVEN_UP_AFTER_MILLIS,
    error::{Kind, Result},
    inbox,
    jobs::{EVERYBODY, Job, JobKind, Next, Party, Work},
    news, people,
    reaching::{alarms, mentions, routines::Runner, sending, webhooks},
    registry::Registry,
    routines,
    services::Services,
    tasks,
    time::{DAY, now_millis},
    wiki::Wikis,
};

const CHECK_MEMBERS_EVERY: Duration = Duration::from_secs(60);
const TIDY_EVERY: Duration = Duration::from_secs(600);

/// Tidying waits a moment, so as not to slow a start.
const FIRST_TIDY_MILLIS: i64 = 2000;

/// No job comes round faster than this, whatever the settings say.
const SHORTEST_REST: Duration = Duration::from_millis(500);

/// What kind of process runs the jobs.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Daemon,
    /// `almanac mcp` or `almanac chat`, which ends whenever its user leaves.
    Guest,
}

struct Upkeep {
    services: Arc<Services>,
    routines: Runner,
    role: Role,
    has_planned: AtomicBool,
}

/// Runs jobs for ever.
pub async fn run(registry: Registry, role: Role) {
    let services = registry.services.clone();
    // A daemon begins with fresh feeds. With replicas, though, a restart must not add a fetch to the shared schedule.
    services.calendars.begin_refreshing(role == Role::Daemon && !services.db.has_replicas());
    let routines = Runner::new(registry.clone(), Agent::new(registry));
    let upkeep = Arc::new(Upkeep { services: services.clone(), routines, role, has_planned: AtomicBool::new(false) });
    let wikis = services.wikis.as_ref();
    // Each process needs a connection and a model of its own, so those two are no jobs.
    tokio::join!(
        services.jobs.run(upkeep),
        OptionFuture::from(wikis.and_then(|wikis| wikis.native.as_ref()).map(|native| native.keep_connected())),
        OptionFuture::from(wikis.and_then(Wikis::meaning).map(|meaning| meaning.keep_loaded())),
    );
}

/// A test of whether a process with these settings, and in this role, takes a job.
pub async fn known_to(services: &Services, role: Role) -> Result<impl Fn(&Job) -> bool + Send> {
    let knows_feed = services.calendars.known_ids().await?;
    let index = services.wikis.as_ref().and_then(|wikis| wikis.service.index_name());
    let has_mail = services.calendars.mailer.is_some();
    let has_a_wiki = services.wikis.is_some();
    let has_a_model = services.wikis.as_ref().and_then(Wikis::meaning).is_some_and(|meaning| meaning.is_loaded());
    let webhooks: Vec<String> = services.config.webhooks.iter().map(Webhook::name).collect();
    Ok(move |job: &Job| match job.kind {
        JobKind::Refresh => knows_feed(job.id()),
        JobKind::Index => index.as_ref() == Some(&job.subject),
        JobKind::Members => has_a_wiki,
        JobKind::Embed => has_a_model,
        // It may send the rest of a change that is half made. A guest does that only where no daemon is there to do it.
        JobKind::Settle => role == Role::Daemon || job.is_late(),
        // The daemon is the one process that is sure to know every calendar.
        JobKind::Meeting => role == Role::Daemon || job.is_late(),
        JobKind::Mail => role == Role::Daemon && has_mail,
        JobKind::Alarms | JobKind::Briefing | JobKind::Routine | JobKind::Channel => role == Role::Daemon,
        JobKind::Mentions => role == Role::Daemon && has_a_wiki,
        JobKind::Checkboxes => has_a_wiki && (role == Role::Daemon || job.is_late()),
        JobKind::Webhook => role == Role::Daemon && webhooks.contains(&job.subject),
        JobKind::Reminder | JobKind::Tidy => true,
    })
}

impl Work for Upkeep {
    async fn plan(&self) -> Result<()> {
        self.services.calendars.plan_refreshes().await?;
        if !self.has_planned.load(Ordering::Relaxed) {
            self.queue_standing_jobs().await?;
            self.has_planned.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    async fn known(&self) -> Result<impl Fn(&Job) -> bool + Send> {
        known_to(&self.services, self.role).await
    }

    async fn run(&self, job: &Job) -> Result<Next> {
        let services = &self.services;
        let rest = match job.kind {
            JobKind::Refresh => return services.calendars.refresh_if_due(job.id()).await,
            JobKind::Settle => return self.settle(job.id()).await,
            JobKind::Meeting => return services.calendars.pass_on(job.id()).await.map(|()| Next::Done),
            JobKind::Mail => {
                return services.calendars.mail(job.id(), &services.public_url()).await.map(|()| Next::Done);
            }
            JobKind::Reminder => return tasks::remind(&services.db, job.id(), &services.zone).await,
            JobKind::Alarms => return alarms::ring(services, job).await,
            JobKind::Briefing | JobKind::Routine => return Box::pin(self.routines.run_if_due(job)).await,
            JobKind::Channel => return Box::pin(sending::send_what_waits(services, &self.routines.briefer, job)).await,
            JobKind::Webhook => return Box::pin(webhooks::send_what_waits(services, job)).await,
            JobKind::Mentions => mentions::collect_all(services).await.map(|()| services.config.docmost.refresh.0)?,
            JobKind::Checkboxes => match Box::pin(checkboxes::follow(services, &job.subject, None)).await?.rest {
                Some(rest) => rest,
                None => return Ok(Next::Done),
            },
            JobKind::Index => services.wikis()?.service.sync_if_due().await?,
            JobKind::Embed => match services.wikis()?.meaning() {
                Some(meaning) => return meaning.embed_pending().await,
                None => return Ok(Next::Done),
            },
            JobKind::Members => self.suspend_disabled_members().await.map(|()| self.members_interval())?,
            JobKind::Tidy => self.tidy().await?,
        };
        Ok(Next::After(rest.max(SHORTEST_REST)))
    }

    /// Once their server is back, these are as prompt as if it had never been away.
    fn longest_wait(&self, job: &Job) -> Option<Duration> {
        match job.kind {
            JobKind::Index | JobKind::Mentions | JobKind::Checkboxes => {
                Some(self.services.config.docmost.refresh.0.max(SHORTEST_REST))
            }
            JobKind::Members => Some(self.members_interval().max(SHORTEST_REST)),
            JobKind::Embed | JobKind::Mail | JobKind::Channel | JobKind::Webhook => Some(Duration::from_secs(600)),
            JobKind::Reminder | JobKind::Alarms | JobKind::Briefing | JobKind::Routine => Some(Duration::from_secs(60)),
            JobKind::Refresh | JobKind::Settle | JobKind::Meeting | JobKind::Tidy => None,
        }
    }
}

impl Upkeep {
    async fn queue_standing_jobs(&self) -> Result<()> {
        let (now, party) = (now_millis(), Party::new(EVERYBODY, None));
        let mut jobs = vec![Job::new(JobKind::Tidy, "", party.clone(), now + FIRST_TIDY_MILLIS)];
        if let Some(wikis) = &self.services.wikis {
            jobs.extend(wikis.service.index_name().map(|name| Job::new(JobKind::Index, name, party.clone(), now)));
            jobs.push(Job::new(JobKind::Members, "", party.clone(), now));
            jobs.push(Job::new(JobKind::Mentions, "", party, now));
        }
        for job in jobs {
            job.queue(&self.services.db).await?;
        }
        if self.role == Role::Daemon {
            routines::follow_the_servers_zone(&self.services.db, &self.services.zone).await?;
        }
        Ok(())
    }

    /// A change that is still open is looked at less often as it grows older.
    async fn settle(&self, id: i64) -> Result<Next> {
        let change = match changes::get(&self.services.db, id).await {
            Ok(change) if change.is_open() => change,
            Err(error) if error.kind != Kind::NotFound => return Err(error),
            _ => return Ok(Next::Done),
        };
        self.services.settle(&change, Duration::ZERO).await?;
        Ok(Next::After((change.age() / 8).max(changes::FIRST_LOOK)))
    }

    fn members_interval(&self) -> Duration {
        CHECK_MEMBERS_EVERY.min(self.services.config.docmost.refresh.0)
    }

    /// DocMost refuses an expired session and a deactivated member's alike. Only its list of members tells them apart.
    async fn suspend_disabled_members(&self) -> Result<()> {
        let Services { people, db, .. } = &*self.services;
        let mut suspects = people.signed_in_through(people::DOCMOST).await?;
        // The list is paged by name, so a member who is renamed while it is read can be missing from it once.
        for _ in 0..2 {
            if !suspects.is_empty() {
                let active = self.services.wikis()?.service.active_members().await?;
                suspects.retain(|_, accounts| accounts.is_disjoint(&active));
            }
        }
        for email in suspects.keys() {
            if people.suspend(email).await? {
                tracing::warn!(email, "access has ended, as DocMost has deactivated or deleted this member");
                let summary = format!("Ended the access of {email}, whom DocMost has deactivated or deleted");
                Actor::new(OWNER, "daemon", "people").note(db, summary).await?;
                self.services.calendars.follow_people().await?;
            }
        }
        Ok(())
    }

    /// Gives the time until it should be done again.
    async fn tidy(&self) -> Result<Duration> {
        let Services { config, db, calendars, credentials, .. } = &*self.services;
        // A webhook that is down catches up from the news.
        let news_kept = if config.webhooks.is_empty() { DAY * 1000 } else { GIVEN_UP_AFTER_MILLIS };
        // One that fails does not keep the others from being done.
        let outcomes = [
            changes::forget_before(db, now_millis() - config.audit.keep.millis()).await,
            OptionFuture::from(config.chat.keep.map(|keep| agent::expire_conversations(db, keep)))
                .await
                .unwrap_or(Ok(())),
            news::forget_before(db, now_millis() - news_kept).await,
            inbox::forget_before(db, now_millis() - config.delivery.keep.millis()).await,
            credentials.forget_expired().await,
            calendars.forget_removed_feeds().await,
            calendars.follow_people().await,
            calendars.forget_old_meetings(now_millis() - config.audit.keep.millis()).await,
        ];
        outcomes.into_iter().collect::<Result<()>>()?;
        let kept = [Some(config.audit.keep), Some(config.delivery.keep), config.chat.keep].into_iter().flatten();
        Ok(kept.map(|keep| keep.0).fold(TIDY_EVERY, Duration::min))
    }
}
