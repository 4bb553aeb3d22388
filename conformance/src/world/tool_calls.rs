//! Has the mock model call a mock server's tool.

use super::mcp::{TOOL, tool_of};
use super::model::{Model, ModelCall, Reply};
use super::server::{INBOX, Server};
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
        Ok(self.reply(self.request_in_second_place(self.expect_tool(&server.tool())?)))
    }

    /// Asks for the inbox's tool first, if it is offered, since a step's second tool call is the
    /// one that a daemon gets wrong.
    pub fn request_in_second_place(&self, tool: &str) -> Reply {
        let first = self.tool(&tool_of(INBOX)).filter(|first| *first != tool);
        self.request_for_tools(&Vec::from_iter(first.into_iter().chain([tool])))
    }

    /// Asks for the tool of every mock that it offers, the inbox's first.
    pub fn request_for_each_tool(&self) -> Option<Reply> {
        let mut tools = self.tools();
        tools.retain(|name| name.contains(TOOL));
        tools.sort_by_key(|name| !name.ends_with(&tool_of(INBOX)));
        (!tools.is_empty()).then(|| self.request_for_tools(&tools))
    }

    /// Asks for what `first` does, and then for the tool of every mock, if it allows several.
    pub fn behind(&self, first: Reply) -> Reply {
        let rest = self
            .request_for_each_tool()
            .filter(|_| self.allows_several_tools());
        let rest = rest.iter().flat_map(Reply::uses);
        Reply::Tools {
            uses: first.uses().iter().chain(rest).cloned().collect(),
            tokens: first.tokens(),
        }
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
