//! The gateway processes.

use std::{
    io,
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver, Sender},
    time::Duration,
};

use crate::wire::{self, ToGateway, ToPlatform};

/// Tells a child that it is a gateway, and where its store is.
pub const GATEWAY_STORE: &str = "TURNKIT_CRASH_GATEWAY_STORE";

/// Names another build of this program, such as an older release's. Every second gateway runs that.
const OTHER_BUILD: &str = "TURNKIT_CRASH_OTHER_BUILD";

pub fn has_other_build() -> bool {
    std::env::var_os(OTHER_BUILD).is_some()
}

pub struct Fleet {
    started: usize,
    store: String,
    children: Vec<Child>,
    lines: (Sender<Line>, Receiver<Line>),
}

/// What a process said.
type Line = (u32, ToPlatform);

impl Fleet {
    pub fn start(store: &str, replicas: usize) -> io::Result<Self> {
        let mut fleet =
            Self { started: 0, store: store.into(), children: Vec::new(), lines: mpsc::channel() };
        (0..replicas).try_for_each(|_| fleet.spawn())?;
        Ok(fleet)
    }

    fn spawn(&mut self) -> io::Result<()> {
        let other = std::env::var_os(OTHER_BUILD).filter(|_| self.started.is_multiple_of(2));
        self.started += 1;
        let mut child = Command::new(other.map_or_else(std::env::current_exe, |it| Ok(it.into()))?)
            .args(std::env::args_os().skip(1))
            .env(GATEWAY_STORE, &self.store)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let (id, pipe, lines) = (child.id(), child.stdout.take(), self.lines.0.clone());
        std::thread::spawn(move || {
            pipe.into_iter().flat_map(wire::read).try_for_each(|line| lines.send((id, line)).ok())
        });
        self.children.push(child);
        Ok(())
    }

    /// Kills one with SIGKILL, and starts another.
    pub fn replace(&mut self, index: usize) -> io::Result<()> {
        self.children[index].kill()?;
        self.children.swap_remove(index).wait()?;
        self.spawn()
    }

    /// Makes sure that one runs this build, since an older one leaves scheduled messages waiting.
    pub fn include_own_build(&mut self) -> io::Result<()> {
        let newest_is_other = has_other_build() && self.started % 2 == 1;
        if newest_is_other { self.replace(0) } else { Ok(()) }
    }

    /// The ids of the processes. It is an error if one has ended by itself.
    pub fn processes(&mut self) -> io::Result<Vec<u32>> {
        let living = self.children.iter_mut().map(|child| match child.try_wait()? {
            None => Ok(child.id()),
            Some(status) => Err(io::Error::other(format!("a gateway ended by itself: {status}"))),
        });
        living.collect()
    }

    pub fn next_line(&self, time_limit: Duration) -> Option<Line> {
        self.lines.1.recv_timeout(time_limit).ok()
    }

    /// A message to a process that was killed goes nowhere.
    pub fn tell(&self, process: u32, message: &ToGateway) -> io::Result<()> {
        let child = self.children.iter().find(|child| child.id() == process);
        child
            .and_then(|child| child.stdin.as_ref())
            .map_or(Ok(()), |pipe| wire::write(pipe, message))
    }
}

impl Drop for Fleet {
    fn drop(&mut self) {
        for child in &mut self.children {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}
