//! One start of the target, built up setting by setting and translated by its dialect.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::config::{Config, config};
use super::daemon::{Daemon, Finished};
use super::deed::{Deed, Invocation};
use super::files::CONFIG_FILE;
use super::model::ModelCall;
use super::sandbox::World;
use crate::dialect::{CommandLine, Dialect, GivenSetting, RfcFile, Route};
use crate::process::SpawnRequest;
use crate::types::{Command, Gap, Mode, Outcome, Setting};

pub const INSTRUCTION: &str = "Summarise the quarterly marmalade figures.";

#[must_use]
#[derive(Clone)]
pub struct Launch<'w> {
    world: &'w World<'w>,
    command: Command,
    file: ConfigSource,
    givens: Vec<GivenSetting>,
    /// `None` leaves the mode to the file.
    default_mode: Option<Mode>,
    /// Its arguments and variables are the same in every dialect.
    request: SpawnRequest,
}

/// What is written just before the start.
#[derive(Clone)]
enum ConfigSource {
    Nothing,
    Config(Config),
    Fixture { name: String, original: RfcFile },
}

impl World<'_> {
    /// What every run needs, with the config file left as it is.
    pub fn base_launch(&self) -> Launch<'_> {
        let (command, default_mode) = (Command::Run, Some(Mode::Once));
        Launch {
            world: self,
            command,
            file: ConfigSource::Nothing,
            givens: Vec::new(),
            default_mode,
            request: SpawnRequest::default(),
        }
        .set(Setting::Config, self.config_path())
        .set(Setting::Instruction, INSTRUCTION)
        .set(Setting::Endpoint, self.model_url())
    }

    pub fn once(&self, config: &Config) -> Launch<'_> {
        Launch {
            file: ConfigSource::Config(config.clone()),
            ..self.base_launch()
        }
    }

    pub fn reactive(&self, config: &Config) -> Launch<'_> {
        self.once(config).set(Setting::Mode, Mode::Reactive)
    }

    /// A reactive daemon with the smallest config, which most checks start from.
    pub fn inbox_launch(&self) -> Launch<'_> {
        self.reactive(&self.inbox_config())
    }

    /// `loop` or `schedule`, once a second.
    pub fn periodic(&self, mode: Mode, config: &Config) -> Launch<'_> {
        self.once(config)
            .set(Setting::Mode, mode)
            .set(Setting::Interval, "1s")
    }

    /// A daemon of any kind. One that needs no server is the quicker to set up.
    pub fn long_lived(&self) -> Launch<'_> {
        if self.dialect().has(Mode::Loop) {
            self.periodic(Mode::Loop, &config())
        } else {
            self.inbox_launch()
        }
    }
}

impl<'w> Launch<'w> {
    /// Gives a setting in whichever way the dialect has.
    pub fn set(self, setting: Setting, value: impl Display) -> Self {
        self.give(setting, value, Route::Any)
    }

    pub fn switch_on(self, setting: Setting) -> Self {
        self.set(setting, true)
    }

    /// For a check that is about flags.
    pub fn flag(self, setting: Setting, value: impl Display) -> Self {
        self.give(setting, value, Route::Flag)
    }

    /// For a check that is about variables.
    pub fn variable(self, setting: Setting, value: impl Display) -> Self {
        self.give(setting, value, Route::Variable)
    }

    /// Two launches: one with the flag, and one with the variable.
    pub fn by_flag_and_variable(&self, setting: Setting, value: impl Display) -> [Self; 2] {
        [
            self.clone().flag(setting, &value),
            self.clone().variable(setting, value),
        ]
    }

    /// Gives the model's token itself, by variable where it can be, since deployments do so.
    pub fn with_token(self, token: impl Display) -> Self {
        if self.world.dialect().variable(Setting::Token).is_some() {
            self.variable(Setting::Token, token)
        } else {
            self.set(Setting::Token, token)
        }
    }

    pub fn without(mut self, setting: Setting) -> Self {
        self.givens.retain(|given| given.setting != setting);
        self.default_mode.take_if(|_| setting == Setting::Mode);
        self
    }

