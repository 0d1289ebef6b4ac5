//! Takes connections, and hands each request to its call. gRPC and Prometheus share the port.

use crate::proto::{Empty, GetRequest, SubscribeRequest};
use crate::sampler::Sampler;
use crate::snapshot::Snapshot;
use crate::tls::TlsFiles;
use crate::{calls, subscribe};
use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use roce_driver::readings::prometheus_text;
use roce_spec::source::InputError;
use std::convert::Infallible;
use std::io;
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::{Semaphore, mpsc};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_stream::wrappers::ReceiverStream;
use tonic::body::Body;
use tonic::server::Grpc;
use tonic::{Status, Streaming};
use tonic_prost::ProstCodec;
use tower::service_fn;

const MOST_CONNECTIONS: usize = 512;
const MOST_SUBSCRIPTIONS: usize = 512;
const MOST_CALLS_IN_CONNECTION: u32 = 128;
const LONGEST_REQUEST_BYTES: usize = 64 << 10;
/// What may wait for one call's client.
const SEND_BUFFER_BYTES: usize = 64 << 10;
/// For a client's first bytes, its handshake, and its answer to a ping.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Server {
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
}

#[derive(Clone)]
struct Shared {
    sampler: Sampler,
    subscriptions: Arc<Semaphore>,
}

impl Server {
    /// `address` is `HOST:PORT`. Without `tls`, it must be on loopback.
    pub fn bind(address: &str, tls: Option<&TlsFiles>) -> Result<Self, InputError> {
        let refuse = |reason: String, help: &str| InputError::new(format!("--listen {address}"), reason, help);
        let addresses =
            address.to_socket_addrs().map_err(|error| refuse(error.to_string(), "write one such as 127.0.0.1:9339"))?;
        let addresses = Vec::from_iter(addresses);
        if tls.is_none() && !addresses.iter().all(|address| address.ip().to_canonical().is_loopback()) {
            let help = "give --tls-cert, --tls-key and --tls-client-ca, or listen on 127.0.0.1";
            return Err(refuse("anywhere but on loopback, gNMI needs TLS and client authentication".into(), help));
        }
        let tls = tls.map(TlsFiles::acceptor).transpose()?;
        let listener = TcpListener::bind(&addresses[..]);
        let help = "choose a free port, and an address of this machine";
        Ok(Self { listener: listener.map_err(|error| refuse(format!("cannot listen: {error}"), help))?, tls })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Serves until the process ends. An error of `read` goes to the clients that wait for it.
    pub fn run(self, read: impl FnMut() -> Result<Snapshot, String> + Send + 'static) -> io::Result<Infallible> {
        let shared =
            Shared { sampler: Sampler::start(read)?, subscriptions: Semaphore::new(MOST_SUBSCRIPTIONS).into() };
        let connections = Arc::new(Semaphore::new(MOST_CONNECTIONS));
        self.listener.set_nonblocking(true)?;
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            loop {
                let permit = connections.clone().acquire_owned().await;
                let Ok((stream, _)) = listener.accept().await else {
                    // The process may be out of descriptors until some client leaves.
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                };
                let (shared, tls) = (shared.clone(), self.tls.clone());
                tokio::spawn(async move {
                    // What goes wrong with a connection concerns only its client.
                    let _ = shared.connect(stream, tls).await;
                    drop(permit);
                });
            }
        })
    }
}

fn grpc<T, U>() -> Grpc<ProstCodec<T, U>>
where
    T: prost::Message + 'static,
    U: prost::Message + Default + 'static,
{
    Grpc::new(ProstCodec::default()).max_decoding_message_size(LONGEST_REQUEST_BYTES)
}

fn plain(status: StatusCode, text: String) -> Response<Body> {
    let mut response = Response::new(Body::new(text + "\n"));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8"));
    response
}

impl Shared {
    async fn connect(self, stream: TcpStream, tls: Option<TlsAcceptor>) -> io::Result<()> {
        stream.set_nodelay(true)?;
        timeout(CLIENT_TIMEOUT, stream.readable()).await??;
        match tls {
            Some(tls) => self.serve_http(timeout(CLIENT_TIMEOUT, tls.accept(stream)).await??).await,
            None => self.serve_http(stream).await,
        }
    }

    async fn serve_http(self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> io::Result<()> {
        let mut builder = auto::Builder::new(TokioExecutor::new());
        builder.http1().timer(TokioTimer::new()).header_read_timeout(CLIENT_TIMEOUT);
        builder.http2().timer(TokioTimer::new()).keep_alive_interval(CLIENT_TIMEOUT).keep_alive_timeout(CLIENT_TIMEOUT);
        builder.http2().max_concurrent_streams(MOST_CALLS_IN_CONNECTION).max_send_buf_size(SEND_BUFFER_BYTES);
        let service = hyper::service::service_fn(move |request| {
            let shared = self.clone();
            async move { Ok::<_, Infallible>(shared.answer(request).await) }
        });
        builder.serve_connection(TokioIo::new(stream), service).await.map_err(io::Error::other)
    }

    async fn answer(self, request: Request<Incoming>) -> Response<Body> {
        match request.uri().path() {
            "/gnmi.gNMI/Capabilities" => {
                let call = |_: tonic::Request<Empty>| async { Ok(calls::capabilities().into()) };
                grpc().unary(service_fn(call), request).await
            }
            "/gnmi.gNMI/Get" => {
                let call = |asked: tonic::Request<GetRequest>| {
                    let sampler = self.sampler.clone();
                    async move { calls::get(&sampler, asked.into_inner()).await.map(tonic::Response::new) }
                };
                grpc().unary(service_fn(call), request).await
            }
            "/gnmi.gNMI/Subscribe" => {
                let call = |asked: tonic::Request<_>| std::future::ready(self.subscribe(asked.into_inner()));
                grpc().streaming(service_fn(call), request).await
            }
            "/gnmi.gNMI/Set" => {
                Status::unimplemented("this server is read-only; use `roce-switch ctl set`").into_http()
            }
            "/metrics" => match self.sampler.fresh().await {
                Ok(snapshot) => plain(StatusCode::OK, prometheus_text(&snapshot.readings)),
                Err(status) => plain(StatusCode::SERVICE_UNAVAILABLE, status.message().into()),
            },
            _ => plain(StatusCode::NOT_FOUND, "This port has gNMI, and /metrics for Prometheus.".into()),
        }
    }

    fn subscribe(
        &self,
        requests: Streaming<SubscribeRequest>,
    ) -> Result<tonic::Response<ReceiverStream<subscribe::Item>>, Status> {
        let too_many = |_| Status::resource_exhausted(format!("the server has {MOST_SUBSCRIPTIONS} subscriptions"));
        let permit = self.subscriptions.clone().try_acquire_owned().map_err(too_many)?;
        let (sampler, (responses, stream)) = (self.sampler.clone(), mpsc::channel(1));
        tokio::spawn(async move {
            if let Err(status) = subscribe::serve(sampler, requests, &responses).await {
                let _ = responses.send(Err(status)).await;
            }
            drop(permit);
        });
        Ok(tonic::Response::new(stream.into()))
    }
}
