//! Times from Rust the work that side-by-side.mjs times from TypeScript.

mod workload;

use std::{hint::black_box, sync::Arc, time::Instant};

use criterion::Criterion;
use futures_util::future::join_all;
use turnkit::{
    Runtime,
    types::{ReadSessionParams, ThreadId},
};
use workload::{Plugin, group_facts, session_key};

const IN_FLIGHT: usize = 64;

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    let tokio = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    contexts(&mut criterion);
    no_op_turn(&mut criterion, &tokio);
    for sessions in [1000, 1_000_000] {
        recorded_turns(&mut criterion, &tokio, sessions);
    }
}

fn contexts(criterion: &mut Criterion) {
    let runtime = Runtime::builder().build();
    let inputs: Vec<_> = (0..1000).map(|n| group_facts(n, n)).collect();
    let mut next = inputs.iter().cycle();
    criterion.bench_function("context", |bencher| {
        bencher.iter(|| runtime.build_context(black_box(next.next().unwrap())).unwrap());
    });
    let mut blank = group_facts(1, 1);
    blank.message.body = Some("\n".repeat(100_000));
    criterion.bench_function("blank-body", |bencher| {
        bencher.iter(|| runtime.build_context(black_box(&blank)).unwrap());
    });
}

fn no_op_turn(criterion: &mut Criterion, tokio: &tokio::runtime::Runtime) {
    let runtime = Runtime::builder().build();
    let fixed_context = Some(Arc::new(runtime.build_context(&group_facts(1, 1)).unwrap()));
    let plugin = Plugin { runtime, fixed_context };
    criterion.bench_function("no-op-turn", |bencher| {
        bencher.iter_custom(|turns| {
            let start = Instant::now();
            tokio.block_on(async {
                for n in 0..turns as usize {
                    plugin.run(1, n % 500).await;
                }
            });
            start.elapsed()
        });
    });
}

fn recorded_turns(criterion: &mut Criterion, tokio: &tokio::runtime::Runtime, sessions: usize) {
    let folder = tempfile::tempdir().unwrap();
    let runtime = Runtime::builder().store(folder.path().join("store.db").display().to_string());
    let plugin = Plugin { runtime: runtime.build(), fixed_context: None };
    // A prime stride, so that turns in flight together are far apart in the store.
    let room = |n: usize| n * 7919 % sessions;
    let run_together = |turns: std::ops::Range<usize>| {
        tokio.block_on(join_all(turns.map(|n| plugin.run(room(n), n))));
    };
    let mut turns = 0;
    for in_flight in [1, IN_FLIGHT] {
        criterion.bench_function(&format!("recorded-{sessions}-{in_flight}"), |bencher| {
            // Filled here, so that a benchmark that is filtered out costs nothing.
            while turns < sessions {
                run_together(turns..turns + 1000);
                turns += 1000;
            }
            bencher.iter(|| {
                run_together(turns..turns + in_flight);
                turns += in_flight;
            });
        });
    }
    for n in turns.saturating_sub(1000)..turns {
        let params = ReadSessionParams::new(session_key(room(n)));
        let entry = tokio.block_on(plugin.runtime.read_session(&params)).unwrap();
        assert_eq!(entry.unwrap().last_thread_id, Some(ThreadId::String(format!("t{n}"))));
    }
    tokio.block_on(plugin.runtime.close());
}
