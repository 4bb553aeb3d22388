fn main() {
    // `include_dir!` does not notice a file that is added.
    println!("cargo::rerun-if-changed=fixtures");
    println!("cargo::rerun-if-changed=golden");
}
