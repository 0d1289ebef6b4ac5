//! `report.html` and `flows.csv`.

use crate::support::{PAIR, STAR, page, run, scenario};
use roce_report::write_flows;
use roce_spec::counters::Counter;

#[test]
fn the_page_stands_alone_and_a_title_stays_text() {
    let scenario = scenario(STAR, "title=<script>alert(\"&\")</script>");
    let page = page(&scenario, &run(&scenario), &[]);
    assert!(page.contains("<h1>&lt;script&gt;alert(&quot;&amp;&quot;)&lt;/script&gt;</h1>"));
    for absent in ["<script", "<link", "src=", "url(", "http", "NaN"] {
        assert!(!page.contains(absent), "{absent}");
    }
    let order =
        ["Was it lossless?", "What should change?", "XOFF", "Kmax 200 KB", "RoCE flows", "CNPs</b>", "Slowdown"];
    assert!(order.map(|words| page.find(words).expect(words)).is_sorted());
}

#[test]
fn the_page_stays_small_for_many_flows() {
    let many = "design=32x100g host.client.count=31 flow.f.to=['client','server'] flow.f.count=20 flow.f.size=3KB";
    let scenario = scenario(STAR, many);
    let outcome = run(&scenario);
    assert_eq!((scenario.flows.len(), outcome.totals().flows_unfinished), (19_220, 0));
    assert!(page(&scenario, &outcome, &[]).len() < 400_000);
}

#[test]
fn flows_csv_leaves_the_times_of_an_unfinished_flow_empty() {
    let scenario = scenario(PAIR, "flow.f.size=1000 flow.g={from='b',to='a',size='1GB',start='9us'} time_limit=10.5us");
    let mut text = Vec::new();
    write_flows(&scenario, &run(&scenario), &mut text).unwrap();
    let text = String::from_utf8(text).unwrap();
    let rows: Vec<&str> = text.lines().collect();
    assert!(rows[0].starts_with("src,dst,bytes,start_ns,fct_ns,slowdown,"));
    assert_eq!(rows[1], "a,b,1000,0,1879,1.0000,f,write,finished,1000,4.2587,0,0,0,0");
    assert_eq!(rows[2], "b,a,1000000000,9000,,,g,write,unfinished,1024,,0,0,0,0");
}

#[test]
fn the_deepest_queues_are_plotted_and_parallel_links_have_their_own_names() {
    let fabric = "topology = { kind = 'leaf-spine', hosts = 32, hosts_per_leaf = 8, spines = 2, oversubscription = 1 }
                  flow.f = { pattern = 'permutation', from = 'host', size = '400KB' }";
    let scenario = scenario(fabric, "");
    let outcome = run(&scenario);
    let peak = |switch: usize, port: usize| outcome.switches[switch].ports[port].sum(Counter::PeakBytes);
    let ports = scenario
        .switches
        .iter()
        .enumerate()
        .flat_map(|(number, switch)| (0..switch.wires.len()).map(move |port| (number, port)));
    let mut peaks: Vec<u64> = ports.map(|(switch, port)| peak(switch, port)).collect();
    peaks.sort_by_key(|&bytes| std::cmp::Reverse(bytes));
    assert_eq!(Vec::from_iter(outcome.samples.probes.iter().map(|probe| peak(probe.switch, probe.port))), peaks[..4]);
    let page = page(&scenario, &outcome, &[]);
    for probe in &outcome.samples.probes {
        let sampled = u64::from(*probe.queue_bytes.iter().max().unwrap());
        assert!(sampled * 10 > peak(probe.switch, probe.port) * 9, "{sampled}");
        let title = format!("<b>{} port {} → ", scenario.switches[probe.switch].name, probe.port);
        assert_eq!(page.matches(&title).count(), 1, "{title}");
    }
}
