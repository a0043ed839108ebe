use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use super::*;
use crate::error::Kind;

/// Does what each job's subject says, and notes that it began.
struct Script {
    begun: Mutex<Vec<String>>,
    gate: Semaphore,
}

impl Work for Script {
    async fn plan(&self) -> Result<()> {
        Ok(())
    }

    async fn known(&self) -> Result<impl Fn(&Job) -> bool + Send> {
        Ok(|job: &Job| job.subject != "unknown")
    }

    async fn run(&self, job: &Job) -> Result<Next> {
        self.begun.lock().unwrap().push(job.subject.clone());
        match job.subject.split(' ').next().unwrap() {
            "panic" => panic!("as asked"),
            "busy" => return Err(Kind::Upstream.error("busy").retry_after(Some(Duration::from_secs(7200)))),
            "wait" => self.gate.acquire().await.unwrap().forget(),
            _ => {}
        }
        Ok(Next::Done)
    }
}

struct Scene {
    db: Db,
    script: Arc<Script>,
    _folder: tempfile::TempDir,
}

impl Scene {
    async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let db = Db::open_file(&folder.path().join("a.db")).await.unwrap();
        Self { db, script: Arc::new(Script { begun: Mutex::default(), gate: Semaphore::new(0) }), _folder: folder }
    }

    fn runner(&self) -> (Arc<Jobs>, AbortOnDropHandle<()>) {
        let (jobs, script) = (Arc::new(Jobs::new(self.db.clone())), self.script.clone());
        (jobs.clone(), AbortOnDropHandle::new(tokio::spawn(async move { jobs.run(script).await })))
    }

    async fn queue(&self, subject: &str, owner: &str, host: &str) {
        let party = Party { owner: owner.to_owned(), host: host.to_owned() };
        Job::new(JobKind::Tidy, subject, party, 0).queue(&self.db).await.unwrap();
    }

    fn runs(&self, start: &str) -> usize {
        self.script.begun.lock().unwrap().iter().filter(|subject| subject.starts_with(start)).count()
    }

    /// Waits until the stored jobs are as wanted.
    async fn until(&self, holds: impl Fn(&[Job]) -> bool) -> Vec<Job> {
        for _ in 0..6000 {
            let jobs = sql("SELECT * FROM jobs ORDER BY subject").all::<Job>(&self.db).await.unwrap();
            if holds(&jobs) {
                return jobs;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        panic!("it never happened");
    }
}

#[tokio::test]
async fn a_panic_fails_one_job_and_a_failure_waits_as_long_as_it_is_asked_to() {
    let scene = Scene::new().await;
    for subject in ["busy", "panic", "plain", "plain", "unknown"] {
        scene.queue(subject, "ada", "").await;
    }
    let ending = Job::new(JobKind::Tidy, "busy to its end", Party::new("ada", None), 0);
    ending.ending_at(now_millis() + 3_600_000).queue(&scene.db).await.unwrap();
    let (jobs, _runner) = scene.runner();
    let left = scene.until(|jobs| jobs.len() == 3 && jobs[0].failures > 0 && jobs[1].failures > 1).await;
    assert_eq!(Vec::from_iter(left.iter().map(|job| &job.subject)), ["busy", "panic", "unknown"]);
    assert!(left[0].due_at > now_millis() + 7_000_000);
    assert_eq!(["busy", "plain", "unknown"].map(|subject| scene.runs(subject)), [2, 1, 0]);
    assert_eq!((jobs.troubled().await.unwrap().len(), jobs.has_stopped()), (3, false));
}

#[tokio::test]
async fn runners_that_race_do_each_job_once() {
    let scene = Scene::new().await;
    for number in 0..40 {
        scene.queue(&format!("plain {number}"), &format!("person {number}"), "").await;
    }
    let _runners = [scene.runner(), scene.runner(), scene.runner()];
    scene.until(<[Job]>::is_empty).await;
    assert_eq!(scene.runs("plain"), 40);
}

#[tokio::test]
async fn a_job_outlives_its_runner_and_one_that_is_queued_while_it_runs_runs_again() {
    let scene = Scene::new().await;
    scene.queue("wait", "ada", "").await;
    let (first, runner) = scene.runner();
    scene.until(|_| scene.runs("wait") == 1).await;
    drop(runner);
    let _second = scene.runner();
    scene.until(|_| scene.runs("wait") == 2 && first.has_stopped()).await;
    scene.queue("wait", "ada", "").await;
    scene.script.gate.add_permits(2);
    scene.until(<[Job]>::is_empty).await;
    assert_eq!(scene.runs("wait"), 3);
}

#[tokio::test]
async fn neither_a_person_nor_a_host_takes_every_turn() {
    let scene = Scene::new().await;
    for number in 0..40 {
        scene.queue(&format!("wait for her {number}"), "ada", &format!("host {number}")).await;
        scene.queue(&format!("wait for it {number}"), &format!("person {number}"), "slow").await;
    }
    let _runner = scene.runner();
    scene.until(|_| scene.runs("wait") == 12).await;
    scene.queue("plain", "bo", "fast").await;
    scene.until(|jobs| jobs.len() == 80).await;
    assert_eq!(["wait for her", "wait for it", "plain"].map(|start| scene.runs(start)), [4, 8, 1]);
}
