//! One HTTP listener for the mock model and the mock servers, which sends each request to its mock.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsAcceptor;

use super::http::{Request, Response};
use super::listeners::Listeners;
use super::mcp::Servers;
use super::model::Model;

const MAX_BODY: usize = 16 << 20;

pub fn serve(
    listeners: &Listeners,
    model: &Arc<Model>,
    servers: &Arc<Servers>,
    tls: Option<TlsAcceptor>,
) -> io::Result<SocketAddr> {
    let (model, servers) = (model.clone(), servers.clone());
    listeners.listen(move |stream| {
        let (model, servers, tls) = (model.clone(), servers.clone(), tls.clone());
        async move {
            match tls {
                Some(tls) => converse(tls.accept(stream).await?, &model, &servers).await,
                None => converse(stream, &model, &servers).await,
            }
        }
    })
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
        Some(path) => Ok(servers.serve_http(path, &request).await),
        None => model
            .serve(request)
            .await
            .ok_or_else(|| io::Error::other("hung up")),
    }
}
