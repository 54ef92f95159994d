//! Accepting connections, with or without TLS.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context as _;
use http::StatusCode;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ServerConfig, crypto};

use super::options::TlsFiles;
use super::responses::Refusal;
use super::routes::Routes;

/// With the open databases' files, this stays under the usual limit of 1024 descriptors.
const MOST_CONNECTIONS: usize = 512;
/// Connections past that, which are kept only long enough to be told so.
const MOST_REFUSED: usize = 32;
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
/// For a request's headers to arrive, and so also for a connection to be idle.
const HEADER_TIME: Duration = Duration::from_secs(30);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);

pub(super) fn acceptor(files: &TlsFiles) -> anyhow::Result<TlsAcceptor> {
    let chain: Vec<_> = CertificateDer::pem_file_iter(&files.certificate)
        .and_then(Iterator::collect)
        .with_context(|| {
            format!(
                "cannot read the certificate \"{}\"",
                files.certificate.display()
            )
        })?;
    let key = PrivateKeyDer::from_pem_file(&files.key)
        .with_context(|| format!("cannot read the key \"{}\"", files.key.display()))?;
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but needs only a C compiler"
    )]
    let provider = crypto::ring::default_provider();
    let config = ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key)
        .context("cannot use the TLS certificate with its key")?;
    Ok(Arc::new(config).into())
}

/// Never ends by itself.
pub(super) async fn accept(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    routes: &Arc<Routes>,
    connections: &GracefulShutdown,
) {
    let places = Arc::new(Semaphore::new(MOST_CONNECTIONS + MOST_REFUSED));
    while let Ok(place) = Arc::clone(&places).acquire_owned().await {
        let (stream, peer) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                crate::serve::log(format_args!("cannot accept a connection: {error}"));
                sleep(PAUSE_AFTER_FAILURE).await;
                continue;
            }
        };
        // Without it the small events of a stream are only later, never lost.
        let _ = stream.set_nodelay(true);
        let connection = Connection {
            routes: Arc::clone(routes),
            peer: peer.ip(),
            is_surplus: places.available_permits() < MOST_REFUSED,
            watcher: connections.watcher(),
            _place: place,
        };
        match tls.clone() {
            None => tokio::spawn(connection.serve(stream)),
            Some(tls) => tokio::spawn(async move {
                if let Ok(Ok(stream)) = timeout(HANDSHAKE_TIME, tls.accept(stream)).await {
                    connection.serve(stream).await;
                }
            }),
        };
    }
}

struct Connection {
    routes: Arc<Routes>,
    peer: IpAddr,
    is_surplus: bool,
    watcher: Watcher,
    _place: OwnedSemaphorePermit,
}

impl Connection {
    async fn serve(self, stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) {
        let (routes, peer, is_surplus) = (self.routes, self.peer, self.is_surplus);
        let service = service_fn(move |request: super::responses::Request| {
            let routes = Arc::clone(&routes);
            async move {
                if is_surplus {
                    let message = format!("too many connections: the limit is {MOST_CONNECTIONS}");
                    let refusal = Refusal(StatusCode::SERVICE_UNAVAILABLE, message);
                    return Ok(refusal.answer(request.into_body()).await);
                }
                Ok::<_, Infallible>(routes.respond(request, peer).await)
            }
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIME)
            .keep_alive(!is_surplus)
            .serve_connection(TokioIo::new(stream), service);
        // A client that hangs up, or does not speak HTTP, is no fault of the server's.
        let _ = self.watcher.watch(connection).await;
    }
}
