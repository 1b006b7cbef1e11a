//! The stages of a turn, in order. Every entry point joins this one pipeline.

use std::{pin::pin, time::Duration};

use tokio::time::{Instant, timeout};
use tracing::{Instrument, Span};

use super::{
    Call, Entry, Form, Host, Ingested, Outcome, Resolved, default_event_class,
    gates::{self, GateInputs},
    history::{self, History},
    plan::{self, Plan},
    progress::Progress,
};
use crate::{
    PluginRuntime,
    abort::unless_aborted,
    durable::{Attempt, LastSteps},
    error::{Error, Result, log_secondary},
    limits,
    reply::{self, Conversation, Deliverer, Deliveries, Prefix, TurnParts},
    transcript::TurnTranscript,
    types::{
        AdmissionKind, ChannelTurnAdmission, ChannelTurnStage as Stage, DispatchResult,
        DropAdmission, ErrorCode, GateReason, PreflightFacts, ReadSessionParams,
        RecordSessionParams, ReplyMode, StageEvent,
    },
};

const LAST_STEPS_LIMIT: Duration = Duration::from_secs(9);
/// It leaves time to tell `onError`.
const FAILURE_REPLY_LIMIT: Duration = Duration::from_secs(8);

/// Runs a turn.
pub async fn run(
    runtime: &PluginRuntime,
    host: &mut impl Host,
    call: Call,
    entry: Entry,
) -> Outcome {
    let mut pipeline = Pipeline::new(runtime, host, call);
    pipeline.drive(entry).await;
    pipeline.outcome
}

/// Why a turn skips to `finalize`.
enum Stop {
    Refused(ChannelTurnAdmission),
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

struct Pipeline<'a, H> {
    runtime: &'a PluginRuntime,
    host: &'a mut H,
    call: Call,
    progress: Progress,
    history: Option<History>,
    /// Why history could not be read. The record stage reports it, having the hooks for a bad store.
    store_error: Option<Error>,
    has_failed_to_record: bool,
    transcript: TurnTranscript,
    outcome: Outcome,
}

impl<'a, H: Host> Pipeline<'a, H> {
    fn new(runtime: &'a PluginRuntime, host: &'a mut H, call: Call) -> Self {
        let progress = Progress::new(host, &call);
        let outcome = Outcome {
            admission: ChannelTurnAdmission::drop("error"),
            dispatched: false,
            is_prepared: false,
            route_session_key: None,
            dispatch_result: None,
            deliveries: Deliveries::default(),
            error: None,
        };
        let (history, store_error, has_failed_to_record) = (None, None, false);
        let transcript = TurnTranscript::default();
        Self {
            runtime,
            host,
            call,
            progress,
            history,
            store_error,
            has_failed_to_record,
            transcript,
            outcome,
        }
    }

    async fn drive(&mut self, entry: Entry) {
        let span = self.progress.span();
        // Every exit, refusals and errors included, passes through finalize.
        let mut plan = None;
        let stop = pin!(self.stages(entry, &mut plan)).instrument(span.clone()).await.err();
        span.in_scope(|| self.end_stages(stop));
        if let Some(turn) = self.transcript.open.take() {
            // The replies are out. Failing now would invite a retry that doubles them.
            log_secondary("writing the transcript", Box::pin(turn.end(&self.outcome)).await);
        }
        if let Some(attempt) = self.call.attempt.clone() {
            Box::pin(self.tell_inbox(&attempt, plan)).instrument(span.clone()).await;
        }
        pin!(self.finalize()).instrument(span).await;
    }

    async fn stages(&mut self, entry: Entry, resolved: &mut Option<Box<Plan>>) -> Result<(), Stop> {
        let abort = self.call.abort.clone();
        let until_dispatch = async {
            let plan = match entry {
                Entry::Adapter => self.admit(resolved).await?,
                // Its first stage is the one that reports a bad turn.
                Entry::Standalone => resolved.insert(self.join().await.inspect_err(|stop| {
                    if matches!(stop, Stop::Failed(_)) {
                        self.enter(Stage::Record);
                    }
                })?),
            };
            let span = self.enter(Stage::Record);
            pin!(self.record(plan)).instrument(span).await?;
            if let Some(attempt) = &self.call.attempt {
                attempt.before_dispatch().await;
            }
            Ok::<_, Stop>(plan)
        };
        let plan = unless_aborted(abort.as_ref(), pin!(until_dispatch)).await??;
        // The dispatcher watches for an abort itself, since it has typing to stop.
        let span = self.enter(Stage::Dispatch);
        Ok(pin!(self.dispatch(plan)).instrument(span).await?)
    }

