//! The call context: all that an operation knows of its caller, whichever protocol they speak.

use std::sync::atomic::{
    AtomicBool,
    Ordering::{Relaxed, SeqCst},
};
use std::sync::{Arc, Mutex};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

use super::call::{BeforeCommit, Call};
use super::content::Content;
use super::foreign::Unlogged;
use super::problem::{Kind, Problem};
use super::question::{Answers, Mode, NeedsInput, Question};
use super::schemas::schema_of;
use super::service::Service;
use super::settings::Settings;
use super::space::Space;
use super::team::audit::{Audit, Entry, Outcome};
use super::values::Typing;
use crate::error::Failed;
use crate::guard::Guard;
use crate::os::lock;

/// What the program on the other end can do.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Client {
    pub shows_forms: bool,
    pub opens_urls: bool,
    pub typing: Typing,
}

/// One run of one operation. It is shared between the thread that runs the operation and the task
/// that supervises it.
pub(super) struct Ctx {
    service: Arc<Service>,
    space: Space,
    client: Client,
    cancel: CancellationToken,
    /// The guard of the `Context` in use. Under this lock a cancel cannot reach a `Context` that
    /// has gone on to another call.
    engine: Mutex<Option<Arc<Guard>>>,
    answers: Mutex<Answers>,
    attached: Mutex<Vec<Content>>,
    before_commit: Option<BeforeCommit>,
    entry: Option<Entry>,
    /// The audit log says already that this call went well.
    is_logged: AtomicBool,
    is_committing: AtomicBool,
    /// Set while another user's database is read without its WAL.
    unlogged: Mutex<Option<Unlogged>>,
    was_disturbed: AtomicBool,
}

impl Ctx {
    pub(super) fn new(service: Arc<Service>, call: &Call, cancel: CancellationToken) -> Self {
        Self {
            entry: service.audit().map(|_| call.audit_entry()),
            service,
            space: call.space.clone(),
            client: call.client,
            before_commit: call.before_commit.clone(),
            cancel,
            engine: Mutex::default(),
            answers: Mutex::new(Answers::new(call.answers.clone())),
            attached: Mutex::default(),
            is_logged: AtomicBool::new(false),
            is_committing: AtomicBool::new(false),
            unlogged: Mutex::default(),
            was_disturbed: AtomicBool::new(false),
        }
    }

    /// The tenant, end user and project that this call works on.
    pub(super) fn space(&self) -> &Space {
        &self.space
    }

    pub(super) fn client(&self) -> Client {
        self.client
    }

    pub(super) fn service(&self) -> &Service {
        &self.service
    }

    pub(super) fn settings(&self) -> &Settings {
        &self.service.settings
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.cancel.is_cancelled()
    }

    pub(super) async fn cancelled(&self) {
        self.cancel.cancelled().await;
    }

    /// Asks the user to fill in a form made from `T`'s fields and doc comments. `None` means that
    /// they declined. Pass `NeedsInput` up: the operation will run again, with the answer.
    pub(super) fn ask<T: JsonSchema + DeserializeOwned>(
        &self,
        key: &str,
        message: &str,
    ) -> Result<Option<T>, NeedsInput> {
        let question = Question {
            key: key.into(),
            message: message.into(),
            manner: Mode::Form(schema_of::<T>()),
        };
        lock(&self.answers).take(question, |fields| T::deserialize(fields).ok())
    }

    /// Sends the user to `url`, for a step that must not pass through the agent. `true` says only
    /// that they agreed to go: the operation must check what happened there, and may ask again.
    pub(super) fn ask_url(&self, key: &str, message: &str, url: &str) -> Result<bool, NeedsInput> {
        let question = Question {
            key: key.into(),
            message: message.into(),
            manner: Mode::Url(url.into()),
        };
        Ok(lock(&self.answers).take(question, |_| Some(()))?.is_some())
    }

    /// Whether the user has answered a question with this key. An operation that no longer needs to
    /// ask must still follow their answer.
    pub(super) fn was_asked(&self, key: &str) -> bool {
        lock(&self.answers).has(key)
    }

