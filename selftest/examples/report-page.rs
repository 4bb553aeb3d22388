//! `report-page html|markdown REPORT.json` prints that form of any stored report, for `ci/pages`.

use std::error::Error;

use conformance::report::{Report, html, markdown};

fn main() -> Result<(), Box<dyn Error>> {
    let words = Vec::from_iter(std::env::args().skip(1));
    let (render, file): (fn(&Report) -> _, _) = match words.as_slice() {
        [form, file] if form == "html" => (html::render, file),
        [form, file] if form == "markdown" => (markdown::render, file),
        _ => return Err("usage: report-page html|markdown REPORT.json".into()),
    };
    print!("{}", render(&Report::read(file.as_ref())?)?);
    Ok(())
}
