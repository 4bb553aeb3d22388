//! The table of exit codes.

/// Why the process ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// The work is done, or a drain completed.
    Done = 0,
    /// A failure with no code of its own.
    Failure = 1,
    /// Bad config or usage, before any side effect.
    Config = 2,
    /// The answer was cut off, and what there is of it is printed.
    Partial = 3,
    /// The model endpoint is unreachable or refusing, or its secret is unreadable.
    Intelligence = 4,
    /// The model declined the task.
    Refused = 5,
    /// An MCP server did not connect.
    Server = 6,
    /// The steps or tokens are spent.
    Budget = 7,
    /// The deadline passed.
    Deadline = 124,
    /// A drain was cut short by its timeout or a second signal.
    Forced = 143,
}
