//! Decides what becomes of a stranger's request, given those that are pending.

use std::{collections::BTreeMap, iter};

use crate::{
    account::{Account, check_key, check_size},
    error::Result,
    store::to_json,
    text::{non_blank, trim},
    types::{PairingRequest, UpsertPairingRequestParams},
};

pub(crate) const LIFETIME_MS: i64 = 60 * 60 * 1000;

const MAX_PENDING: usize = 3;
const MAX_ALIASES: usize = 32;
const MAX_META_BYTES: usize = 16 * 1024;

/// In an allowlist this would admit everybody.
const WILDCARD: &str = "*";

/// No I, O, 0 or 1, which people mistake for one another.
const CODE_ALPHABET: &[u8; 32] = b"23456789ABCDEFGHJKLMNPQRSTUVWXYZ";

/// A sender who asks to be admitted.
pub(crate) struct Requester {
    pub account: Account,
    /// Their request, without a code or a time.
    draft: PairingRequest,
}

impl Requester {
    pub(super) fn new(params: &UpsertPairingRequestParams) -> Result<Self> {
        let account = Account::new(&params.channel, params.account_id.as_deref())?;
        let (id, aliases) = (trim(&params.id), params.aliases.as_deref().unwrap_or_default());
        check_key("id", id)?;
        check_size("aliases", aliases.len(), "ids", MAX_ALIASES)?;
        let meta = params.meta.iter().flatten();
        let meta = meta.filter_map(|(k, text)| Some((k.clone(), non_blank(Some(text))?.into())));
        let meta = BTreeMap::<String, String>::from_iter(meta);
        let (channel, account_id) = (&*account.channel, &*account.id);
        let mut draft = PairingRequest::new(channel, account_id, id, vec![], "", meta, 0);
        check_size("meta", to_json(&draft.meta)?.len(), "bytes of JSON", MAX_META_BYTES)?;
        for (index, alias) in aliases.iter().enumerate() {
            if let Some(alias) = non_blank(Some(alias)) {
                check_key(&format!("aliases[{index}]"), alias)?;
                add_alias(&mut draft, alias);
            }
        }
        Ok(Self { account, draft })
    }

    /// Their request as it should now be stored, unless they get none.
    pub(crate) fn request_among(
        &self,
        pending: &[PairingRequest],
        now: u64,
    ) -> Option<PairingRequest> {
        if self.draft.id == WILDCARD {
            return None;
        }
        let of_account = || pending.iter().filter(|it| it.account_id == self.account.id);
        let earlier = ids(&self.draft).find_map(|id| of_account().find(|it| has_id(it, id)));
        if let Some(mut request) = earlier.cloned() {
            ids(&self.draft).for_each(|id| add_alias(&mut request, id));
            if !self.draft.meta.is_empty() {
                request.meta.clone_from(&self.draft.meta);
            }
            return Some(request);
        }
        if of_account().count() >= MAX_PENDING {
            return None;
        }
        let mut request = self.draft.clone();
        request.created_at = now;
        request.code =
            iter::repeat_with(new_code).find(|code| pending.iter().all(|it| it.code != *code))?;
        Some(request)
    }
}

pub(crate) fn ids(request: &PairingRequest) -> impl Iterator<Item = &str> {
    iter::once(&request.id).chain(&request.aliases).map(String::as_str)
}

pub(crate) fn has_id(request: &PairingRequest, id: &str) -> bool {
    ids(request).any(|it| it == id)
}

fn add_alias(request: &mut PairingRequest, alias: &str) {
    if alias != WILDCARD && !has_id(request, alias) && request.aliases.len() < MAX_ALIASES {
        request.aliases.push(alias.to_owned());
    }
}

fn new_code() -> String {
    // The low five bits of these bytes all come from the system's secure generator.
    let random = uuid::Uuid::new_v4().into_bytes();
    random[8..].iter().map(|byte| char::from(CODE_ALPHABET[usize::from(byte % 32)])).collect()
}
