//! What an IRC message means to the kernel.

use turnkit::{Adapter, Delivery, Event, HookResult, Turn, TurnInfo, Typing, types::*};
use turnkit_channel::{Account, Author, Command, Permission};

use crate::{incoming::Incoming, sender::LineSender};

pub(crate) struct IrcAdapter {
    pub account: Account,
    pub sender: LineSender,
}

impl Adapter for IrcAdapter {
    type Raw = Incoming;

    async fn ingest(
        &self,
        raw: &Incoming,
        _: &TurnInfo,
    ) -> HookResult<Option<NormalizedTurnInput>> {
        Ok(Some(NormalizedTurnInput::new(&raw.id, &raw.text)))
    }

    async fn resolve_turn(&self, event: Event<'_, Incoming>) -> HookResult<Turn> {
        let (raw, case) = (event.raw, event.raw.case);
        let nick = case.fold(&raw.nick);
        // Anyone can take a free nick, so an account says more. No nick has a colon.
        let id =
            raw.account.as_ref().map_or(nick.clone(), |it| case.fold(&format!("account:{it}")));
        let group = raw.channel.as_ref().map(|it| case.fold(it));
        let canonical = &|name: &str| case.fold(name);
        let author = Author { id: &id, other_id: Some(&nick), group: group.as_deref(), canonical };
        let permission = self.account.permission(author).await?;

        let is_self = case.same(&raw.nick, &raw.own_nick);
        if permission == Permission::Unpaired && group.is_none() && !is_self && !raw.is_bot {
            self.account.offer_pairing(&id, &raw.reply_to, event.info).await?;
        }
        let conversation = match group {
            // `@#room` has a session of its own, so that `#room` learns nothing of what is said there.
            Some(_) => ConversationFacts::new(ConversationKind::Group, raw.lane()),
            None => ConversationFacts::new(ConversationKind::Direct, &id),
        };
        let sender = SenderFacts::default()
            .with_id(id)
            .with_name(&raw.nick)
            .with_is_bot(raw.is_bot)
            .with_is_self(is_self);
        // The ids are folded already, and the server may tell `#É` from `#é`.
        let facts = TurnFacts::new(sender, conversation.with_case_sensitive(true))
            .with_reply(PartialReplyPlanFacts::default().with_to(&raw.reply_to))
            .with_access(permission.facts(raw.mentions_us()));
        let turn = Turn::new(facts, self.delivery(&raw.reply_to));
        Ok(Command::apply(raw.command(), turn, self.account.runtime()))
    }
}

impl IrcAdapter {
    fn delivery(&self, to: &str) -> Delivery {
        let (sender, target) = (self.sender.clone(), to.to_owned());
        let typing = Typing::new(move || {
            sender.show_typing(&target);
            async { Ok(()) }
        });
        let (sender, target) = (self.sender.clone(), to.to_owned());
        Delivery::new(move |reply, _| {
            let (sender, target) = (sender.clone(), target.clone());
            async move { sender.deliver(&target, &reply).await }
        })
        .with_durable(DurableOptions::default())
        .with_configured_prefix()
        .with_typing(typing)
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::mpsc;
    use turnkit::testing::{Conformance, ConformancePlatform, test_runtime};
    use turnkit_channel::{Access, inbox_options};

    use super::*;
    use crate::{incoming::tests::hear, sender::Request};

    fn adapter(platform: ConformancePlatform) -> IrcAdapter {
        let (requests, mut received) = mpsc::channel(8);
        tokio::spawn(async move {
            while let Some(request) = received.recv().await {
                if let Request::Say { to, text, outcome } = request {
                    platform.send(to, text);
                    _ = outcome.send(Ok(()));
                }
            }
        });
        let access = Access::default().allow(["ada", "bot"]).open_groups(["#ops"]);
        let account =
            Account::new((*test_runtime().build()).clone(), &inbox_options("irc"), access);
        let sender = LineSender { requests, state: account.state().unwrap(), nick_bytes: 3 };
        IrcAdapter { account, sender }
    }

    #[tokio::test]
    async fn the_adapter_conforms() {
        let said = |line| hear(line).unwrap();
        Conformance::new("irc", adapter)
            .answers(said(":Ada!a@h PRIVMSG bot :Good morning"), "Ada")
            .answers(said(":bob!b@h PRIVMSG #Ops :bot: when do we deploy?"), "#Ops")
            .answers(said(":bob!b@h PRIVMSG @#ops :bot: who is on call?"), "@#ops")
            .ignores(said(":bob!b@h PRIVMSG #ops :We deploy today"))
            .ignores(said(":bob!b@h PRIVMSG #other :bot: am I known here?"))
            .own_message(said(":BOT!t@h PRIVMSG #ops :Write bot: to ask me"))
            .assert()
            .await;
    }
}
