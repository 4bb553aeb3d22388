//! Reads and validates the policy and the runtime files. A file counts whole or not at all.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::files::{
    CronFile, Entries, GatedTool, HookFile, HooksFile, JobFile, McpFile, PolicyFile, ProfileFile,
};
use super::folder::{AgentName, Folder, RuntimeFile};
use super::hook::Hook;
use super::job::Job;
use super::resolved::{Agent, Layers, Policy, Profile};
use crate::config::document::describe::{Describe, FromText, Indexed};
use crate::config::document::{Place, Report, Source};
use crate::config::problem::{Code, Problem};
use crate::config::resolve::{inventory, rules};
use crate::config::settings::{AGENT, POLICY, RUNTIME_DIR};
use crate::config::values::NonEmpty;
use crate::config::{Config, Diagnostic, Inputs, Scope, ServerSpec};
use crate::secret::conceal;
use crate::util::text::Pipes;

const DEFAULT_AGENT: &str = "default";
const DEFAULT_MAX_HOOK_DRIVEN_TURNS: u64 = 25;

/// Reads the runtime files, and collects the errors of those that it leaves out.
struct FolderReader<'a> {
    policy: &'a Policy,
    folder: &'a Folder,
    scope: Scope,
    errors: Vec<Diagnostic>,
}

/// The flags and the policy. With errors, the result is a best effort.
pub(super) fn policy(inputs: &Inputs, config: &Config, scope: Scope) -> (Policy, Vec<Diagnostic>) {
    let mut report = Report::default();
    let agent = inputs
        .winner(&AGENT)
        .and_then(|given| report.accept(&given.place(), AgentName::from_text(&given.text)));
    let [policy_path, folder] = [&POLICY, &RUNTIME_DIR].map(|setting| {
        inputs
            .winner(setting)
            .and_then(|given| report.accept(&given.place(), NonEmpty::from_text(&given.text)))
    });
    let mut policy = Policy {
        folder: folder.map(|path| Folder(path.0.into())),
        agent_name: agent.map_or(DEFAULT_AGENT.into(), |name| name.0),
        max_hook_driven_turns: DEFAULT_MAX_HOOK_DRIVEN_TURNS,
        enable_exec: config.enable_exec.clone(),
        ..Policy::default()
    };
    if let Some(NonEmpty(path)) = policy_path {
        read_policy(&path, &mut policy, scope, &mut report);
    }
    (policy, report.finish())
}

/// Puts the runtime folder's good files into `config`, and returns the errors of the others and
/// any warnings.
pub(super) fn runtime(policy: Arc<Policy>, config: &mut Config, scope: Scope) -> Vec<Diagnostic> {
    let own_agent = Agent {
        name: policy.agent_name.clone(),
        ..Agent::default()
    };
    let mut layers = Layers {
        policy: Arc::clone(&policy),
        own_agent,
        ..Layers::default()
    };
    let mut errors = Vec::new();
    if let Some(folder) = &policy.folder {
        let mut reader = FolderReader {
            policy: &policy,
            folder,
            scope,
            errors,
        };
        match folder.exists() {
            Ok(true) => reader.everything(&mut layers, config),
            Ok(false) => {}
            Err(error) => reader.errors.push(*error),
        }
        errors = reader.errors;
    }
    layers.store_in(config);
    errors
}

/// An agent as its folder is at this moment. The error is fit for the model and the log.
pub(super) fn named_agent(policy: &Policy, name: &str) -> Result<Agent, String> {
    let name = AgentName::from_text(name).map_err(|problem| problem.msg)?;
    let folder = policy
        .folder
        .as_ref()
        .filter(|folder| folder.has_agent(&name));
    let folder = folder.ok_or_else(|| format!("there is no agent named '{}'", conceal(&name.0)))?;
    let mut reader = FolderReader {
        policy,
        folder,
        scope: Scope::Pod,
        errors: Vec::new(),
    };
    let agent = reader.agent(&name);
    // Without its profile, the agent would get more than it is meant to.
    if reader.errors.is_empty() {
        Ok(agent)
    } else {
        Err(format!(
            "the agent '{}' has a file that is not valid",
            name.0
        ))
    }
}

pub(super) fn hooks_file(
    source: &Source,
    policy: &Policy,
    scope: Scope,
) -> Result<Vec<Hook>, Vec<Diagnostic>> {
    parse(source, |file: HooksFile, root, report| {
        hooks(file.hooks.unwrap_or_default(), root, policy, scope, report)
    })
}

