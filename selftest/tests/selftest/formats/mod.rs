//! What is made from a report: JUnit, Markdown, the page and the matrix. `ci/pages` tries the pages
//! in a browser.

mod hostile_text;
