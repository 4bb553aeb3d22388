//! What the user sees while the checks run.

use std::sync::atomic::{AtomicUsize, Ordering};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use super::row::{Row, Status};
use super::terminal::say;

/// A shorter suite run is over before a line about its progress would help.
const FEWEST_FOR_TENTHS: u64 = 100;

/// On a terminal, a bar below the lines.
pub struct Progress {
    bar: ProgressBar,
    lines: ProgressLines,
    failed: AtomicUsize,
}

enum ProgressLines {
    /// For each check that ran, or only for those that did not pass.
    EachCheck {
        is_quiet: bool,
    },
    /// For a log, which cannot show the bar.
    EachTenth,
    None,
}

impl Progress {
    /// With a line for each check that ran, unless it passed and `quiet` is set.
    pub fn new(total: usize, quiet: bool) -> Self {
        let template = "{bar:40} {pos}/{len} checks, {elapsed}{msg}";
        let style = ProgressStyle::with_template(template);
        let bar = ProgressBar::new(total as u64)
            .with_style(style.unwrap_or(ProgressStyle::default_bar()));
        Progress {
            bar: bar.with_finish(ProgressFinish::AndClear),
            lines: ProgressLines::EachCheck { is_quiet: quiet },
            failed: AtomicUsize::new(0),
        }
    }

    /// With no line for any one check.
    pub fn brief(total: usize, quiet: bool) -> Self {
        let progress = Progress::new(total, quiet);
        let has_lines = !quiet && progress.bar.is_hidden() && total as u64 >= FEWEST_FOR_TENTHS;
        let lines = if has_lines {
            ProgressLines::EachTenth
        } else {
            ProgressLines::None
        };
        Progress { lines, ..progress }
    }

    /// For when other lines are printed meanwhile.
    pub fn hide_the_bar(&self) {
        self.bar.set_draw_target(ProgressDrawTarget::hidden());
    }

    pub fn finished(&self, row: &Row) {
        if row.status == Status::Fail {
            let failed = self.failed.fetch_add(1, Ordering::Relaxed) + 1;
            self.bar.set_message(format!(", {failed} failed"));
        }
        self.bar.inc(1);
        let (done, total) = (self.bar.position(), self.bar.length().unwrap_or(0));
        match self.lines {
            ProgressLines::EachCheck { is_quiet }
                if row.status <= Status::Error || (row.status == Status::Pass && !is_quiet) =>
            {
                (self.bar).suspend(|| say(format_args!("{:<5} {}", row.status, row.id)));
            }
            ProgressLines::EachTenth if done < total && done * 10 % total < 10 => {
                let (seconds, failed) = (self.bar.elapsed().as_secs(), self.bar.message());
                say(format_args!("{done}/{total} checks, {seconds} s{failed}"));
            }
            _ => {}
        }
    }
}
