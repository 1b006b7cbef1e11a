use std::time::Duration;

use futures_util::{StreamExt, stream};
use turnkit::{
    HookResult, Replies,
    testing::{EditablePlatform, TextAdapter, direct_facts, test_runtime},
    types::{ChunkOptions, ChunkUnit},
};

/// However an answer is cut into deltas, the chat ends as it would have without drafts, and no
/// draft passes the limit.
///
/// The input is a line such as `12`, which is the limit, and then the deltas with `^` between them.
pub fn draft(input: &[u8]) {
    let input = String::from_utf8_lossy(input);
    let Some((limit, text)) = input.split_once('\n') else { return };
    let Ok(limit @ 1..) = limit.parse::<u16>() else { return };
    let deltas = Vec::from_iter(text.split('^').map(str::to_owned));
    let answer = deltas.concat();

    let whole = show(limit, {
        let answer = answer.clone();
        move || answer.clone().into()
    });
    let streamed = show(limit, move || {
        Replies::stream(stream::iter(deltas.clone()).then(async |delta| -> HookResult<String> {
            tokio::time::sleep(Duration::from_millis(100)).await;
            Ok(delta)
        }))
    });

    let requests = streamed.requests();
    assert_eq!(streamed.visible(), whole.visible(), "{requests:?}");
    for (_, shown) in requests.iter().filter_map(|request| request.split_once(": ")) {
        assert!(shown.chars().count() <= limit.into(), "{requests:?}");
    }
    if answer.trim_ascii() == "NO_REPLY" {
        assert_eq!(requests, [""; 0]);
    }
}

fn show(limit: u16, replies: impl Fn() -> Replies + Send + Sync + 'static) -> EditablePlatform {
    let platform = EditablePlatform::new();
    let chunk = ChunkOptions::new(limit.into()).with_unit(ChunkUnit::Chars);
    let adapter = TextAdapter::new(direct_facts("ada"), platform.delivery().with_chunk(chunk));
    let mut tokio = tokio::runtime::Builder::new_current_thread();
    tokio.enable_time().start_paused(true).build().unwrap().block_on(async {
        let runtime = test_runtime().agent(move |_| std::future::ready(Ok(replies()))).build();
        runtime.run("test", &adapter, "hello".into()).await.unwrap();
        runtime.close().await;
    });
    platform
}
