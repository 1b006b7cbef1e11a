//! `turnkit pairing`

use std::process::ExitCode;

use serde::Serialize;
use serde_json::json;
use turnkit::{
    admin::Admin,
    types::{
        ApprovePairingParams, ListPairingRequestsParams, PairingRequest, ReadAllowFromParams,
        RemoveAllowFromParams,
    },
};

use super::{Options, table::Table, time};
use crate::{Outcome, terminal};

/// Lists and approves the strangers who ask to be let in, and revokes approvals.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// The bot account [default: every account].
    #[arg(long, value_name = "ID", global = true)]
    account: Option<String>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Lists the requests that wait. This is the default.
    List {
        /// A channel's id, such as irc [default: every channel].
        channel: Option<String>,
        /// List the approved ids instead.
        #[arg(long)]
        approved: bool,
    },
    /// Lets in the sender who was given a code, under all their ids.
    Approve {
        /// A channel's id, such as irc.
        channel: String,
        /// The code, in either case.
        code: String,
    },
    /// Removes a person's approved ids and pending codes.
    Revoke {
        /// A channel's id, such as irc.
        channel: String,
        /// Any of their ids.
        #[arg(allow_negative_numbers = true)]
        id: String,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Approved {
    channel: String,
    account_id: String,
    id: String,
}

pub async fn run(Args { action, account, options }: Args) -> Outcome {
    let action = action.unwrap_or(Action::List { channel: None, approved: false });
    let work = async |admin: &Admin| {
        let accounts = Accounts { admin, id: account.as_deref(), json: options.json };
        match &action {
            Action::List { channel, approved: false } => accounts.pending(channel.as_deref()).await,
            Action::List { channel, approved: true } => accounts.approved(channel.as_deref()).await,
            Action::Approve { channel, code } => accounts.approve(channel, code).await,
            Action::Revoke { channel, id } => accounts.revoke(channel, id).await,
        }
    };
    options.with_store(work).await
}

/// The account that `--account` names, or all.
struct Accounts<'a> {
    admin: &'a Admin,
    id: Option<&'a str>,
    json: bool,
}

impl Accounts<'_> {
    async fn pending(&self, channel: Option<&str>) -> Outcome {
        let mut requests = Vec::new();
        for (channel, account) in self.admin.pairing_accounts(channel, self.id).await? {
            let params = ListPairingRequestsParams::new(channel).with_account_id(account);
            requests.extend(self.admin.pairing().list_requests(&params).await?);
        }
        let headings = ["CODE", "CHANNEL", "ACCOUNT", "ID", "ALIASES", "ASKED", "ABOUT"];
        let mut table = Table::new(self.json, headings, |it: &PairingRequest| {
            let about = Vec::from_iter(it.meta.iter().map(|(key, text)| format!("{key}={text}")));
            [
                it.code.clone(),
                it.channel.clone(),
                it.account_id.clone(),
                it.id.clone(),
                it.aliases.join(", "),
                time(it.created_at.cast_signed()),
                about.join(", "),
            ]
        });
        table.print(&requests)?;
        table.end("No request is waiting.")?;
        Ok(ExitCode::SUCCESS)
    }

    async fn approved(&self, channel: Option<&str>) -> Outcome {
        let mut rows = Vec::new();
        for (channel, account) in self.admin.pairing_accounts(channel, self.id).await? {
            let params = ReadAllowFromParams::new(&*channel).with_account_id(&*account);
            for id in self.admin.pairing().read_allow_from_store(&params).await? {
                rows.push(Approved { channel: channel.clone(), account_id: account.clone(), id });
            }
        }
        let mut table = Table::new(self.json, ["CHANNEL", "ACCOUNT", "ID"], |it: &Approved| {
            [it.channel.clone(), it.account_id.clone(), it.id.clone()]
        });
        table.print(&rows)?;
        table.end("Nobody is approved.")?;
        Ok(ExitCode::SUCCESS)
    }

    async fn approve(&self, channel: &str, code: &str) -> Outcome {
        let mut params = ApprovePairingParams::new(channel, code);
        params.account_id = self.id.map(str::to_owned);
        let Some(id) = self.admin.pairing().approve(&params).await? else {
            terminal::print_error(format!(
                "no request on {channel} has that code: a code works once, and for an hour"
            ));
            return Ok(ExitCode::FAILURE);
        };
        self.report("approved", &id)
    }

    async fn revoke(&self, channel: &str, id: &str) -> Outcome {
        let mut changed = false;
        for (channel, account) in self.admin.pairing_accounts(Some(channel), self.id).await? {
            let params = RemoveAllowFromParams::new(channel, id).with_account_id(account);
            changed |= self.admin.pairing().remove_allow_from_store_entry(&params).await?.changed;
        }
        if !changed {
            terminal::print_error(format!("{id} is neither approved nor waiting on {channel}"));
            return Ok(ExitCode::FAILURE);
        }
        self.report("revoked", id)
    }

    fn report(&self, done: &str, id: &str) -> Outcome {
        if self.json {
            terminal::print_json(&json!({ done: id }))?;
        } else {
            terminal::print(format!("{} is {done}.\n", terminal::escape(id)))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
