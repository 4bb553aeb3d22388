//! Has the mock model call a mock server's tool.

use super::model::{Model, ModelCall, Reply};
use super::server::Server;
use super::timeline::Mark;
use crate::types::{Outcome, ensure};

impl Model {
    /// Asks for the server's tool in each run's first step, and then answers.
    pub fn use_tool_once(&self, server: &Server) {
        let tool = server.tool();
        self.reply_with(move |call| {
            let offered = call.tool(&tool).filter(|_| call.step() == 1);
            Some(offered.map_or(Reply::Answer, |name| call.tool_request(name)))
        });
    }
}

impl ModelCall {
    /// Answers a held call by asking for the server's tool.
    pub fn ask_for(&self, server: &Server) -> Outcome<Mark> {
        Ok(self.reply(self.tool_request(self.expect_tool(&server.tool())?)))
    }

    pub fn expect_result_from(&self, server: &Server) -> Outcome {
        let expected = format!("the tool's result ({}) to reach the model", server.result());
        ensure(
            self.text().contains(&server.result()),
            expected,
            self.last_message(),
        )
    }
}
