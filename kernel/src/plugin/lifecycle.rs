//! A plugin as a value that a host starts and stops.

use std::ops::Deref;

use super::callback::guarded;
use crate::{
    PluginRuntime, Runtime,
    error::{Error, HookResult, Result},
    types::{ErrorCode, PluginManifest},
};

/// The version of the contract that this kernel keeps. It rises with each addition, and a plugin
/// that needs an older one always starts.
pub const CONTRACT_VERSION: u64 = 2;

const FEATURES: &[&str] = &[
    "turns",
    "sessions",
    "routing",
    "history",
    "inbox",
    "outbox",
    "problems",
    "state",
    "pairing",
    "streaming",
    "transcript",
    "retract",
    "send",
];

/// Connects one chat platform. A host starts it with [`Runtime::start`].
///
/// ```
/// use turnkit::{HookResult, Plugin, PluginRuntime, Runtime, types::PluginManifest};
///
/// struct Pager;
///
/// impl Plugin for Pager {
///     fn manifest(&self) -> PluginManifest {
///         PluginManifest::new("pager", 1)
///     }
///
///     async fn start(&mut self, runtime: PluginRuntime) -> HookResult {
///         // Connect, and spawn a task that hands each event to `runtime`.
///         Ok(())
///     }
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> turnkit::Result<()> {
/// let runtime = Runtime::builder().build();
/// let pager = runtime.start(Pager).await?;
/// pager.stop().await?;
/// runtime.close().await;
/// # Ok(())
/// # }
/// ```
pub trait Plugin: Send {
    /// Its id and the contract version that it needs. Write the version as a number:
    /// [`CONTRACT_VERSION`] is whatever the plugin happens to be linked with.
    fn manifest(&self) -> PluginManifest;

    /// Connects, and returns once messages are being taken.
    fn start(&mut self, runtime: PluginRuntime) -> impl Future<Output = HookResult> + Send;

    /// Takes no more messages, and disconnects. It is not called after a `start` that failed.
    fn stop(&mut self) -> impl Future<Output = HookResult> + Send {
        async { Ok(()) }
    }
}

/// A plugin that has started. It dereferences to the plugin.
#[derive(Debug)]
#[must_use = "dropping it drops the plugin without stopping it"]
pub struct RunningPlugin<P>(P);

impl<P: Plugin> RunningPlugin<P> {
    /// Stops the plugin. Do this before closing the runtime.
    pub async fn stop(mut self) -> Result<()> {
        guarded("stop", self.0.stop()).await
    }
}

impl<P> Deref for RunningPlugin<P> {
    type Target = P;

    fn deref(&self) -> &P {
        &self.0
    }
}

impl Runtime {
    /// Starts a plugin, with a handle to this runtime that cannot close it.
    ///
    /// # Errors
    /// `contract-too-new`, before the plugin's `start` is called, if it needs a newer contract or a
    /// feature that this kernel lacks. Otherwise the error of its `start`.
    pub async fn start<P: Plugin>(&self, mut plugin: P) -> Result<RunningPlugin<P>> {
        self.check_plugin(&plugin.manifest())?;
        guarded("start", plugin.start(PluginRuntime::clone(self))).await?;
        Ok(RunningPlugin(plugin))
    }

    #[doc(hidden)]
    pub fn check_plugin(&self, manifest: &PluginManifest) -> Result<()> {
        self.check_open()?;
        let PluginManifest { id, contract_version: needed, features } = manifest;
        if id.trim().is_empty() {
            return Err(Error::invalid("id", "is empty"));
        }
        if *needed == 0 {
            return Err(Error::invalid("contractVersion", "is counted from 1"));
        }
        let missing: Vec<_> =
            features.iter().flatten().filter(|it| !FEATURES.contains(&it.as_str())).collect();
        let lacks = match missing[..] {
            [] if *needed <= CONTRACT_VERSION => return Ok(()),
            [] => String::new(),
            _ => format!(", without the features {missing:?}"),
        };
        let message = format!(
            "the plugin {id:?} needs contract version {needed}, and turnkit {} has version \
             {CONTRACT_VERSION}{lacks}: upgrade turnkit",
            env!("CARGO_PKG_VERSION"),
        );
        Err(Error::new(ErrorCode::ContractTooNew, message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Probe<'a> {
        manifest: PluginManifest,
        calls: &'a mut Vec<&'static str>,
    }

    impl Plugin for Probe<'_> {
        fn manifest(&self) -> PluginManifest {
            self.manifest.clone()
        }

        async fn start(&mut self, runtime: PluginRuntime) -> HookResult {
            self.calls.push("start");
            Ok(runtime.check_open()?)
        }

        async fn stop(&mut self) -> HookResult {
            self.calls.push("stop");
            Ok(())
        }
    }

    async fn refusal(runtime: &Runtime, manifest: PluginManifest) -> String {
        let mut calls = Vec::new();
        let error = runtime.start(Probe { manifest, calls: &mut calls }).await.err().unwrap();
        assert!(calls.is_empty());
        format!("{error:?}")
    }

    #[tokio::test]
    async fn a_plugin_starts_and_stops_while_the_runtime_is_open() {
        let (runtime, mut calls) = (Runtime::builder().build(), Vec::new());
        let manifest = PluginManifest::new("irc", 1).with_features(vec!["inbox".to_owned()]);
        let probe = Probe { manifest: manifest.clone(), calls: &mut calls };
        runtime.start(probe).await.unwrap().stop().await.unwrap();
        assert_eq!(calls, ["start", "stop"]);
        runtime.check_open().unwrap();
        runtime.close().await;
        assert_eq!(refusal(&runtime, manifest).await, "closed: the runtime is closed");
    }

    #[tokio::test]
    async fn a_plugin_that_needs_more_is_never_started() {
        let runtime = Runtime::builder().build();
        let newer = PluginManifest::new("irc", 7);
        let features = vec!["inbox".to_owned(), "polls".to_owned()];
        for (manifest, expected) in [
            (newer.clone(), "contract-too-new: the plugin \"irc\" needs contract version 7,"),
            (newer.with_features(features.clone()), "version 2, without the features [\"polls\"]"),
            (PluginManifest::new("irc", 1).with_features(features), "[\"polls\"]"),
            (PluginManifest::new("irc", 0), "invalid-input: contractVersion"),
            (PluginManifest::new(" ", 1), "invalid-input: id"),
        ] {
            let refusal = refusal(&runtime, manifest).await;
            assert!(refusal.contains(expected), "{refusal}");
        }
    }
}
