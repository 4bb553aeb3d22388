//! `bench`: its statistics on made-up samples, and the command on real targets.

mod command;
mod statistics;
