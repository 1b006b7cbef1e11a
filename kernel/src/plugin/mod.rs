//! What a plugin written in Rust implements and builds, and the host that calls it.

mod adapter;
mod agent;
mod callback;
mod delivery;
mod entry_points;
mod history_map;
mod inbox;
mod lifecycle;
mod options;
mod prepared_turns;
mod reply_host;
mod result;
mod streaming;
mod transcript;
mod turn;
mod turn_host;
mod typing;
mod unprompted;

pub use adapter::{Adapter, Event, TurnInfo};
pub(crate) use agent::Agent;
pub use agent::{AgentTurn, Replies};
pub use delivery::Delivery;
pub use history_map::HistoryMap;
pub use inbox::{Inbox, InboxSetup};
pub use lifecycle::{CONTRACT_VERSION, Plugin, RunningPlugin};
pub use options::RunOptions;
pub(crate) use prepared_turns::PreparedTurns;
pub use result::TurnResult;
pub use turn::{Assembled, Prepared, Turn};
pub use typing::Typing;
