//! `ctl gnmi`, as outside clients see it.

use crate::support::{Scratch, in_repository, installed};

#[test]
fn pygnmi_pyang_and_prometheus_agree_with_ctl() {
    let script = in_repository("tests/cli/gnmi_clients.py");
    Scratch::new().tool(installed("python3").arg(script).arg(env!("CARGO_BIN_EXE_roce-switch")));
}

#[test]
fn it_does_not_start_off_loopback_without_tls_or_with_half_of_it() {
    let scratch = Scratch::new();
    scratch.write("empty.pem", "");
    for (options, cause) in [
        ("--listen 0.0.0.0:0", "needs TLS and client authentication"),
        ("--listen [::]:0", "needs TLS and client authentication"),
        ("--listen 0.0.0.0:0 --tls-cert empty.pem --tls-key empty.pem", "--tls-client-ca"),
        ("--tls-cert empty.pem --tls-key empty.pem --tls-client-ca empty.pem", "it has no certificate"),
        ("--listen 9339", "write one such as 127.0.0.1:9339"),
        ("--listen 127.0.0.1:0", "cannot connect"),
    ] {
        scratch.refuse(&format!("ctl --control unix:none gnmi {options}"), cause);
    }
}
