//! The HTTP listener behind which the mock model and the mock servers stand.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use futures_util::{Stream, StreamExt};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited, StreamBody};
use hyper::StatusCode;
use hyper::body::{Bytes, Frame, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;

use super::mcp::Servers;
use super::model::Model;

const MAX_BODY: usize = 16 << 20;

pub type Request = hyper::Request<Bytes>;
pub type Response = hyper::Response<UnsyncBoxBody<Bytes, std::convert::Infallible>>;

pub fn serve(
    runtime: &Runtime,
    model: &Arc<Model>,
    servers: &Arc<Servers>,
    tls: Option<TlsAcceptor>,
) -> io::Result<SocketAddr> {
    let (model, servers) = (model.clone(), servers.clone());
    listen(runtime, move |stream| {
        let (model, servers, tls) = (model.clone(), servers.clone(), tls.clone());
        async move {
            match tls {
                Some(tls) => converse(tls.accept(stream).await?, &model, &servers).await,
                None => converse(stream, &model, &servers).await,
            }
        }
    })
}

/// Listens on a loopback port of the kernel's choice, with a task for each connection.
pub fn listen<F: Future<Output = io::Result<()>> + Send + 'static>(
    runtime: &Runtime,
    connected: impl Fn(TcpStream) -> F + Send + 'static,
) -> io::Result<SocketAddr> {
    let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
    let address = listener.local_addr()?;
    runtime.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let _ = stream.set_nodelay(true);
            tokio::spawn(connected(stream));
        }
    });
    Ok(address)
}

pub fn json(status: StatusCode, body: String) -> Response {
    typed(status, "application/json", Full::from(body).boxed_unsync())
}

pub fn stream(
    content_type: &'static str,
    chunks: impl Stream<Item = String> + Send + 'static,
) -> Response {
    let frames = chunks.map(|chunk| Ok(Frame::data(Bytes::from(chunk))));
    typed(
        StatusCode::OK,
        content_type,
        StreamBody::new(frames).boxed_unsync(),
    )
}

fn typed(
    status: StatusCode,
    content_type: &'static str,
    body: UnsyncBoxBody<Bytes, std::convert::Infallible>,
) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    model: &Model,
    servers: &Servers,
) -> io::Result<()> {
    let service = service_fn(|request| route(request, model, servers));
    let connection = http1::Builder::new().serve_connection(TokioIo::new(stream), service);
    connection.await.map_err(io::Error::other)
}

/// An error hangs up on the client.
async fn route(
    request: hyper::Request<Incoming>,
    model: &Model,
    servers: &Servers,
) -> io::Result<Response> {
    let (head, body) = request.into_parts();
    let body = Limited::new(body, MAX_BODY)
        .collect()
        .await
        .map_err(io::Error::other)?;
    let request = Request::from_parts(head, body.to_bytes());
    match request.uri().path().strip_prefix("/mcp/") {
        Some(path) => Ok(servers
            .serve_http(path.trim_end_matches("/v2"), &request)
            .await),
        None => model
            .serve(request)
            .await
            .ok_or_else(|| io::Error::other("hung up")),
    }
}
