//! Orders of inputs that are too narrow for a test with real time to hit.

use super::*;
use crate::{
    durable::settings::InboxSettings,
    store::queue::{Answered, Next},
    types::InboxOptions,
};

/// The effects of `inputs` on a fresh event that has been admitted.
fn effects(inputs: impl IntoIterator<Item = Input>) -> Vec<Effect> {
    let options = InboxOptions::new("chat").with_max_attempts(1).with_failure_reply("sorry");
    let rules = InboxSettings::new(&options, None).unwrap();
    let fresh = Event { state: State::Claimed, facts: Facts::default() };
    let admitted = [Input::Start, Input::Admitted(ChannelTurnAdmission::dispatch())];
    let event =
        admitted.into_iter().fold(fresh, |event, input| transition(event, input, &rules, 0).0);
    let (_, effects) = inputs.into_iter().fold((event, Vec::new()), |(event, mut all), input| {
        let (event, effects) = transition(event, input, &rules, 0);
        all.extend(effects);
        (event, all)
    });
    effects
}

fn saves(effects: &[Effect]) -> Vec<&Update> {
    effects
        .iter()
        .filter_map(|it| if let Effect::Save(update) = it { Some(update) } else { None })
        .collect()
}

fn failed() -> Input {
    Input::StagesEnded(TurnSummary {
        failure: Some(Failure::ordinary("no")),
        can_reply: true,
        ..TurnSummary::default()
    })
}

#[test]
fn finals_that_come_just_after_an_interrupt_are_not_stored_and_the_event_says_aborted() {
    let effects = effects([
        Input::Interrupted,
        Input::Finals { are_last: true },
        failed(),
        Input::TurnEnded(None),
    ]);
    let saves = saves(&effects);
    assert_eq!(
        Vec::from_iter(saves.iter().map(|it| it.progress.answered)),
        [Answered::Superseded; 2]
    );
    assert!(matches!(saves[1].end.unwrap().next, Next::Done { .. }));
    assert!(saves[1].result.as_ref().unwrap().contains(r#""noReply":"aborted""#));
}

#[test]
fn an_interrupt_just_after_the_finals_leaves_them_stored() {
    let counted = Input::SendsCounted(SendCount { open: 1, ..SendCount::default() });
    let effects = effects([
        Input::Finals { are_last: true },
        Input::Interrupted,
        failed(),
        Input::TurnEnded(None),
        counted,
    ]);
    let last = *saves(&effects).last().unwrap();
    assert_eq!(last.progress.answered, Answered::Wholly);
    assert!(
        last.end.unwrap().next.delay_ms().is_some()
            && !last.result.as_ref().unwrap().contains("noReply")
    );
}

#[test]
fn the_dead_letter_is_stored_before_its_failure_reply_goes_out() {
    let effects = effects([failed(), Input::DeliveryBegins]);
    let [.., Effect::Save(update), Effect::Answer(Answer::GoOn)] = &effects[..] else {
        panic!("{effects:?}")
    };
    assert_eq!(
        (update.progress.answered, update.error.as_deref()),
        (Answered::GivenUp, Some("no"))
    );
}

#[test]
fn nothing_is_written_or_allowed_once_the_claim_is_lost() {
    let effects =
        effects([Input::ClaimLost, Input::DeliveryBegins, failed(), Input::TurnEnded(None)]);
    assert!(matches!(effects[..], [Effect::AbortTurn, Effect::SetTimer { .. }]), "{effects:?}");
}
