//! Admits strangers: each gets a one-time code, which the operator approves.

pub(crate) mod request;
#[cfg(all(test, feature = "sqlite"))]
mod tests;

use self::request::Requester;
use crate::{
    account::{Account, check_key},
    error::Result,
    store::sweeper::SweptStore,
    text::{non_blank, trim},
    types::{
        ApprovePairingParams, ListPairingRequestsParams, PairingReplyParams, PairingRequest,
        ReadAllowFromParams, RemoveAllowFromParams, RemoveAllowFromResult,
        UpsertPairingRequestParams, UpsertPairingRequestResult,
    },
};

/// The pending requests and approved ids of a store. A change holds from the next read, on every
/// replica. It refuses no turn by itself: the plugin still sets `access.dm.decision`.
///
/// ```
/// use turnkit::{Runtime, types::*};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> turnkit::Result<()> {
/// let pairing = Runtime::builder().store(":memory:").build().pairing();
/// let request = pairing.upsert_pairing_request(&UpsertPairingRequestParams::new("irc", "ada")).await?;
/// assert!(request.created);
/// pairing.approve(&ApprovePairingParams::new("irc", request.code)).await?;
/// assert_eq!(pairing.read_allow_from_store(&ReadAllowFromParams::new("irc")).await?, ["ada"]);
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Pairing(pub(crate) SweptStore);

impl Pairing {
    /// Gives a sender's code, and makes a request if none of their ids has one.
    ///
    /// A request lives for an hour, however often it is repeated. An account holds three.
    pub async fn upsert_pairing_request(
        &self,
        params: &UpsertPairingRequestParams,
    ) -> Result<UpsertPairingRequestResult> {
        let result = self.0.get().upsert_pairing_request(Requester::new(params)?).await?;
        if result.created {
            self.0.note_expiry();
        }
        Ok(result)
    }

    /// An account's approved ids, oldest first.
    pub async fn read_allow_from_store(&self, params: &ReadAllowFromParams) -> Result<Vec<String>> {
        let account = Account::new(&params.channel, params.account_id.as_deref())?;
        self.0.get().approved_ids(account).await
    }

    /// Revokes a person: every id that was approved with `entry`, and their pending codes.
    pub async fn remove_allow_from_store_entry(
        &self,
        params: &RemoveAllowFromParams,
    ) -> Result<RemoveAllowFromResult> {
        let account = Account::new(&params.channel, params.account_id.as_deref())?;
        let entry = trim(&params.entry);
        check_key("entry", entry)?;
        self.0.get().revoke_pairing(account, entry.to_owned()).await
    }

    /// The message that gives a stranger their code, in Markdown.
    pub fn build_pairing_reply(&self, params: &PairingReplyParams) -> String {
        let PairingReplyParams { channel, id_line, code } = params;
        format!(
            "This bot does not know you yet.\n\n{id_line}\nYour pairing code:\n```\n{code}\n```\n\n\
             Its owner can let you in with:\n```\nturnkit pairing approve {channel} {code}\n```"
        )
    }

    /// The requests that wait for the operator, oldest first.
    pub async fn list_requests(
        &self,
        params: &ListPairingRequestsParams,
    ) -> Result<Vec<PairingRequest>> {
        let (channel, is_listed) = select(&params.channel, params.account_id.as_deref())?;
        let mut requests = self.0.get().pairing_requests(channel).await?;
        requests.retain(is_listed);
        Ok(requests)
    }

    /// Admits the id and aliases of the request with this code, and gives the id. A code works once.
    pub async fn approve(&self, params: &ApprovePairingParams) -> Result<Option<String>> {
        let (channel, is_listed) = select(&params.channel, params.account_id.as_deref())?;
        let code = trim(&params.code).to_ascii_uppercase();
        self.0.get().approve_pairing(channel, move |it| is_listed(it) && it.code == code).await
    }
}

/// The channel, and a test for the requests of the account. Without an account, all pass.
fn select(
    channel: &str,
    account_id: Option<&str>,
) -> Result<(String, impl Fn(&PairingRequest) -> bool + Send + use<>)> {
    let Account { channel, id } = Account::new(channel, account_id)?;
    let is_any = non_blank(account_id).is_none();
    Ok((channel, move |request: &PairingRequest| is_any || request.account_id == id))
}