    /// Adds a fixture's arguments and variables, which are in the RFC's dialect.
    pub fn with_rfc_command_line(
        mut self,
        args: Vec<String>,
        mut env: Vec<(String, String)>,
    ) -> Outcome<Self> {
        if self.world.dialect().is_rfc() {
            self.request.args.extend(args);
        } else {
            let givens;
            (givens, env) = Dialect::read_rfc_command_line(&args, env)?;
            self.givens.extend(givens);
        }
        self.request.env.extend(env);
        Ok(self)
    }

    /// Makes a file in the RFC's dialect the config.
    pub fn with_file(self, name: &str, original: RfcFile) -> Self {
        let path = self.world.path(name);
        Launch {
            file: ConfigSource::Fixture {
                name: name.into(),
                original,
            },
            ..self
        }
        .set(Setting::Config, path)
    }

    /// An argument that is passed as it is.
    pub fn arg(mut self, arg: impl Display) -> Self {
        self.request.args.push(arg.to_string());
        self
    }

    /// A variable that is passed as it is.
    pub fn env(mut self, name: &str, value: impl Display) -> Self {
        self.request.env.insert(name.into(), value.to_string());
        self
    }

    pub fn edit_config(mut self, edit: impl FnOnce(&Config) -> Config) -> Self {
        if let ConfigSource::Config(config) = &mut self.file {
            *config = edit(config);
        }
        self
    }

    pub fn stdin(mut self, text: impl Display) -> Self {
        self.request.stdin = Some(text.to_string());
        self
    }

    /// Its stdout is a pipe that is full, and that nobody reads.
    pub fn with_stdout_blocked(mut self) -> Self {
        self.request.blocks_stdout = true;
        self
    }

    pub fn memory_limit(mut self, bytes: u64) -> Self {
        self.request.memory_limit = Some(bytes);
        self
    }

    /// Always both, because a target may refuse a drain timeout that is not above the quiesce.
    pub fn timeouts(self, quiesce_secs: u64, drain_secs: u64) -> Self {
        let launch = self.set(Setting::Quiesce, format!("{quiesce_secs}s"));
        launch
            .set(Setting::DrainTimeout, format!("{drain_secs}s"))
            .if_in_dialect(Setting::Quiesce)
    }

    /// Quiesce and drain timeouts that are longer than any wait of the suite's.
    pub fn long_timeouts(self) -> Self {
        let secs = self.world.timeout().as_secs() * 2 + 1;
        self.timeouts(secs, secs + 1)
            .if_in_dialect(Setting::DrainTimeout)
    }

    /// A short quiesce timeout.
    pub fn short_quiesce(self) -> Self {
        self.quiesce_of(1)
    }

    pub fn quiesce_of(self, secs: u64) -> Self {
        let drain_secs = self.world.timeout().as_secs() * 2 + 4;
        self.timeouts(secs, drain_secs)
            .if_in_dialect(Setting::DrainTimeout)
    }

    /// Writes the config file now and never again, so that the check can move or spoil it.
    pub fn prepare(self) -> Outcome<Self> {
        self.write_files()?;
        Ok(Launch {
            file: ConfigSource::Nothing,
            ..self
        })
    }

    pub fn validate(self) -> Outcome<Finished> {
        let timeout = self.world.timeout();
        self.validate_within(timeout)
    }

    pub fn validate_within(mut self, within: Duration) -> Outcome<Finished> {
        self.command = Command::Validate;
        self.spawn()?.finish_within(within)
    }

    pub fn finish(self) -> Outcome<Finished> {
        self.spawn()?.finish()
    }

    /// Runs to a clean exit, and returns the first model call.
    pub fn first_call(self) -> Outcome<Arc<ModelCall>> {
        let daemon = self.spawn()?;
        let call = daemon.expect_call(daemon.started)?;
        daemon.expect_exit(0)?;
        Ok(call)
    }

