//! Builds a [`Config`], one setting at a time.

use std::path::Path;

use super::resolver::{Resolver, Scope};
use super::{inventory, rules};
use crate::config::cautions;
use crate::config::document::describe::{Describe, FromText, Indexed};
use crate::config::document::{Document, Place, Report};
use crate::config::file::{ConfigFile, LimitsFile};
use crate::config::headers::{Headers, check_secret};
use crate::config::inputs::{Given, Inputs};
use crate::config::problem::{Code, Problem};
use crate::config::resolved::{Config, Limits, Pod};
use crate::config::settings::{self as set, Setting};
use crate::config::values::{ListenAddress, NonEmpty, TokenCount};
use crate::log::LogFormat;
use crate::secret::{Secret, SecretSource, conceal};

pub fn resolve(
    inputs: &Inputs,
    config: Option<&Document<'_>>,
    servers: Option<&Document<'_>>,
    scope: Scope,
    report: &mut Report,
) -> Config {
    let root = config.map_or(Place::NOWHERE, Place::root);
    let file = ConfigFile::read(&root, report);
    let complete = (config.is_none() || file.is_some()) && inputs.usage_errors().is_empty();
    let mut resolver = Resolver {
        inputs,
        file: &root,
        scope,
        report,
        complete,
        provenance: Vec::new(),
    };
    let mut config = resolver.merge(file.unwrap_or_default(), servers);
    rules::check(&config, &mut resolver);
    config.provenance = resolver.provenance;
    config
}

impl<'a> Resolver<'a> {
    fn merge(&mut self, file: ConfigFile, servers: Option<&Document<'_>>) -> Config {
        let default = Config::default();
        let mcp_servers = inventory::servers(self, file.mcp_servers, servers);
        Config {
            model: self.pick(&set::MODEL, file.model),
            max_tokens: self
                .pick(&set::MAX_TOKENS, file.max_tokens)
                .map_or(default.max_tokens, |count| count.0),
            limits: self.limits(file.limits.unwrap_or_default(), default.limits),
            subscribe: inventory::subscriptions(self, file.subscribe, &mcp_servers),
            mcp_servers,
            log_level: self
                .pick(&set::LOG_LEVEL, file.log_level)
                .unwrap_or(default.log_level),
            intelligence_headers: self.headers(file.intelligence_headers),
            mode: self.pick(&set::MODE, file.mode).unwrap_or(default.mode),
            run_id: self.pick(&set::RUN_ID, file.run_id).map(|id| id.0),
            intelligence: self.pick(&set::INTELLIGENCE, file.intelligence),
            serve_mcp: self.pick(&set::SERVE_MCP, file.serve_mcp),
            enable_exec: self.exec_paths(file.enable_exec),
            drain_timeout_secs: self
                .pick(&set::DRAIN_TIMEOUT, file.drain_timeout_secs)
                .unwrap_or(default.drain_timeout_secs),
            pod: self.pod(),
            layers: default.layers,
            provenance: Vec::new(),
        }
    }

    fn limits(&mut self, file: LimitsFile, default: Limits) -> Limits {
        Limits {
            max_steps: self
                .pick(&set::MAX_STEPS, file.max_steps)
                .map_or(default.max_steps, |count| count.0),
            max_depth: self
                .pick(&set::MAX_DEPTH, file.max_depth)
                .map_or(default.max_depth, |count| count.0),
            deadline_secs: self
                .pick(&set::DEADLINE, file.deadline_secs)
                .unwrap_or(default.deadline_secs),
            tree_token_budget: self
                .pick(&set::TREE_TOKEN_BUDGET, file.tree_token_budget)
                .map_or(default.tree_token_budget, |count| count.0),
            max_total_subagents: self
                .pick(&set::MAX_TOTAL_SUBAGENTS, file.max_total_subagents)
                .map_or(default.max_total_subagents, |count| count.0),
        }
    }

    fn pod(&mut self) -> Pod {
        self.given::<LogFormat>(&set::LOG_FORMAT);
        Pod {
            instruction: self.instruction(),
            interval: self.given(&set::INTERVAL),
            cron: self.given(&set::CRON),
            watch_config: self.given(&set::WATCH_CONFIG).unwrap_or(false),
            intelligence_token: self
                .secret(&set::INTELLIGENCE_TOKEN, &set::INTELLIGENCE_TOKEN_FILE),
            dialect: self.given(&set::INTELLIGENCE_DIALECT),
            max_output_tokens: self
                .given::<TokenCount>(&set::MAX_OUTPUT_TOKENS)
                .map(|count| count.0),
            allow_trifecta: self.given(&set::ALLOW_TRIFECTA).unwrap_or(false),
            reload_quiesce: self.given(&set::RELOAD_QUIESCE),
            connect_timeout: self.given(&set::MCP_CONNECT_TIMEOUT),
            grace: self.given(&set::POD_GRACE),
            metrics_addr: self
                .given::<ListenAddress>(&set::METRICS_ADDR)
                .map(|address| address.0),
            serve_cert: self.given(&set::SERVE_CERT),
            serve_key: self.given(&set::SERVE_KEY),
            serve_client_ca: self.given(&set::SERVE_CLIENT_CA),
            serve_bearer: self.secret(&set::SERVE_BEARER, &set::SERVE_BEARER_FILE),
            tls_ca: self.given(&set::TLS_CA),
        }
    }

