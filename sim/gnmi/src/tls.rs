//! TLS that lets in only clients with a certificate from one authority.

use roce_spec::source::InputError;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::crypto::CryptoProvider;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig};

/// Files in PEM.
pub struct TlsFiles {
    /// The server's certificate, and then any that lead to its authority.
    pub certificates: PathBuf,
    pub key: PathBuf,
    pub client_authority: PathBuf,
}

/// `None` if the processor lacks an instruction that the cryptography uses.
fn provider() -> Option<CryptoProvider> {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;
        let features = [has!("aes"), has!("pclmulqdq"), has!("bmi1"), has!("bmi2"), has!("adx"), has!("avx2")];
        (!features.contains(&false)).then(rustls_graviola::default_provider)
    }
    #[cfg(target_arch = "aarch64")]
    {
        use std::arch::is_aarch64_feature_detected as has;
        (has!("aes") && has!("pmull") && has!("sha2")).then(rustls_graviola::default_provider)
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    None
}

fn pem_error(path: &Path, error: impl Display, wanted: &str) -> InputError {
    InputError::new(
        path.display().to_string(),
        format!("cannot be used: {error}"),
        format!("name a PEM file with {wanted}"),
    )
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, InputError> {
    let all = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let all = all.map_err(|error| pem_error(path, error, "certificates"))?;
    if all.is_empty() { Err(pem_error(path, "it has no certificate", "certificates")) } else { Ok(all) }
}

impl TlsFiles {
    pub(crate) fn acceptor(&self) -> Result<TlsAcceptor, InputError> {
        let help = "listen on loopback, behind a proxy or a tunnel that does TLS";
        let provider = Arc::new(
            provider().ok_or_else(|| InputError::new("--tls-cert", "this processor is too old for its TLS", help))?,
        );
        let of_authority =
            |error: &dyn Display| pem_error(&self.client_authority, error, "the certificate of the clients' authority");
        let of_key =
            |error: &dyn Display| pem_error(&self.key, error, "the certificate's private key, without a password");
        let mut roots = RootCertStore::empty();
        certificates(&self.client_authority)?
            .into_iter()
            .try_for_each(|root| roots.add(root))
            .map_err(|error| of_authority(&error))?;
        let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build();
        let (verifier, chain) = (verifier.map_err(|error| of_authority(&error))?, certificates(&self.certificates)?);
        let key = PrivateKeyDer::from_pem_file(&self.key).map_err(|error| of_key(&error))?;
        let config = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let config = config.and_then(|config| config.with_client_cert_verifier(verifier).with_single_cert(chain, key));
        let mut config = config.map_err(|error| of_key(&error))?;
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(Arc::new(config).into())
    }
}