    /// Sends `content` after the structured result and whatever was attached before.
    pub(super) fn attach(&self, content: Content) {
        lock(&self.attached).push(content);
    }

    pub(super) fn take_attached(&self) -> Vec<Content> {
        std::mem::take(&mut lock(&self.attached))
    }

    /// Commits a change of `rows` rows, unless the call is cancelled. From here on a cancel is
    /// ignored. The audit log is written first, so that no change is ever missing from it.
    pub(super) fn commit(
        &self,
        rows: u64,
        commit: impl FnOnce() -> Result<(), Failed>,
    ) -> Result<(), Problem> {
        self.check_undisturbed()?;
        self.is_committing.store(true, SeqCst);
        self.stop_watching();
        if self.is_cancelled() {
            return Err(Failed::interrupted().into());
        }
        if let Some(before_commit) = &self.before_commit {
            before_commit()?;
        }
        if let Some((audit, entry)) = self.audit() {
            audit.write_change(entry, rows)?;
        }
        commit()?;
        self.is_logged.store(true, Relaxed);
        Ok(())
    }

    pub(super) fn set_unlogged(&self, unlogged: Option<Unlogged>) {
        *lock(&self.unlogged) = unlogged;
    }

    pub(super) fn is_unlogged(&self) -> bool {
        lock(&self.unlogged).is_some()
    }

    /// Ends a read without the WAL, and fails if what it saw cannot be trusted.
    pub(super) fn check_undisturbed(&self) -> Result<(), Problem> {
        let unlogged = lock(&self.unlogged).take();
        if unlogged.is_none_or(|read| read.is_undisturbed()) {
            return Ok(());
        }
        self.was_disturbed.store(true, Relaxed);
        let message = "the database's owner opened it during the read";
        Err(Problem::new(Kind::Busy, message))
    }

    /// Whether `check_undisturbed` has failed since this was last asked.
    pub(super) fn take_disturbed(&self) -> bool {
        self.was_disturbed.swap(false, Relaxed)
    }

    /// If this is false after `stop`, the call will never change anything.
    pub(super) fn is_committing(&self) -> bool {
        self.is_committing.load(SeqCst)
    }

    /// Fails if the tenant has filled its share of the audit log. The call must then not run.
    pub(super) fn check_room_to_log(&self) -> Result<(), Problem> {
        (self.audit()).map_or(Ok(()), |(audit, entry)| audit.admit(entry))
    }

    /// Writes how the call ended to the audit log, unless `commit` has.
    pub(super) fn log_end(&self, outcome: Outcome, rows: Option<u64>) -> Result<(), Problem> {
        match self.audit().filter(|_| !self.is_logged.load(Relaxed)) {
            Some((audit, entry)) => audit.write(entry, outcome, rows),
            None => Ok(()),
        }
    }

    fn audit(&self) -> Option<(&Audit, &Entry)> {
        self.service.audit().zip(self.entry.as_ref())
    }

    /// Cancels the call, and stops the statement that it is running.
    pub(super) fn stop(&self) {
        self.cancel.cancel();
        if let Some(guard) = &*lock(&self.engine) {
            guard.cancel_flag().store(true, Relaxed);
            guard.interrupt_engine();
        }
    }

    /// Passes a cancel of this call on to `guard`, even one that has come already.
    pub(super) fn watch(&self, guard: Arc<Guard>) {
        let mut engine = lock(&self.engine);
        guard.cancel_flag().store(self.is_cancelled(), Relaxed);
        *engine = Some(guard);
    }

    /// From here on a cancel leaves SQLite alone, so that it can finish or undo its work.
    pub(super) fn stop_watching(&self) {
        if let Some(guard) = lock(&self.engine).take() {
            guard.cancel_flag().store(false, Relaxed);
        }
    }

    /// What the operation last reported, as `(done, total)`.
    pub(super) fn progress(&self) -> Option<(u64, u64)> {
        lock(&self.engine).as_ref()?.progress()
    }
}