    /// Chooses between a value and a file that holds it: the higher origin wins, and then the file.
    fn inline_or_file(
        &self,
        inline: &Setting,
        file: &Setting,
    ) -> (Option<&'a Given>, Option<&'a Given>) {
        match (self.inputs.winner(inline), self.inputs.winner(file)) {
            (Some(inline), Some(file)) if inline.origin > file.origin => (Some(inline), None),
            (inline, None) => (inline, None),
            (_, file) => (None, file),
        }
    }

    fn instruction(&mut self) -> Option<String> {
        let (given, text) = match self.inline_or_file(&set::INSTRUCTION, &set::INSTRUCTION_FILE) {
            (Some(inline), _) => (inline, inline.text.as_str()),
            (_, Some(file)) if self.scope == Scope::Pod => {
                let text = self.inputs.instruction_file(&file.text).as_ref();
                let text = text.map_err(|error| {
                    Problem::new(Code::Unreadable, format!("the instruction file {error}"))
                });
                (file, self.report.accept(&file.place(), text)?.trim_end())
            }
            _ => return None,
        };
        if text.trim().is_empty() {
            self.report.add(
                &given.place(),
                Problem::new(Code::Missing, "the instruction is empty"),
            );
        }
        Some(text.into())
    }

    fn secret(&mut self, inline: &Setting, file: &Setting) -> Option<SecretSource> {
        let (inline, file) = self.inline_or_file(inline, file);
        let Some(file) = file else {
            return inline.map(|given| SecretSource::Given(Secret::new(&given.text)));
        };
        let source = SecretSource::File(file.text.clone());
        if self.scope == Scope::Pod {
            self.report.accept(&file.place(), check_secret(&source));
        }
        Some(source)
    }

    fn headers(&mut self, from_file: Option<Headers>) -> Headers {
        let setting = &set::INTELLIGENCE_HEADER;
        let mut headers = self.file_value(setting, from_file);
        let flag_names = || {
            self.inputs
                .all(setting)
                .filter_map(|given| given.text.split('=').next())
        };
        headers
            .retain(|name| !flag_names().any(|overriding| overriding.eq_ignore_ascii_case(name)));
        if self.scope == Scope::Pod {
            headers.check_secrets(&self.file.key("intelligence_headers"), self.report);
        }
        for given in self.inputs.all(setting) {
            self.record_origin(setting, given.origin);
            let checked =
                headers
                    .set_from_flag(&given.text)
                    .and_then(|template| match self.scope {
                        Scope::Pod => template.sources().try_for_each(check_secret),
                        Scope::FileOnly => Ok(()),
                    });
            self.report.accept(&given.place(), checked);
            if let Some(caution) = cautions::about_header(&given.text) {
                self.report.add(&given.place(), caution);
            }
        }
        headers
    }

    /// A grant is not additive: the highest origin's list replaces the others.
    fn exec_paths(&mut self, from_file: Option<Vec<Indexed<NonEmpty>>>) -> Vec<String> {
        let setting = &set::ENABLE_EXEC;
        let mut paths = Vec::new();
        if let Some(winner) = self.inputs.winner(setting) {
            self.record_origin(setting, winner.origin);
            for given in self
                .inputs
                .all(setting)
                .filter(|given| given.origin == winner.origin)
            {
                paths.extend(
                    given
                        .items(':')
                        .filter_map(|path| self.exec_path(path, &given.place())),
                );
            }
        } else {
            let list = self.file.key("enable_exec");
            for Indexed(index, path) in self.file_value(setting, from_file) {
                paths.extend(self.exec_path(&path.0, &list.index(index)));
            }
        }
        paths.sort_unstable();
        paths.dedup();
        paths
    }

    fn exec_path(&mut self, text: &str, place: &Place<'_>) -> Option<String> {
        let NonEmpty(path) = self.report.accept(place, NonEmpty::from_text(text))?;
        if self.scope == Scope::Pod && !Path::new(&path).is_file() {
            let problem = Problem::new(
                Code::Missing,
                format!("the program {} does not exist", conceal(&path)),
            );
            self.report
                .add(place, problem.hint("give its path; PATH is not searched"));
        }
        Some(path)
    }
}