    /// Each stage is pinned where it is made, so that `instrument` does not copy its state.
    async fn admit<'p>(
        &mut self,
        resolved: &'p mut Option<Box<Plan>>,
    ) -> Result<&'p mut Box<Plan>, Stop> {
        let span = self.enter(Stage::Ingest);
        let mut event = pin!(self.ingest()).instrument(span).await?;
        let span = self.enter(Stage::Classify);
        pin!(self.classify(&mut event)).instrument(span).await?;
        let span = self.enter(Stage::Preflight);
        pin!(self.preflight(&mut event)).instrument(span).await?;
        let span = self.enter(Stage::Resolve);
        let (plan, admission) = pin!(self.resolve(Some(&event))).instrument(span).await?;
        let plan = resolved.insert(plan);
        let span = self.enter(Stage::Authorize);
        pin!(self.authorize(plan, admission, &event)).instrument(span).await?;
        let span = self.enter(Stage::Assemble);
        pin!(self.assemble(plan, Some(&event))).instrument(span).await?;
        Ok(plan)
    }

    /// Takes a turn that the caller resolved and vouches for: no gate applies, and no stage is logged.
    async fn join(&mut self) -> Result<Box<Plan>, Stop> {
        self.runtime.check_open()?;
        let (mut plan, admission) = self.resolve(None).await?;
        self.pass(admission);
        self.assemble(&mut plan, None).await?;
        Ok(plan)
    }

    fn enter(&mut self, stage: Stage) -> Span {
        self.progress.enter(self.host, stage)
    }

    async fn ingest(&mut self) -> Result<Ingested, Stop> {
        self.runtime.check_open()?;
        let Some(input) = self.host.ingest().await? else {
            return Err(Stop::Refused(ChannelTurnAdmission::drop("ingest-null")));
        };
        self.progress.note(|log| log.message_id = Some(input.id.clone()));
        limits::check_input(&input)?;
        if self.call.attempt.as_ref().is_some_and(|attempt| attempt.is_stale(&input)) {
            return Err(Stop::Refused(ChannelTurnAdmission::drop("stale")));
        }
        Ok(Ingested { input, class: default_event_class(), preflight: PreflightFacts::default() })
    }

    async fn classify(&mut self, event: &mut Ingested) -> Result<(), Stop> {
        if let Some(class) = self.host.classify(event).await? {
            event.class = class;
        }
        if event.class.can_start_agent_turn {
            return Ok(());
        }
        Err(Stop::Refused(ChannelTurnAdmission::handled(format!("event:{}", event.class.kind))))
    }

    async fn preflight(&mut self, event: &mut Ingested) -> Result<(), Stop> {
        let Some(preflight) = self.host.preflight(event).await? else { return Ok(()) };
        event.preflight = preflight;
        let PreflightFacts { admission, message, history, .. } = &event.preflight;
        self.progress.note(|log| log.preview = message.as_ref().and_then(|it| it.preview.clone()));
        let Some(refusal) = admission.as_ref().filter(|it| it.is_refusal()) else { return Ok(()) };
        if refusal.records_history() {
            if history.as_ref().is_none_or(|history| history.history_key.is_none()) {
                let problem = "is missing; a drop with `recordHistory` must say where to keep it";
                return Err(Error::invalid("preflight.history.historyKey", problem).into());
            }
            self.history = History::locate(self.host, history.as_ref(), &self.call.params, None);
            self.keep_history(None, Some(event)).await?;
        }
        Err(Stop::Refused(refusal.clone()))
    }

    async fn resolve(
        &mut self,
        event: Option<&Ingested>,
    ) -> Result<(Box<Plan>, ChannelTurnAdmission), Stop> {
        let mut plan = self.plan(event).await?;
        let preflight = event.map(|event| &event.preflight);
        let options = plan.params.history.as_ref().or_else(|| preflight?.history.as_ref());
        if options.is_some() || plan.from_facts {
            self.history = History::locate(self.host, options, &self.call.params, Some(&plan));
        }
        let admission = plan.params.admission.take().or_else(|| preflight?.admission.clone());
        let admission = admission.unwrap_or_else(ChannelTurnAdmission::dispatch);
        if !admission.is_refusal() {
            plan.check_runnable()?;
            return Ok((plan, admission));
        }
        if admission.records_history() {
            // A denied sender's words must not reach the agent by way of history.
            let is_echo = event.is_some() && self.is_echo(&plan).await;
            let gate = event.and_then(|event| self.gate(&plan, event, is_echo, false));
            let has_text = plan.facts.is_some() || event.is_some();
            if has_text && gate.is_none_or(|reason| reason == GateReason::MentionRequired) {
                self.keep_history(Some(&plan), event).await?;
            }
        }
        Err(Stop::Refused(admission))
    }

    async fn plan(&mut self, event: Option<&Ingested>) -> Result<Box<Plan>> {
        let Resolved { params, built_from, context, form } = self.host.resolve(event).await?;
        let from_facts = context.is_none();
        let mut plan = Box::new(Plan { params, facts: built_from, context, from_facts, form });
        let needs_route = plan.params.facts.as_ref().is_some_and(|facts| facts.route.is_none());
        let cfg = if needs_route { Some(self.host.config().await?) } else { None };
        plan.complete_facts(&self.call.params, event, cfg.as_deref())?;
        self.progress.note_plan(&plan, &self.call);
        self.outcome.route_session_key = plan.route_session_key().map(str::to_owned);
        Ok(plan)
    }

    async fn authorize(
        &mut self,
        plan: &Plan,
        admission: ChannelTurnAdmission,
        event: &Ingested,
    ) -> Result<(), Stop> {
        let is_echo = self.is_echo(plan).await;
        if let Some(reason) = self.gate(plan, event, is_echo, true) {
            let mut refusal = DropAdmission::new(reason.as_str());
            if reason == GateReason::MentionRequired {
                refusal.record_history = Some(true);
                self.keep_history(Some(plan), Some(event)).await?;
            }
            return Err(Stop::Refused(refusal.into()));
        }
        self.pass(admission);
        if let Some(attempt) = &self.call.attempt {
            attempt.admitted(&self.outcome.admission).await;
        }
        self.host.on_admitted(&self.outcome.admission, event).await?;
        if let Some(attempt) = &self.call.attempt
            && let Some(handled) = attempt.interrupt_others().await
        {
            return Err(Stop::Refused(handled));
        }
        if plan.facts.is_none() {
            self.progress.leave_because(self.host, "no-facts");
        }
        Ok(())
    }

    fn conversation(&self, plan: &Plan) -> Option<Conversation<'a>> {
        let (call, facts, target) = (&self.call.params, plan.facts.as_ref()?, plan.target()?);
        let names = [&facts.conversation.id, &facts.reply.to, &target.to].map(String::as_str);
        let (channel, account_id) = (plan.channel(call), plan.sender_account_id(call));
        Some(self.runtime.echoes().conversation(channel, account_id, names))
    }

    /// Whether the message is a reply that has come back without `isSelf`.
    fn is_echo<'p>(&self, plan: &'p Plan) -> impl Future<Output = bool> + use<'a, 'p, H> {
        let facts = plan.facts.as_ref().filter(|facts| facts.sender.is_self != Some(true));
        let facts = facts.filter(|_| !self.runtime.echoes().is_empty());
        let known = facts.and_then(|facts| Some((facts, self.conversation(plan)?)));
        async move {
            let Some((facts, conversation)) = known else { return false };
            let Some(id) = &facts.message_id else { return false };
            conversation.has_sent(id, &facts.message.raw_body).await
        }
    }

    /// The gate that refuses the turn. With `admitting`, a bot that passes counts towards a loop.
    fn gate(
        &self,
        plan: &Plan,
        event: &Ingested,
        is_echo: bool,
        admitting: bool,
    ) -> Option<GateReason> {
        let facts = plan.facts.as_ref()?;
        let allow_bots = plan.params.allow_bots.unwrap_or(self.runtime.allow_bots());
        let mut given =
            GateInputs { event: event.class.kind, is_echo, allow_bots, bots_are_looping: false };
        if facts.sender.is_bot != Some(true) {
            return gates::refusal(facts, given);
        }
        // Threads count together, or bots that answer in a new thread each time would never stop.
        let conversation = plan::conversation_key(facts, false);
        let mut loops = self.runtime.bot_loops();
        let now = Instant::now();
        given.bots_are_looping = loops.is_looping(&conversation, now);
        let refusal = gates::refusal(facts, given);
        if admitting && refusal.is_none() {
            loops.admit(&conversation, now);
        }
        refusal
    }

    fn pass(&mut self, admission: ChannelTurnAdmission) {
        self.progress.decide(&admission);
        self.outcome.admission = admission;
    }

    async fn keep_history(&mut self, plan: Option<&Plan>, event: Option<&Ingested>) -> Result<()> {
        let Some(pending) = &mut self.history else { return Ok(()) };
        let entry = history::entry(plan.and_then(|plan| plan.facts.as_deref()), event)?;
        // The attempt before may have failed after it kept the message.
        let is_retry = self.call.attempt.as_ref().is_some_and(|attempt| attempt.is_repeat());
        if is_retry && pending.holds(self.host, self.runtime.store(), &entry).await? {
            return Ok(());
        }
        let claim = self.call.attempt.as_ref().map(Attempt::claim);
        pending.keep(self.host, self.runtime.store(), entry, claim).await
    }

    async fn assemble(&mut self, plan: &mut Plan, event: Option<&Ingested>) -> Result<()> {
        if let (None, Some(facts)) = (&plan.context, &plan.facts) {
            plan.context = Some(self.host.build_context(facts).await?);
            self.progress.note(|log| log.session_key = plan.session_key().map(str::to_owned));
        }
        let Some(pending) = &mut self.history else { return Ok(()) };
        let mut entries = match pending.read(self.host, self.runtime.store()).await {
            Err(error) if pending.is_stored() => {
                self.store_error = Some(error);
                return Ok(());
            }
            read => read?,
        };
        let read = self.runtime.transcripts().are_on().then(|| pending.with_ids(&entries));
        history::remove_own_message(&mut entries, plan.facts.as_deref(), event);
        if let (Some(attempt), Some((key, id))) = (&self.call.attempt, pending.stored_read()) {
            attempt.read_history(key, id);
        }
        if !entries.is_empty() && plan.context.as_ref().is_some_and(|it| !it.has_history) {
            self.transcript.note_history(read, &entries);
            self.host.add_history(entries).await?;
        }
        Ok(())
    }

    async fn record(&mut self, plan: &mut Plan) -> Result<()> {
        let params = plan.take_record();
        let recorded = if self.runtime.transcripts().are_on() {
            Box::pin(self.record_with_question(plan, params)).await
        } else {
            self.host.record(params).await
        };
        let Some(error) = recorded.err().or(self.store_error.take()) else { return Ok(()) };
        self.has_failed_to_record = true;
        self.progress.leave(self.host, StageEvent::Error, Some(&error));
        log_secondary("onPreDispatchFailure", self.host.on_pre_dispatch_failure(&error).await);
        Err(error)
    }

    /// The session and the question are on their way to the store at the same time.
    async fn record_with_question(
        &mut self,
        plan: &Plan,
        params: RecordSessionParams,
    ) -> Result<()> {
        let mut session = ReadSessionParams::new(params.session_key.as_str());
        session.store_path.clone_from(&params.store_path);
        let ctx = self.host.question(&mut session).await?;
        let (transcripts, attempt) = (self.runtime.transcripts(), self.call.attempt.as_ref());
        let stored =
            self.transcript.begin(transcripts, &session, ctx, plan.facts.as_deref(), attempt)?;
        self.host.record(params).await?;
        stored.await
    }

    async fn dispatch(&mut self, plan: &Plan) -> Result<()> {
        let observing = self.outcome.admission.kind() == AdmissionKind::ObserveOnly;
        self.outcome.dispatch_result = match plan.form {
            Some(Form::Prepared) if observing => Some(reply::nothing_dispatched()),
            Some(Form::Prepared) => {
                let run = async {
                    if let Some(attempt) = &self.call.attempt {
                        attempt.begin_own_dispatch().await;
                    }
                    self.outcome.is_prepared = true;
                    self.host.run_dispatch().await
                };
                unless_aborted(self.call.abort.as_ref(), run).await??
            }
            // Boxed, so that prepared and refused turns do not carry the dispatcher's state.
            _ => Some(Box::pin(self.dispatch_replies(plan)).await?),
        };
        self.outcome.dispatched = true;
        if let Some(pending) = &self.history {
            // The replies are out. Failing now would invite a retry that doubles them.
            let removed = pending.remove_read(self.host, self.runtime.store()).await;
            log_secondary("clearing pending history", removed);
        }
        Ok(())
    }

    async fn dispatch_replies(&mut self, plan: &Plan) -> Result<DispatchResult> {
        let (replies, setup) = self.host.replies().await?;
        let (call, channel) = (&self.call.params, plan.channel(&self.call.params));
        let mut prefix = Prefix::default();
        if setup.configured_prefix {
            let cfg = self.host.config().await?;
            prefix = Prefix::configured(&cfg, plan.agent_id(), channel, plan.account_id(call));
        }
        let (target, muted) = (plan.target(), self.is_muted(plan));
        let conversation = self.conversation(plan);
        let deliveries = &mut self.outcome.deliveries;
        let mut outbox =
            self.runtime.durability().outbox_route(channel, plan.sender_account_id(call));
        outbox.turn = self.transcript.open.as_ref();
        let (attempt, answer) = (self.call.attempt.as_ref(), self.transcript.answer.as_ref());
        let turn = TurnParts { attempt, outbox: Some(&outbox), conversation, answer };
        let deliverer = Deliverer::new(&replies, &setup, target, muted, deliveries, turn)?;
        reply::dispatch(deliverer, &setup, prefix, self.call.abort.as_ref()).await
    }

    fn is_muted(&self, plan: &Plan) -> bool {
        self.outcome.admission.kind() != AdmissionKind::Dispatch
            || plan.target().is_some_and(|target| target.mode == Some(ReplyMode::None))
    }

    /// Tells the inbox how the stages ended, and takes the last steps that it asks for.
    async fn tell_inbox(&mut self, attempt: &Attempt, plan: Option<Box<Plan>>) {
        let code = self.outcome.error.as_ref().map(Error::code);
        let needed_store = self.has_failed_to_record || code == Some(&ErrorCode::StoreFailed);
        let lacked_store = needed_store && self.runtime.store().is_down();
        let plan = plan.filter(|plan| plan.form == Some(Form::Assembled));
        let can_reply = plan.as_ref().is_some_and(|plan| !self.is_muted(plan));
        let steps = attempt.stages_ended(&self.outcome, lacked_store, can_reply).await;
        if let Some(plan) = plan.filter(|_| steps.remove_draft || steps.failure_reply.is_some()) {
            // The turn may have been aborted already, so this has a limit of its own.
            let taken = timeout(LAST_STEPS_LIMIT, self.take_last_steps(&plan, steps)).await;
            log_secondary("the end of a failed turn", taken.unwrap_or(Ok(())));
        }
    }

    async fn take_last_steps(&mut self, plan: &Plan, steps: LastSteps) -> Result<()> {
        if let (None, Some(facts)) = (&plan.context, &plan.facts) {
            self.host.build_context(facts).await?;
        }
        let (replies, setup) = self.host.replies().await?;
        let (call, mut deliveries) = (&self.call.params, Deliveries::default());
        let outbox = self
            .runtime
            .durability()
            .outbox_route(plan.channel(call), plan.sender_account_id(call));
        let conversation = self.conversation(plan);
        let turn = TurnParts {
            attempt: self.call.attempt.as_ref(),
            outbox: Some(&outbox),
            conversation,
            answer: None,
        };
        let mut deliverer =
            Deliverer::new(&replies, &setup, plan.target(), false, &mut deliveries, turn)?;
        let deadline = Instant::now() + FAILURE_REPLY_LIMIT;
        deliverer.draft.remove_in_haste().await;
        if let Some(text) = steps.failure_reply {
            deliverer.send_notice(text, deadline).await?;
        }
        Ok(())
    }

    fn end_stages(&mut self, stop: Option<Stop>) {
        match stop {
            None => {}
            Some(Stop::Refused(admission)) => {
                let handled = admission.kind() == AdmissionKind::Handled;
                self.pass(admission);
                let event = if handled { StageEvent::Handled } else { StageEvent::Drop };
                self.progress.leave(self.host, event, None);
            }
            Some(Stop::Failed(error)) => {
                self.progress.leave(self.host, StageEvent::Error, Some(&error));
                self.progress.decide(&self.outcome.admission);
                self.outcome.error = Some(error);
            }
        }
    }

    async fn finalize(&mut self) {
        let span = self.enter(Stage::Finalize);
        match self.host.finalize(&self.outcome).instrument(span).await {
            Ok(()) => self.progress.leave(self.host, StageEvent::Done, None),
            Err(error) => {
                self.progress.leave(self.host, StageEvent::Error, Some(&error));
                self.outcome.error.get_or_insert(error);
            }
        }
    }
}
