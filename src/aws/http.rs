//! The HTTP client under every SDK client: proxies, a private CA, and a bound on idle connections.

use std::collections::HashSet;
use std::sync::{Mutex, OnceLock, PoisonError};

use aws_smithy_http_client::Connector;
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::{self, TlsContext, TrustStore};
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;

use super::IN_FLIGHT_PER_SERVICE;

/// The first hosts, which are all that a few regions need, each keep a connection for every call in flight.
const FIRST_HOSTS: usize = 16;
/// Later hosts keep this many. Every region of AWS together then stays within 1,024 file descriptors.
const IDLE_PER_LATER_HOST: usize = 2;

/// The metadata and container credential addresses, which no proxy can reach on our behalf.
fn is_link_local(uri: &str) -> bool {
    ["http://169.254.", "http://[fd00:ec2::"].iter().any(|prefix| uri.starts_with(prefix))
}

/// A connection keeps the buffer that its largest reply took, so these stay on the few of the `later` connector.
fn has_large_reply(request: &HttpRequest) -> bool {
    request.body().bytes().is_some_and(|body| body.starts_with(b"Action=DescribeAutoScalingGroups&"))
}

/// A client for AWS. As in the AWS CLI, a CA bundle replaces the system's roots.
pub fn client(ca_bundle: Option<&str>) -> Result<SharedHttpClient, String> {
    let trust = match ca_bundle {
        Some(path) => TrustStore::empty().with_native_roots(false).with_pem_certificate(read_bundle(path)?),
        None => TrustStore::default(),
    };
    let context = TlsContext::builder().with_trust_store(trust).build().map_err(|error| error.to_string())?;
    Ok(serve_with(Routed {
        direct: direct_connector(),
        first: proxied_connector(&context, IN_FLIGHT_PER_SERVICE),
        first_hosts: Mutex::default(),
        later: OnceLock::new(),
        context,
    }))
}

fn proxied_connector(context: &TlsContext, idle_per_host: usize) -> Connector {
    Connector::builder()
        .proxy_config(ProxyConfig::from_env())
        .pool_max_idle_per_host(idle_per_host)
        .tls_provider(tls::Provider::Rustls(tls::rustls_provider::CryptoMode::AwsLc))
        .tls_context(context.clone())
        .build()
}

/// A client for the simulator: no TLS, and no proxy whatever the environment says.
pub fn direct_client() -> SharedHttpClient {
    serve_with(direct_connector())
}

fn direct_connector() -> Connector {
    Connector::builder().proxy_config(ProxyConfig::disabled()).build_http()
}

fn serve_with(connector: impl HttpConnector + 'static) -> SharedHttpClient {
    let shared = SharedHttpConnector::new(connector);
    http_client_fn(move |_, _| shared.clone())
}

/// The SDK panics on a certificate that it cannot use, so each is tried here first.
fn read_bundle(path: &str) -> Result<Vec<u8>, String> {
    let complain = |cause: &dyn std::fmt::Display| format!("the CA bundle {path} (AWS_CA_BUNDLE or ca_bundle) {cause}");
    let pem = std::fs::read(path).map_err(|error| complain(&format_args!("cannot be read: {error}")))?;
    let usable =
        |parsed: Result<CertificateDer<'_>, _>| parsed.is_ok_and(|it| webpki::anchor_from_trusted_cert(&it).is_ok());
    let certificates: Vec<bool> = CertificateDer::pem_slice_iter(&pem).map(usable).collect();
    if certificates.is_empty() || certificates.contains(&false) {
        return Err(complain(&"is not a file of PEM certificates"));
    }
    Ok(pem)
}

#[derive(Debug)]
struct Routed {
    direct: Connector,
    first: Connector,
    first_hosts: Mutex<HashSet<String>>,
    later: OnceLock<Connector>,
    context: TlsContext,
}

impl Routed {
    fn is_among_first_hosts(&self, uri: &str) -> bool {
        let host = uri.split('/').nth(2).unwrap_or_default();
        let mut hosts = self.first_hosts.lock().unwrap_or_else(PoisonError::into_inner);
        hosts.contains(host) || (hosts.len() < FIRST_HOSTS && hosts.insert(host.to_owned()))
    }
}

impl HttpConnector for Routed {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        if is_link_local(request.uri()) {
            self.direct.call(request)
        } else if !has_large_reply(&request) && self.is_among_first_hosts(request.uri()) {
            self.first.call(request)
        } else {
            self.later.get_or_init(|| proxied_connector(&self.context, IDLE_PER_LATER_HOST)).call(request)
        }
    }
}
