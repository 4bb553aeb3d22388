use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    // `include_dir!` does not notice a file that is added.
    println!("cargo::rerun-if-changed=fixtures");
    println!("cargo::rerun-if-changed=golden");

    // The suite starts itself thousands of times, as a server or a reaper. Relocating a
    // position-independent binary would be most of what that costs.
    if env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg=-no-pie");
    }
    build_the_empty_program()
}

/// The baseline of `bench`, which has no compiler when it runs. Nothing else needs a static C
/// library, so without one the file is left empty and only that gate is refused.
fn build_the_empty_program() -> io::Result<()> {
    let folder = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    let (source, program) = (folder.join("empty.c"), folder.join("empty"));
    fs::write(&source, "int main(void) { return 0; }\n")?;
    let mut compiler = cc::Build::new().opt_level(2).get_compiler().to_command();
    compiler
        .args(["-static", "-s", "-o"])
        .args([&program, &source]);
    if !compiler.status()?.success() {
        println!("cargo::warning=no static C library, so `bench` will need --against");
        fs::write(&program, "")?;
    }
    Ok(())
}
