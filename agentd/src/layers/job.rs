//! Cron jobs, and their clock as a state machine. Ticks that were missed are not made up.

use std::collections::BTreeMap;
use std::time::SystemTime;

use super::files::JobFile;
use super::scalars::CronExpression;
use crate::util::cron::Ticker;

#[derive(Debug, PartialEq)]
pub struct Job {
    pub name: String,
    pub message: String,
    pub agent: Option<String>,
    pub enabled: bool,
    timing: CronExpression,
}

/// The next tick of each job, by its name and expression.
#[derive(Default)]
pub struct Timetable(BTreeMap<(String, String), Ticker>);

impl Job {
    pub fn from_file(file: JobFile) -> Option<Self> {
        Some(Self {
            name: file.name?.0,
            message: file.message?.0,
            agent: file.agent.map(|name| name.0),
            enabled: file.enabled.unwrap_or(true),
            timing: file.schedule?,
        })
    }
}

impl Timetable {
    /// Follows `jobs`, and names those whose tick has come. One that is unchanged keeps its tick,
    /// so a reload neither skips nor repeats a run.
    pub fn due<'a>(
        &mut self,
        jobs: impl Iterator<Item = &'a Job>,
        wall: SystemTime,
    ) -> Vec<String> {
        let mut known = std::mem::take(&mut self.0);
        let mut due = Vec::new();
        for Job { name, timing, .. } in jobs {
            let key = (name.clone(), timing.expression.clone());
            let mut ticker = known
                .remove(&key)
                .unwrap_or_else(|| Ticker::new(timing.cron.clone(), wall));
            if ticker.is_due(wall) {
                due.push(name.clone());
            }
            self.0.insert(key, ticker);
        }
        due
    }

    pub fn next_tick(&self) -> Option<SystemTime> {
        self.0.values().filter_map(Ticker::next_tick).min()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::config::document::describe::FromText;

    fn job(name: &str, expression: &str) -> Job {
        let timing = CronExpression::from_text(expression).unwrap();
        Job {
            name: name.into(),
            message: "go".into(),
            agent: None,
            enabled: true,
            timing,
        }
    }

    fn at(secs: u64) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(secs)
    }

    #[test]
    fn a_job_comes_once_however_many_ticks_were_missed() {
        let (jobs, mut timetable) = ([job("a", "* * * * *")], Timetable::default());
        let due = [1, 59, 300, 300].map(|secs| timetable.due(jobs.iter(), at(secs)).len());
        assert_eq!(due, [0, 0, 1, 0]);
        assert_eq!(timetable.next_tick(), Some(at(360)));
    }

    #[test]
    fn a_reload_keeps_the_tick_of_an_unchanged_job_only() {
        let mut timetable = Timetable::default();
        timetable.due(
            ["kept", "replaced", "removed"]
                .map(|name| job(name, "* * * * *"))
                .iter(),
            at(1),
        );
        let reloaded = [
            job("kept", "* * * * *"),
            job("replaced", "0 * * * *"),
            job("added", "* * * * *"),
        ];
        assert_eq!(timetable.due(reloaded.iter(), at(60)), ["kept"]);
        assert_eq!(timetable.due(reloaded.iter(), at(120)), ["kept", "added"]);
    }
}
