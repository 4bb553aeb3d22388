//! The streams on which the control surface pushes notifications.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use serde_json::{Value, json};

use super::{Control, EFFECTIVE, HttpResponse, messages};
use crate::types::{Era, Outcome, ensure_eq};
use crate::world::daemon::Daemon;
use crate::world::deed::{Answer, Deed};
use crate::world::fact::Fact;
use crate::world::timeline::Mark;

pub const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";

impl Control<'_> {
    /// Subscribes to a resource and to the tool list. What is pushed goes onto the timeline.
    pub fn subscribe(&self, daemon: &Daemon, uri: &str) -> Outcome {
        if self.era == Era::Old {
            self.call("resources/subscribe", json!({"uri": uri}))?
                .result()?;
        }
        self.listen(daemon, uri)
    }

    /// Opens the stream for that. In a session, it asks for nothing by itself.
    pub fn listen(&self, daemon: &Daemon, uri: &str) -> Outcome {
        let world = self.world;
        let since = world.log_action(format!("opens a stream for {uri}"));
        let open = self.prepare_stream(uri, world.timeout() * 8)?;
        let (timeline, (opened, status)) = (Arc::clone(&world.timeline), mpsc::channel());
        // Ends with the daemon's side of the connection.
        std::thread::spawn(move || {
            let response = open();
            let code = response.as_ref().map(|own| own.status().as_u16());
            let _ = opened.send(code.map_err(Clone::clone));
            for note in response.into_iter().flat_map(messages) {
                let words = format!("pushes {note}");
                timeline.record(Fact::Control(Answer::Pushed(note), words));
            }
        });
        // A server may keep even the status back until it has something to push.
        if let Ok(status) = status.recv_timeout(world.timeout()) {
            ensure_eq("the status of the notification stream", 200, status?)?;
            // Whether there is an acknowledgement is for one check to say.
            if self.era == Era::New {
                let (within, what) = (world.short_timeout(), "the daemon to be still running");
                daemon.look_for(within, since, what, |fact| pushed(fact, ACKNOWLEDGED))?;
            }
        }
        if uri == EFFECTIVE {
            world.log_deed(Deed::SubscribeToTheConfig, format!("listens for {uri}"));
        }
        Ok(())
    }

    /// Opens a stream and hangs up, whatever the answer.
    pub fn drop_a_stream(&self, uri: &str) -> Outcome {
        (self.world).log_action(format!("opens a stream for {uri}, and drops it"));
        drop(self.prepare_stream(uri, self.world.short_timeout())?());
        Ok(())
    }

    pub fn expect_pushed(&self, daemon: &Daemon, since: Mark, method: &str) -> Outcome<Value> {
        daemon.expect(since, method, |fact| pushed(fact, method))
    }

    pub fn pushed(&self, since: Mark, method: &str) -> Vec<Value> {
        self.world
            .timeline
            .collect(since, |fact| pushed(fact, method))
    }

    fn prepare_stream(
        &self,
        uri: &str,
        lasting: Duration,
    ) -> Outcome<impl FnOnce() -> Outcome<HttpResponse> + use<>> {
        if self.era == Era::Old {
            return self.prepare_http("GET", &self.client, None, lasting);
        }
        let filter = json!({"resourceSubscriptions": [uri], "toolsListChanged": true});
        let params = json!({"notifications": filter});
        let (client, request) = self.request(&self.client, "subscriptions/listen", params);
        self.prepare_http("POST", &client, Some(request.to_string()), lasting)
    }
}

fn pushed(fact: &Fact, method: &str) -> Option<Value> {
    match fact {
        Fact::Control(Answer::Pushed(note), _) if note["method"] == method => Some(note.clone()),
        _ => None,
    }
}
