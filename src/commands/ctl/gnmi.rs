//! `ctl gnmi`: serves the switch's state over gNMI, and to Prometheus.

use super::target::Target;
use crate::console::say;
use crate::failure::Failure;
use roce_gnmi::{Server, Snapshot, TlsFiles};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to listen. Anywhere but on loopback, the three TLS files are needed
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:9339")]
    listen: String,
    /// The server's certificate, in PEM
    #[arg(long, value_name = "FILE", requires_all = ["tls_key", "tls_client_ca"])]
    tls_cert: Option<PathBuf>,
    /// Its private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// The authority that has signed the certificate of every client that may connect
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_client_ca: Option<PathBuf>,
}

pub fn run(Arguments { listen, tls_cert, tls_key, tls_client_ca }: &Arguments, target: &Target) -> Result<(), Failure> {
    let files = tls_cert.clone().zip(tls_key.clone()).zip(tls_client_ca.clone());
    let tls = files.map(|((certificates, key), client_authority)| TlsFiles { certificates, key, client_authority });
    let (server, target) = (Server::bind(listen, tls.as_ref())?, target.clone());
    let read = move || target.drive(|driver| Ok(Snapshot::read(driver)?));
    read()?;
    let how = if tls.is_some() { "with TLS" } else { "in plain text" };
    say(format!("Serving gNMI and /metrics {how} on {}", server.address().map_err(Failure::input)?));
    server.run(move || read().map_err(|failure| failure.to_string())).map(drop).map_err(Failure::input)
}