/// Reads `source` as an `F` and has `build` make something of it. Any error fails the whole.
pub(super) fn parse<F: Describe, T>(
    source: &Source,
    build: impl FnOnce(F, &Place<'_>, &mut Report) -> T,
) -> Result<T, Vec<Diagnostic>> {
    let mut report = Report::default();
    let document = report.parse(source);
    let root = Place::root(&document);
    let built = F::read(&root, &mut report).map(|file| build(file, &root, &mut report));
    let found = report.finish();
    built
        .filter(|_| !found.iter().any(Diagnostic::is_error))
        .ok_or(found)
}

impl FolderReader<'_> {
    fn everything(&mut self, layers: &mut Layers, config: &mut Config) {
        let (policy, scope) = (self.policy, self.scope);
        let (added, warnings) = self.file(RuntimeFile::Mcp, |source| {
            parse(source, |file: McpFile, root, report| {
                let added = added_servers(file, root, config, scope, report);
                (added, report.so_far().to_vec())
            })
        });
        self.errors.extend(warnings);
        layers.server_count = added.len();
        config.add_servers(added);
        layers.jobs = self.file(RuntimeFile::Cron, |source| {
            parse(source, |file: CronFile, root, report| {
                jobs(file.cron.unwrap_or_default(), root, &policy.jobs, report)
            })
        });
        layers.hooks = self.file(RuntimeFile::Hooks, |source| {
            hooks_file(source, policy, scope)
        });
        for name in self
            .folder
            .agents()
            .map_err(|error| self.errors.push(*error))
            .unwrap_or_default()
        {
            // Other agents are read afresh when they are named. Here they are only checked.
            let agent = self.agent(&name);
            if agent.name == policy.agent_name {
                layers.own_agent = agent;
            } else {
                layers.other_agents.insert(agent.name);
            }
        }
    }

    fn agent(&mut self, name: &AgentName) -> Agent {
        let (policy, scope) = (self.policy, self.scope);
        Agent {
            name: name.0.clone(),
            profile: self.file(RuntimeFile::AgentProfile(name), |source| {
                parse(source, |file, _, _| profile(file))
            }),
            hooks: self.file(RuntimeFile::AgentHooks(name), |source| {
                hooks_file(source, policy, scope)
            }),
        }
    }

    /// A file that is missing or bad is empty.
    fn file<T: Default>(
        &mut self,
        entry: RuntimeFile<'_>,
        read: impl FnOnce(&Source) -> Result<T, Vec<Diagnostic>>,
    ) -> T {
        let result = match self.folder.read(entry) {
            Ok(None) => return T::default(),
            Ok(Some((path, source))) => read(&source).map_err(|mut errors| {
                // The path is ours, so unlike a path from a flag it never needs concealing.
                errors
                    .iter_mut()
                    .for_each(|error| error.file = Some(path.to_string_lossy().into()));
                errors
            }),
            Err(error) => Err(vec![*error]),
        };
        result
            .map_err(|errors| self.errors.extend(errors))
            .unwrap_or_default()
    }
}

fn read_policy(path: &str, policy: &mut Policy, scope: Scope, report: &mut Report) {
    let source = Source::read(path, Pipes::Wait);
    let document = report.parse(&source);
    let root = Place::root(&document);
    let Some(file) = PolicyFile::read(&root, report) else {
        return;
    };
    policy.hooks = hooks(file.hooks.unwrap_or_default(), &root, policy, scope, report);
    policy.jobs = jobs(file.cron.unwrap_or_default(), &root, &[], report);
    policy.may_add_hooks = file
        .permissions
        .and_then(|may| may.tool)
        .is_some_and(|tools| tools.contains(&GatedTool::HooksAdd));
    policy.max_hook_driven_turns = file
        .max_hook_driven_turns
        .map_or(policy.max_hook_driven_turns, |count| count.0);

    let mut writable = policy
        .folder
        .iter()
        .flat_map(|folder| folder.paths(RuntimeFile::Hooks));
    if Path::new(path)
        .canonicalize()
        .is_ok_and(|own| writable.any(|file| file.canonicalize().is_ok_and(|file| file == own)))
    {
        report.add(
            &root,
            Problem::new(
                Code::Conflict,
                "the policy must not be the runtime hooks file, which the model writes",
            ),
        );
    }
}

fn hooks(
    listed: Entries<HookFile>,
    root: &Place<'_>,
    policy: &Policy,
    scope: Scope,
    report: &mut Report,
) -> Vec<Hook> {
    let list = root.key("hooks");
    let may_run = |program: &str| {
        scope == Scope::FileOnly || policy.enable_exec.iter().any(|path| path == program)
    };
    let build = |Indexed(index, file)| Hook::from_file(file, &list.index(index), may_run, report);
    listed.0.into_iter().filter_map(build).collect()
}

fn jobs(
    listed: Entries<JobFile>,
    root: &Place<'_>,
    of_policy: &[Job],
    report: &mut Report,
) -> Vec<Job> {
    let list = root.key("cron");
    let mut names = HashSet::new();
    let build = |Indexed(index, file): Indexed<JobFile>| {
        let name = &file.name.as_ref()?.0;
        let is_policys = of_policy.iter().any(|job| job.name == *name);
        if is_policys || !names.insert(name.clone()) {
            let owner = if is_policys {
                "the policy"
            } else {
                "this file"
            };
            let msg = format!("{owner} already has a job named '{}'", conceal(name));
            report.add(
                &list.index(index).key("name"),
                Problem::new(Code::Conflict, msg),
            );
        }
        Job::from_file(file)
    };
    listed.0.into_iter().filter_map(build).collect()
}

/// The file's servers, which must be valid beside those that `config` has.
fn added_servers(
    file: McpFile,
    root: &Place<'_>,
    config: &Config,
    scope: Scope,
    report: &mut Report,
) -> Vec<ServerSpec> {
    let list = root.key("mcp_servers");
    let (listed, taken) = (file.mcp_servers.unwrap_or_default(), &config.mcp_servers);
    let added = inventory::from_list(listed, &list, taken, report, |_| scope == Scope::Pod);
    let mut merged = config.clone();
    merged.add_servers(added.clone());
    // A config that holds the trifecta by itself has its own diagnostic.
    if let (None, Some(problem)) = (
        rules::trifecta_problem(config),
        rules::trifecta_problem(&merged),
    ) {
        report.add(&list, problem);
    }
    added
}

fn profile(file: ProfileFile) -> Profile {
    Profile {
        allowed_mcp: file
            .allowed_mcp
            .map(|names| names.into_iter().map(|name| name.0).collect()),
        tool_deny: file
            .tool_deny
            .into_iter()
            .flatten()
            .map(|name| name.0)
            .collect(),
    }
}