    /// Starts a reactive daemon and waits until it is idle.
    pub fn start(self) -> Outcome<Daemon<'w>> {
        let subscriptions = self.subscriptions();
        let daemon = self.spawn()?;
        daemon.await_idle(subscriptions)?;
        Ok(daemon)
    }

    /// How many subscriptions a reactive daemon will have, as far as that shows here.
    pub fn subscriptions(&self) -> usize {
        let flag = self.world.dialect().flag(Setting::Subscriptions);
        let given = self
            .givens
            .iter()
            .filter(|given| given.setting == Setting::Subscriptions)
            .count()
            + self
                .request
                .args
                .iter()
                .filter(|arg| Some(arg.as_str()) == flag)
                .count();
        let in_the_file = if let ConfigSource::Config(config) = &self.file {
            config.subscriptions()
        } else {
            0
        };
        (given + in_the_file).max(1)
    }

    pub fn spawn(self) -> Outcome<Daemon<'w>> {
        let (world, is_agent) = (self.world, self.command == Command::Run);
        // Learned now, because later the daemon's timers would run meanwhile.
        if is_agent && self.mode() == Some(Mode::Reactive) && !world.is_a_probe {
            let keeps_times = world.tolerates_lookalike_files();
            world.keeps_times.store(keeps_times, Ordering::Relaxed);
        }
        let deed = is_agent.then(|| Deed::Launch(self.invocation()));
        world.run(self.into_request()?, deed)
    }

    /// What `validate` would run, for a caller that runs it many times.
    pub fn validation_request(mut self) -> Outcome<SpawnRequest> {
        self.command = Command::Validate;
        Ok(self.world.for_the_target(self.into_request()?))
    }

    /// Also writes the files that it names.
    fn into_request(self) -> Outcome<SpawnRequest> {
        let line = self.write_files()?;
        let args = self.world.dialect().invocation(
            self.command,
            self.mode(),
            [line.args, self.request.args].concat(),
        )?;
        let env = line.env.into_iter().chain(self.request.env).collect();
        Ok(SpawnRequest {
            args,
            env,
            ..self.request
        })
    }

    /// `None` if it has an argument or a variable of the target's that is no known setting.
    fn invocation(&self) -> Option<Invocation> {
        let (args, env) = (&self.request.args, self.request.env.clone());
        let (own, env) = if self.world.dialect().is_rfc() {
            Dialect::read_rfc_command_line(args, Vec::from_iter(env)).ok()?
        } else {
            args.is_empty().then(|| (Vec::new(), Vec::from_iter(env)))?
        };
        Some(Invocation {
            mode: self.mode(),
            givens: [self.givens.clone(), own].concat(),
            env: env.into_iter().collect(),
        })
    }

    /// It takes the place of what `set` gave before.
    fn give(mut self, setting: Setting, value: impl Display, route: Route) -> Self {
        self.givens
            .retain(|given| (given.setting, given.route) != (setting, Route::Any));
        self.givens.push(GivenSetting {
            setting,
            value: value.to_string(),
            route,
        });
        self
    }

    /// For a setting whose default will do.
    fn if_in_dialect(self, setting: Setting) -> Self {
        if self.world.dialect().has(setting) {
            self
        } else {
            self.without(setting)
        }
    }

    fn mode(&self) -> Option<Mode> {
        let given = self
            .givens
            .iter()
            .rfind(|given| given.setting == Setting::Mode);
        given.map_or(self.default_mode, |given| given.value.parse().ok())
    }

    fn write_files(&self) -> Outcome<CommandLine> {
        let world = self.world;
        let line = world
            .dialect()
            .command_line(&self.givens, self.mode(), &world.path("tmp"))?;
        line.files
            .iter()
            .try_for_each(|(path, text)| world.write(path, text).map(drop))?;

        let earlier = std::mem::replace(&mut *world.extras.lock(), line.extras.clone());
        let names_a_file = self
            .givens
            .iter()
            .any(|given| given.setting == Setting::Config);
        let is_in_the_file =
            names_a_file && (line.extras == earlier || !line.extras.hold_a_setting());
        match &self.file {
            ConfigSource::Config(config) => {
                drop(world.write(CONFIG_FILE, world.render_config(config)?)?)
            }
            ConfigSource::Fixture { name, original } => {
                drop(world.write(name, world.translate(original)?)?)
            }
            ConfigSource::Nothing if is_in_the_file || line.extras.is_empty() => {}
            ConfigSource::Nothing => Err(Gap(
                "the check has no readable config file, and the dialect needs one".into(),
            ))?,
        }
        Ok(line)
    }
}
