//! Keeps a typing indicator alive while the agent works, and stops it on every path.

use std::{future::pending, pin::Pin, time::Duration};

use serde_json::Number;
use tokio::sync::Notify;

use super::ReplyHost;
use crate::{error::log_secondary, turn::Hook, types::TypingOptions};

const KEEPALIVE_INTERVAL_MS: f64 = 3000.0;
const MAX_CONSECUTIVE_FAILURES: f64 = 2.0;
/// Without `maxDurationMs`, how long the indicator outlasts the agent's last sign of life.
const MAX_QUIET_MS: f64 = 60_000.0;

/// How long the end of a turn waits for a typing call. A stuck indicator must not hold it up.
const GRACE: Duration = Duration::from_secs(1);

/// Shows the indicator during `work`. Each sign of life of the agent is told to `activity`.
pub(super) async fn while_typing<H: ReplyHost, T>(
    host: &H,
    options: Option<&TypingOptions>,
    activity: &Notify,
    work: impl Future<Output = T>,
) -> T {
    let Some(options) = options else { return work.await };
    let mut indicator = Indicator { host, options, starting: None, stopping: None, stopped: false };
    let mut work = std::pin::pin!(work);
    let done = tokio::select! {
        biased;
        () = indicator.run(activity) => work.await,
        done = &mut work => done,
    };
    indicator.stop().await;
    done
}

type Call<'a> = Option<Pin<Box<dyn Hook<()> + 'a>>>;

/// Calls in flight are kept here, so that the end of the work does not cut them off.
struct Indicator<'a, H> {
    host: &'a H,
    options: &'a TypingOptions,
    starting: Call<'a>,
    stopping: Call<'a>,
    stopped: bool,
}

fn number_or(number: &Option<Number>, default: f64) -> f64 {
    number.as_ref().and_then(Number::as_f64).unwrap_or(default)
}

/// Waits `millis`, or for ever if that is not above zero.
async fn wait(host: &impl ReplyHost, millis: f64) {
    match Duration::try_from_secs_f64(millis / 1000.0) {
        Ok(duration) if !duration.is_zero() => log_secondary("a timer", host.sleep(duration).await),
        _ => pending().await,
    }
}

async fn time_out(host: &impl ReplyHost, options: &TypingOptions, activity: &Notify) {
    if let Some(millis) = options.max_duration_ms.as_ref().and_then(Number::as_f64) {
        return wait(host, millis).await;
    }
    loop {
        tokio::select! {
            biased;
            () = activity.notified() => {}
            () = wait(host, MAX_QUIET_MS) => return,
        }
    }
}

impl<H: ReplyHost> Indicator<'_, H> {
    /// Ends only when the indicator has been on for its longest time.
    async fn run(&mut self, activity: &Notify) {
        let (host, options) = (self.host, self.options);
        if host.reply_started().await.is_err() {
            return;
        }
        tokio::select! {
            biased;
            () = time_out(host, options, activity) => self.stop().await,
            () = self.keep_alive() => {}
        }
    }

    async fn keep_alive(&mut self) {
        let interval = number_or(&self.options.keepalive_interval_ms, KEEPALIVE_INTERVAL_MS);
        let tolerated = number_or(&self.options.max_consecutive_failures, MAX_CONSECUTIVE_FAILURES);
        let mut failures = 0.0;
        while failures < tolerated.max(1.0) {
            let started = self.starting.insert(Box::pin(self.host.start_typing())).await;
            self.starting = None;
            failures = if started.is_ok() { 0.0 } else { failures + 1.0 };
            log_secondary("typing.start", started);
            wait(self.host, interval).await;
        }
        pending().await
    }

    async fn stop(&mut self) {
        // A `start` that landed after `stop` would leave the indicator on. One that outlasts the
        // grace outlives this dispatch too, so its host stops the indicator again when it lands.
        settle(self.host, &mut self.starting, "typing.start").await;
        if !std::mem::replace(&mut self.stopped, true) {
            self.stopping = Some(Box::pin(self.host.stop_typing()));
        }
        settle(self.host, &mut self.stopping, "typing.stop").await;
    }
}

async fn settle(host: &impl ReplyHost, call: &mut Call<'_>, name: &str) {
    let Some(in_flight) = call else { return };
    tokio::select! {
        biased;
        result = in_flight => log_secondary(name, result),
        _ = host.sleep(GRACE) => {}
    }
    *call = None;
}
