fn main() {
    // `include_dir!` does not notice a file that is added.
    println!("cargo::rerun-if-changed=fixtures");
    println!("cargo::rerun-if-changed=golden");

    // The suite starts itself thousands of times, as a server or a reaper. Relocating a
    // position-independent binary would be most of what that costs.
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg=-no-pie");
    }
}
