//! The suite's end of a relay: one stdio server process.

use std::io;
use std::sync::Arc;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use super::registry::Servers;
use crate::process::frame;
use crate::process::relay::{FromRelay, ToRelay};
use crate::world::fact::Traffic;
use crate::world::listeners::Listeners;

/// Starts a sandbox's servers, with a port on which their relays report.
pub fn start_servers(listeners: &Listeners) -> io::Result<Arc<Servers>> {
    let servers = Arc::new(Servers::default());
    let shared = servers.clone();
    let address = listeners.listen(move |relay| serve(shared.clone(), relay))?;
    servers.relay_port.get_or_init(|| address.port());
    Ok(servers)
}

async fn serve(servers: Arc<Servers>, relay: TcpStream) -> io::Result<()> {
    let (reader, mut writer) = relay.into_split();
    let mut lines = BufReader::new(reader).lines();
    let FromRelay::Started(start) =
        serde_json::from_str(&lines.next_line().await?.unwrap_or_default())?
    else {
        return Ok(());
    };
    let Some(mock) = servers.at(&start.server) else {
        return Ok(());
    };
    let (session, outbox, mut outgoing) = mock.lock().open();
    tokio::spawn(async move {
        while let Some(command) = outgoing.recv().await {
            writer.write_all(&frame(&command)?).await?;
        }
        io::Result::Ok(())
    });
    let tell = |command| drop(outbox.send(command));

    let behaviour = mock.lock().behaviour.clone();
    (mock.lock().stubborn).extend(behaviour.stubborn.then_some(session));
    mock.lock().record(session, Traffic::Started(start));
    behaviour.preamble.into_iter().for_each(tell);
    if behaviour.down {
        tell(ToRelay::Exit);
    }
    while let Ok(Some(line)) = lines.next_line().await {
        let mut mock = mock.lock();
        let hint = match serde_json::from_str(&line) {
            Ok(FromRelay::Line(text)) => {
                let message = serde_json::from_str(&text).unwrap_or(Value::String(text));
                mock.receive(session, &message, None, &outbox);
                continue;
            }
            Ok(FromRelay::InputEnded) => Traffic::InputEnded,
            Ok(FromRelay::Terminated) => Traffic::Terminated,
            Ok(FromRelay::Started(_)) | Err(_) => break,
        };
        mock.record(session, hint);
        if mock.stubborn.contains(&session) {
            mock.lingering.push(outbox.clone());
        } else {
            tell(ToRelay::Exit);
        }
    }
    mock.lock().close(session);
    Ok(())
}
