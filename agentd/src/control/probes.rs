//! `/metrics`, `/healthz` and `/readyz`.

use std::sync::atomic::Ordering;

use super::SharedView;
use crate::http::server::{Request, Response};
use crate::metrics;

pub(super) fn handle(view: &SharedView, request: &Request) -> Response {
    if !matches!(request.head.method.as_str(), "GET" | "HEAD") {
        return Response::empty(405).with("allow", "GET, HEAD");
    }
    match request.path() {
        "/metrics" => Response::new(
            200,
            "text/plain; version=0.0.4; charset=utf-8",
            metrics::render(),
        ),
        "/healthz" => Response::text(200, "ok"),
        "/readyz" if view.ready.load(Ordering::Relaxed) => Response::text(200, "ready"),
        "/readyz" => Response::text(503, "not ready"),
        _ => Response::text(404, "the paths are /metrics, /healthz and /readyz"),
    }
}
