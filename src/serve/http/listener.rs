//! Accepting connections, with or without TLS.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context as _;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ServerConfig, crypto};

use super::connections::{Connection, Connections};
use super::options::TlsFiles;
use super::responses::Request;
use super::routes::Routes;

const BACKLOG: u32 = 1024;
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
/// For a request's headers to arrive, and so also for a connection to be idle.
const HEADER_TIME: Duration = Duration::from_secs(30);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);

pub(super) fn acceptor(files: &TlsFiles) -> anyhow::Result<TlsAcceptor> {
    let TlsFiles { certificate, key } = files;
    let chain: Vec<_> = CertificateDer::pem_file_iter(certificate)
        .and_then(Iterator::collect)
        .with_context(|| format!("cannot read the certificate \"{}\"", certificate.display()))?;
    let key = PrivateKeyDer::from_pem_file(key)
        .with_context(|| format!("cannot read the key \"{}\"", key.display()))?;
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

/// With the usual short backlog, a burst of connections would make the system drop the next
/// client's, which is then tried again only after a second.
pub(super) fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = match address {
        SocketAddr::V4(_) => TcpSocket::new_v4()?,
        SocketAddr::V6(_) => TcpSocket::new_v6()?,
    };
    socket.set_reuseaddr(crate::os::server::MAY_REUSE_ADDRESS)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Never ends by itself.
pub(super) async fn accept(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    routes: &Arc<Routes>,
    connections: Arc<Connections>,
    shutdown: &GracefulShutdown,
) {
    loop {
        let (stream, peer) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                crate::serve::log(format_args!("cannot accept a connection: {error}"));
                sleep(PAUSE_AFTER_FAILURE).await;
                continue;
            }
        };
        // If this fails, a stream's small events are only delayed.
        let _ = stream.set_nodelay(true);
        let connection = connections.admit(peer.ip()).await;
        let (tls, routes, watcher) = (tls.clone(), Arc::clone(routes), shutdown.watcher());
        tokio::spawn(async move {
            let serving = async {
                let Some(tls) = tls else {
                    return serve(stream, &routes, &connection, watcher).await;
                };
                if let Ok(Ok(stream)) = timeout(HANDSHAKE_TIME, tls.accept(stream)).await {
                    serve(stream, &routes, &connection, watcher).await;
                }
            };
            tokio::select! {
                () = serving => {}
                () = connection.evicted() => {}
            }
        });
    }
}

async fn serve(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    routes: &Arc<Routes>,
    connection: &Arc<Connection>,
    watcher: Watcher,
) {
    let (routes, connection) = (Arc::clone(routes), Arc::clone(connection));
    let service = service_fn(move |request: Request| {
        let (routes, connection) = (Arc::clone(&routes), Arc::clone(&connection));
        async move { Ok::<_, Infallible>(routes.respond(request, &connection).await) }
    });
    let served = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIME)
        .serve_connection(TokioIo::new(stream), service);
    // A client that hangs up, or does not speak HTTP, is no fault of the server's.
    let _ = watcher.watch(served).await;
}
