//! The suite's binary, for `ci/dist --reuse`. Cargo gives an example the features that it gives
//! tests, so linking this one rebuilds nothing after `cargo test`.

include!("../src/main.rs");
