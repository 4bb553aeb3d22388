//! Takes steps in a sandbox. The `Player` remembers what earlier steps have set going, and each
//! file here gives it the steps of one kind.

mod calls;
mod config_file;
mod events;
mod exits;
mod files;
mod lawful;
mod player;
mod replies;
mod scripts;
mod servers;
mod start;
mod surfaces;
mod triggers;
mod windows;

pub use player::Player;
