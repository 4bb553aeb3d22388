//! A client of `--metrics-addr`: the metrics and the two probes.

use super::control::Client;
use super::deed::Answer;
use super::fact::Fact;
use super::launch::Launch;
use super::ports::Port;
use super::sandbox::World;
use crate::types::{Outcome, Setting, Stop, ensure_eq, mismatch};

pub struct MetricsClient<'w> {
    world: &'w World<'w>,
    pub port: Port,
}

impl<'w> MetricsClient<'w> {
    pub fn new(world: &'w World) -> Outcome<Self> {
        Ok(MetricsClient {
            world,
            port: Port::reserve()?,
        })
    }

    pub fn serve_from(&self, launch: Launch<'w>) -> Launch<'w> {
        launch.set(Setting::Metrics, self.port.address)
    }

    pub fn expect_status(&self, path: &str, status: u16) -> Outcome {
        ensure_eq(&format!("the status of {path}"), status, self.get(path)?.0)
    }

    /// The RFC does not say where a health probe is served, so a `must` that needs one applies only
    /// if it is served here.
    pub fn require(&self, path: &str) -> Outcome {
        match self.get(path)?.0 {
            404 => Err(Stop::Inapplicable(format!(
                "the target serves no {path} beside its metrics"
            ))),
            _ => Ok(()),
        }
    }

    pub fn metric(&self, name: &str, label: &str) -> Outcome<f64> {
        Ok(metric_in(&self.get("/metrics")?.1, name, label))
    }

    pub fn get(&self, path: &str) -> Outcome<(u16, String)> {
        let agent = Client::default().agent(self.world.timeout());
        let fetch = || {
            let mut response = agent
                .get(format!("http://{}{path}", self.port.address))
                .call()?;
            Ok((
                response.status().as_u16(),
                response.body_mut().read_to_string()?,
            ))
        };
        let (status, text) = fetch()
            .map_err(|error: ureq::Error| mismatch(format!("an answer from {path}"), error))?;
        let samples: Vec<&str> = text.lines().filter(|line| !line.starts_with('#')).collect();
        let words = format!("{path}: HTTP {status} {}", samples.join("; "));
        let (path, body) = (path.into(), text.clone());
        let page = Answer::Page { path, status, body };
        self.world.timeline.record(Fact::Control(page, words));
        Ok((status, text))
    }
}

/// The sum of a metric's samples whose labels include `label`. A counter that has not been touched
/// may be left out, so no sample reads as zero.
pub fn metric_in(page: &str, name: &str, label: &str) -> f64 {
    let value = |line: &str| {
        let rest = line
            .strip_prefix(name)
            .filter(|rest| rest.starts_with([' ', '{']))?;
        let (labels, sample) = rest.rsplit_once('}').unwrap_or(("", rest));
        labels
            .contains(label)
            .then(|| sample.split_whitespace().next()?.parse::<f64>().ok())?
    };
    page.lines()
        .filter_map(value)
        .fold(0.0, |sum, sample| sum + sample)
}
