//! The rows of pairing. The changes to one channel take turns, on every replica.

use super::{
    StoreHandle, random_id,
    sql::{Json, Script, Slot, Tx, params, to_json},
};
use crate::{
    account::Account,
    error::Result,
    pairing::request::{LIFETIME_MS, Requester, has_id, ids},
    types::{PairingRequest, RemoveAllowFromResult, UpsertPairingRequestResult},
};

const PENDING: &str = "SELECT request FROM turnkit_pairing_requests
                       WHERE channel = $1 AND expires_at > $now ORDER BY id";
const APPROVED: &str =
    "SELECT sender FROM turnkit_approved WHERE channel = $1 AND account = $2 ORDER BY id";

impl StoreHandle {
    pub(crate) async fn pairing_requests(&self, channel: String) -> Result<Vec<PairingRequest>> {
        let found = self.read(channel, |tx, channel| Box::pin(tx.all(PENDING, params![&*channel])));
        Ok(found.await?.into_iter().map(|Json(request)| request).collect())
    }

    pub(crate) async fn approved_ids(&self, account: Account) -> Result<Vec<String>> {
        self.read(account, |tx, it| Box::pin(tx.all(APPROVED, params![&it.channel, &it.id]))).await
    }

    /// The accounts that have requests or approved ids.
    pub(crate) async fn pairing_accounts(&self) -> Result<Vec<Account>> {
        let approved = "SELECT DISTINCT channel, account FROM turnkit_approved";
        let pending = "SELECT request FROM turnkit_pairing_requests WHERE expires_at > $now";
        self.read((), move |tx, ()| {
            Box::pin(async move {
                let mut names = tx.all::<(String, String)>(approved, params![]).await?;
                let pending = tx.all::<Json<PairingRequest>>(pending, params![]).await?;
                names.extend(pending.into_iter().map(|Json(it)| (it.channel, it.account_id)));
                names.sort();
                names.dedup();
                Ok(names.into_iter().map(|(channel, id)| Account { channel, id }).collect())
            })
        })
        .await
    }

    pub(crate) async fn upsert_pairing_request(
        &self,
        requester: Requester,
    ) -> Result<UpsertPairingRequestResult> {
        self.write(requester, |tx, requester| Box::pin(upsert(tx, requester))).await
    }

    /// Approves the channel's first request that `is_meant`, and gives its id.
    pub(crate) async fn approve_pairing(
        &self,
        channel: String,
        is_meant: impl Fn(&PairingRequest) -> bool + Send + 'static,
    ) -> Result<Option<String>> {
        self.write((channel, is_meant), |tx, (channel, is_meant)| {
            Box::pin(async move {
                let (_, pending) = lock_pending(tx, channel).await?;
                let Some(request) = pending.into_iter().find(is_meant) else { return Ok(None) };
                approve(tx, &request).await?;
                Ok(Some(request.id))
            })
        })
        .await
    }

    pub(crate) async fn revoke_pairing(
        &self,
        account: Account,
        id: String,
    ) -> Result<RemoveAllowFromResult> {
        self.write((account, id), |tx, (account, id)| Box::pin(revoke(tx, account, id))).await
    }
}

/// Takes the channel's lock. Gives the store's clock, and the channel's live requests.
async fn lock_pending(tx: &mut Tx<'_>, channel: &str) -> Result<(u64, Vec<PairingRequest>)> {
    let (lock, mut script) = (format!("turnkit pairing {channel}"), Script::default());
    script.lock_names([lock.as_str()]);
    let now = script.add("SELECT $now", params![]);
    let pending = script.add(PENDING, params![channel]);
    let mut answers = tx.send(script).await?;
    Ok((answers.one(now)?, answers.all(pending)?.into_iter().map(|Json(it)| it).collect()))
}

async fn upsert(tx: &mut Tx<'_>, requester: &Requester) -> Result<UpsertPairingRequestResult> {
    // An expired request that is not yet swept gives way, should its code be drawn again.
    let sql = "INSERT INTO turnkit_pairing_requests (channel, code, expires_at, request)
               VALUES ($1, $2, $3, $4) ON CONFLICT (channel, code)
               DO UPDATE SET expires_at = excluded.expires_at, request = excluded.request";
    let (now, pending) = lock_pending(tx, &requester.account.channel).await?;
    let Some(request) = requester.request_among(&pending, now) else {
        return Ok(UpsertPairingRequestResult::new("", false));
    };
    if !pending.contains(&request) {
        let expires_at = request.created_at.cast_signed() + LIFETIME_MS;
        let json = to_json(&request)?;
        tx.run(sql, params![&request.channel, &request.code, expires_at, &json]).await?;
    }
    let is_new = pending.iter().all(|it| it.code != request.code);
    Ok(UpsertPairingRequestResult::new(request.code, is_new))
}

async fn approve(tx: &mut Tx<'_>, request: &PairingRequest) -> Result<()> {
    // An id that is approved already brings its other ids to the same person.
    let join = "UPDATE turnkit_approved SET person = $4 WHERE person = (SELECT person
                FROM turnkit_approved WHERE channel = $1 AND account = $2 AND sender = $3)";
    let insert = "INSERT INTO turnkit_approved (channel, account, sender, person)
                  VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
    let (person, mut script) = (random_id(), Script::default());
    for id in ids(request) {
        for sql in [join, insert] {
            script.add(sql, params![&request.channel, &request.account_id, id, person]);
        }
    }
    remove_request(&mut script, request);
    tx.finish(script).await.map(drop)
}

async fn revoke(tx: &mut Tx<'_>, account: &Account, id: &str) -> Result<RemoveAllowFromResult> {
    let remove = "DELETE FROM turnkit_approved WHERE person = (SELECT person
                  FROM turnkit_approved WHERE channel = $1 AND account = $2 AND sender = $3)
                  RETURNING sender";
    let (_, mut pending) = lock_pending(tx, &account.channel).await?;
    let removed = tx.all::<String>(remove, params![&account.channel, &account.id, id]).await?;
    pending.retain(|request| {
        request.account_id == account.id
            && (has_id(request, id) || removed.iter().any(|id| has_id(request, id)))
    });
    let mut script = Script::default();
    for request in &pending {
        remove_request(&mut script, request);
    }
    let left = script.add(APPROVED, params![&account.channel, &account.id]);
    let left: Vec<String> = tx.finish(script).await?.all(left)?;
    Ok(RemoveAllowFromResult::new(!removed.is_empty() || !pending.is_empty(), left))
}

fn remove_request<'a>(script: &mut Script<'a>, request: &'a PairingRequest) {
    let sql = "DELETE FROM turnkit_pairing_requests WHERE channel = $1 AND code = $2";
    script.add(sql, params![&request.channel, &request.code]);
}

/// Removes up to `limit` expired requests.
pub(super) fn sweep(script: &mut Script<'_>, limit: usize) -> Slot {
    let sql = "DELETE FROM turnkit_pairing_requests WHERE id = ANY (ARRAY(
                   SELECT id FROM turnkit_pairing_requests WHERE expires_at <= $now
                   LIMIT $1 FOR UPDATE SKIP LOCKED))";
    script.add(sql, params![limit])
}
