//! The suite's end of a relay: one stdio server process.

use std::io;
use std::sync::Arc;

use hyper::HeaderMap;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::runtime::Runtime;

use super::registry::Servers;
use crate::process::frame;
use crate::process::relay::{Down, Up};
use crate::world::fact::Traffic;
use crate::world::http;

/// Starts a sandbox's servers, with a port on which their relays report.
pub fn start_servers(runtime: &Runtime) -> io::Result<Arc<Servers>> {
    let servers = Arc::new(Servers::default());
    let shared = servers.clone();
    let address = http::listen(runtime, move |relay| serve(shared.clone(), relay))?;
    servers.relay_port.get_or_init(|| address.port());
    Ok(servers)
}

async fn serve(servers: Arc<Servers>, relay: TcpStream) -> io::Result<()> {
    let (reader, mut writer) = relay.into_split();
    let mut lines = BufReader::new(reader).lines();
    let Up::Born(birth) = serde_json::from_str(&lines.next_line().await?.unwrap_or_default())?
    else {
        return Ok(());
    };
    let Some(mock) = servers.find(&birth.server) else {
        return Ok(());
    };
    let (session, outbox, mut outgoing) = mock.lock().open();
    tokio::spawn(async move {
        while let Some(order) = outgoing.recv().await {
            writer.write_all(&frame(&order)?).await?;
        }
        io::Result::Ok(())
    });
    let order = |order| drop(outbox.send(order));

    let behaviour = mock.lock().behaviour.clone();
    mock.lock().record(session, Traffic::Born(birth));
    behaviour.preamble.into_iter().for_each(order);
    if behaviour.down {
        order(Down::Exit);
    }
    while let Ok(Some(line)) = lines.next_line().await {
        let mut mock = mock.lock();
        let hint = match serde_json::from_str(&line) {
            Ok(Up::Line(text)) => {
                let message = serde_json::from_str(&text).unwrap_or(Value::String(text));
                mock.receive(session, &message, HeaderMap::new(), &outbox);
                continue;
            }
            Ok(Up::InputEnded) => Traffic::InputEnded,
            Ok(Up::Terminated) => Traffic::Terminated,
            Ok(Up::Born(_)) | Err(_) => break,
        };
        mock.record(session, hint);
        if !behaviour.stubborn {
            order(Down::Exit);
        }
    }
    mock.lock().close(session);
    Ok(())
}
