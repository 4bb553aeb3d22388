//! The steps that ask the daemon something: operator methods, metrics and probes.

use serde_json::Value;

use super::player::Player;
use crate::scenario::format::{ExpectedMetrics, OperatorCall, OperatorMethod};
use crate::types::{Name, Outcome, Stop, ensure, ensure_eq};
use crate::world::spawn_params;

impl Player<'_> {
    pub(super) fn call_operator(&mut self, call: &OperatorCall) -> Outcome {
        let (method, since) = (call.method, self.acted);
        self.cause = since;
        let process = self.process_mut()?;
        match method {
            OperatorMethod::Reload => {
                (process.reload_asked, process.reload_asked_by) = (since, None);
            }
            OperatorMethod::Drain => process.is_draining = true,
            _ => {}
        }
        let control = process.control.as_ref().ok_or_else(not_served)?;
        let params = Value::from(call.params.clone().unwrap_or_default());
        let (name, params) = match method {
            OperatorMethod::Spawn => ("tools/call".into(), spawn_params()),
            _ => (method.to_string(), params),
        };
        if call.wait == Some(false) {
            control.call_in_background(&name, params)?;
            let is_a_trigger = method == OperatorMethod::Reload && !process.is_draining;
            return match is_a_trigger {
                true => process.daemon.allow_a_reload_to_begin(since),
                false => Ok(()),
            };
        }
        let reply = control.call(&name, params)?;
        if call.fails == Some(true) {
            let is_an_error = reply.message.get("error").is_some();
            return ensure(is_an_error, format!("{method} to fail"), reply);
        }
        let result = reply.result()?;
        call.returns
            .iter()
            .flatten()
            .try_for_each(|(field, value)| {
                let expected = format!("{method} to return {field}: {value}");
                ensure(result[field] == *value, expected, &result)
            })
    }

    /// A metric may be updated just after its event is logged, so this looks until all is right.
    pub(super) fn expect_metrics(&mut self, expected: &ExpectedMetrics) -> Outcome {
        let samples = self.samples(expected)?;
        let process = self.process()?;
        let metrics = process.metrics.as_ref().ok_or_else(not_served)?;
        let probes = [("/healthz", expected.healthz), ("/readyz", expected.readyz)];
        process.daemon.eventually(|| {
            for (selector, value) in &samples {
                let (name, labels) = selector.split_once('{').unwrap_or((selector, ""));
                let seen = metrics.metric(name, labels.trim_end_matches('}'))?;
                ensure_eq(&format!("the metric {selector}"), *value, seen)?;
            }
            probes.iter().try_for_each(|(path, status)| {
                status.map_or(Ok(()), |status| metrics.expect_status(path, status))
            })
        })
    }

    /// Each metric under the target's name, with the value that it must have.
    fn samples(&self, expected: &ExpectedMetrics) -> Outcome<Vec<(String, f64)>> {
        let dialect = self.world.dialect();
        let with_result = |word| format!("{{result=\"{}\"}}", dialect.word(word));
        let (counter, gauge) = (Name::ReloadCounter, Name::GenerationGauge);
        let mut samples = Vec::new();
        for (name, labels, value) in [
            (counter, with_result("applied"), expected.reloads_applied),
            (counter, with_result("rejected"), expected.reloads_rejected),
            (gauge, String::new(), expected.generation),
        ] {
            if let Some(value) = value {
                samples.push((format!("{}{labels}", dialect.name_of(name)?), value.into()));
            }
        }
        samples.extend(expected.samples.clone().unwrap_or_default());
        Ok(samples)
    }
}

fn not_served() -> Stop {
    Stop::Broken("the target was not started to serve this".into())
}
