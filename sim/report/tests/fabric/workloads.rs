//! Patterns of flows, files of flow sizes, and completion times by size.

use crate::support::{example, page, run, scenario, words};
use roce_net::host::settings::Amount;
use roce_net::scenario::Flow;
use roce_report::Completion;
use roce_spec::source::InputError;
use std::collections::BTreeSet;

const SIXTEEN: &str = r#"
topology = { kind = "leaf-spine", hosts = 16, hosts_per_leaf = 4 }
flow.f = { from = "host", size = "1KB" }
"#;

fn pairs(overrides: &str) -> Vec<(usize, usize)> {
    scenario(SIXTEEN, overrides).flows.iter().map(|flow| (flow.source, flow.destination)).collect()
}

fn bytes(flow: &Flow) -> u64 {
    let Amount::Bytes(bytes) = flow.transfer.amount else { panic!("{flow:?}") };
    bytes
}

/// The sizes of 2,400 flows that are drawn from a file.
fn drawn(contents: &str) -> Result<Vec<u64>, InputError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sizes.txt");
    std::fs::write(&path, contents).unwrap();
    let overrides = ["flow.f={pattern='all',count=10}".into(), format!("flow.f.sizes={}", path.display())];
    Ok(roce_scenario::parse("test.toml", SIXTEEN, &overrides)?.flows.iter().map(bytes).collect())
}

#[test]
fn a_permutation_gives_each_host_one_other_and_follows_the_seed() {
    let all: BTreeSet<_> = (1..=20).map(|seed| pairs(&format!("flow.f.pattern=permutation seed={seed}"))).collect();
    assert_eq!(all.len(), 20);
    for pairs in all {
        assert!(pairs.iter().enumerate().all(|(host, &(source, destination))| host == source && host != destination));
        assert_eq!(pairs.iter().map(|(_, destination)| destination).collect::<BTreeSet<_>>().len(), 16);
    }
}

#[test]
fn incasts_and_all_to_all_have_their_senders() {
    assert_eq!(BTreeSet::from_iter(pairs("flow.f.pattern=all-to-all")).len(), 16 * 15);
    assert_eq!(pairs("flow.f={pattern='incast',to='host3'}").len(), 15);
    let some = pairs("flow.f={pattern='incast',to='rack0',senders=5}");
    assert!(
        BTreeSet::from_iter(&some).len() == 20
            && some.chunks(5).all(|group| group.iter().all(|pair| pair.1 == group[0].1))
    );
}

#[test]
fn poisson_arrivals_offer_their_load_with_exponential_gaps() {
    let flows = example("leaf-spine.toml", "flow.mix.duration=50ms").flows;
    let offered = flows.iter().map(bytes).sum::<u64>() as f64 / (32.0 * 12.5e9 * 0.05);
    assert!((0.19..0.21).contains(&offered), "{offered}");
    let starts: Vec<u64> = flows.iter().map(|flow| flow.transfer.start).collect();
    let mean_gap = starts[starts.len() - 1] / starts.len() as u64;
    let long = starts.windows(2).filter(|pair| pair[1] - pair[0] > mean_gap).count() as f64 / starts.len() as f64;
    assert!((long - (-1.0_f64).exp()).abs() < 0.01, "{long} of the gaps are above their mean");
    assert_eq!(flows.iter().map(|flow| (flow.source, flow.destination)).collect::<BTreeSet<_>>().len(), 32 * 31);
}

#[test]
fn sizes_follow_their_curve_however_it_is_written() {
    let sizes = drawn("1000 50\n1000 60\n2000 60\n10000 100\n").unwrap();
    let share = |most: u64| sizes.iter().filter(|&&size| size <= most).count() as f64 / sizes.len() as f64;
    for (most, expected) in [(999, 0.0), (1000, 0.6), (1999, 0.6), (6000, 0.8), (10_000, 1.0)] {
        assert!((share(most) - expected).abs() < 0.03, "{} up to {most}", share(most));
    }
    for text in [
        "\u{feff}1000\t0.5\r\n1000\t0.6\r\n\r\n2e3\t0.6\r\n1e+04\t1.0",
        "bytes,percent\n1000,50\n1000,60\n2000,60\n10000,100\n",
        "# sizes\n1KB; 50%\n1 KB; 60 %\n2kB; 60%\n10KB; 100%\n",
    ] {
        assert!(drawn(text).unwrap() == sizes, "{text:?}");
    }
}

#[test]
fn bad_workloads_are_refused_with_the_cause() {
    for (text, cause) in [
        ("", "has no sizes"),
        ("10 0\n20 97\n", "its last share is 97"),
        ("10 50\n5 100\n", "sizes.txt:2: the size or the share is below"),
        ("10 0\n10,000 100\n", "sizes.txt:2: this line has 3 values"),
        ("<10 90\n20 100\n", "sizes.txt:1: the size"),
        ("size share\nsmall 90\n20 100\n", "sizes.txt:2: the size"),
        ("size;share\n1.000;90\n100.000;100\n", "sizes.txt:2: the size \"1.000\" can be read in two ways"),
        ("size(KB) share\n10 100\n", "sizes.txt:1: the heading says that the sizes are in KB"),
        ("10 0.5%\n20 1%\n", "its last share is 1"),
        ("10 0\n20 all\n", "the share cannot be \"all\""),
    ] {
        let error = drawn(text).expect_err(text).to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
    for (keys, cause) in [
        ("pattern='poisson',duration='1ms'", "`load` is missing"),
        ("pattern='poisson',load='50%',duration='1s'", "more than 4000000 flows"),
        ("pattern='poisson',load=0,duration='1ms'", "no flow arrives"),
        ("pattern='poisson',load=0.5,duration='1ms',from='host0'", "send to itself"),
        ("pattern='permutation',from='host0'", "send to itself"),
        ("pattern='permutation',load=0.5", "has no such key"),
        ("pattern='incast'", "`to` is missing"),
        ("pattern='incast',to='host0',senders=16", "from 1 to 15"),
    ] {
        let error = roce_scenario::parse("test.toml", SIXTEEN, &words(&format!("flow.f={{{keys}}}")))
            .map(drop)
            .expect_err(keys);
        assert!(error.to_string().contains(cause), "{keys}: {error}");
    }
}

#[test]
fn completion_is_told_for_each_decade_of_size() {
    let fabric = example("leaf-spine.toml", "flow.mix.duration=100us failure.uplink.start=50us");
    let outcome = run(&fabric);
    let Completion { all, by_size } = Completion::new(&outcome);
    assert_eq!((all.finished, by_size.iter().map(|class| class.flows).sum()), (fabric.flows.len(), fabric.flows.len()));
    let small = outcome.flows.iter().filter(|flow| (1001..=10_000).contains(&flow.bytes));
    let (count, worst) = (small.clone().count(), small.filter_map(|flow| flow.slowdown()).fold(0.0, f64::max));
    assert_eq!((by_size[1].up_to_bytes, by_size[1].flows), (Some(10_000), count));
    assert!((by_size[1].slowdown.unwrap().p99_9 - worst).abs() < 1e-4);
    let page = page(&fabric, &outcome, &[]);
    assert!(page.contains("Slowdown by flow size") && page.contains("<td>1 KB to 10 KB</td>") && !page.contains("NaN"));
}
