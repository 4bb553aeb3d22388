//! The daemon at ten times the usual size: `scale [FILTER...]`. It exits 1 if a target is missed.

use anyhow::Result;
use benches::Target;

fn main() -> Result<()> {
    benches::relay::serve_if_asked()?;
    let target = Target::find()?;
    println!("measuring {}\n", target.path.display());
    benches::scale::run(&target, std::env::args().skip(1).collect())
}
