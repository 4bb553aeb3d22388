//! Everything that release 0.1.0 made public still compiles, with the same signatures.
//!
//! The library is internal, but a path that was released stays. These functions only have to
//! type-check. `_` stands for a type that no public path names.
#![allow(dead_code, reason = "the functions are compiled, not called")]

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fmt::{Debug, Display};
use std::io::{self, Read};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use agentd::cli::{self, Exit};
use agentd::config::settings::{self, FileKey, OnReload, Setting};
use agentd::config::{
    self, Code, Config, Diagnostic, Dialect, Files, Headers, Inputs, Launch, Layer, Level, Limits,
    Loaded, LogFormat, Mode, Pod, Scope, ServerSpec, Subscription, Tag, Transport, Word,
};
use agentd::http::{
    self, Body, EventStream, Fields, Framing, HttpError, Identity, RequestHead, ResponseHead, Url,
    UrlError,
};
use serde::Serialize;
use serde_json::Value;

fn functions(inputs: &Inputs) {
    let _: Exit = cli::run([OsString::new()]);
    let _: &str = config::CONTRACT_VERSION;
    let _: fn() -> Value = config::schema;
    let _: Result<Cow<'_, str>, usize> = config::blank_comments("");
    let _: fn(&Inputs, Scope) -> Loaded = config::load;
    let _: (Loaded, Option<Vec<&'static str>>) = config::load_against(inputs, Scope::Pod, "");
    let _: [fn(&str) -> bool; 2] = [http::is_token, http::is_field_value];
}

fn variants(transport: Transport) {
    {
        use Exit::*;
        let _: [Exit; 8] = [
            Done,
            Failure,
            Config,
            Intelligence,
            Server,
            Budget,
            Deadline,
            Forced,
        ];
    }
    let _ = [OnReload::Apply, OnReload::Restart];
    {
        use Code::*;
        let _: [Code; 26] = [
            Usage,
            Unreadable,
            Encoding,
            Empty,
            TooLarge,
            TooDeep,
            Syntax,
            DuplicateKey,
            UnknownKey,
            WrongType,
            OutOfRange,
            InvalidValue,
            UnknownTag,
            Missing,
            Conflict,
            Unsupported,
            SecretInFile,
            SecretMisplaced,
            SecretUnresolved,
            DuplicateServer,
            UnknownServer,
            Trifecta,
            RestartRequired,
            TooManyErrors,
            RestartOnly,
            LongDrain,
        ];
    }
    let _ = [Layer::Default, Layer::File, Layer::Env, Layer::Flag];
    let _ = [Dialect::OpenAi, Dialect::Anthropic];
    {
        use Level::*;
        let _: [Level; 5] = [Error, Warn, Info, Debug, Trace];
    }
    let _ = [LogFormat::Json, LogFormat::Text];
    let _ = [Mode::Once, Mode::Loop, Mode::Reactive, Mode::Schedule];
    let _ = [Tag::UntrustedInput, Tag::Sensitive, Tag::Egress];
    let _ = [Scope::Pod, Scope::FileOnly];
    {
        use UrlError::*;
        let _: [UrlError; 5] = [Scheme, Character, Credentials, Host, Port];
    }

    let _ = [Framing::Length(0), Framing::Chunked, Framing::UntilClose];
    let _ = [
        HttpError::Io(io::Error::other("")),
        HttpError::Malformed(""),
        HttpError::HeadTooLarge,
        HttpError::BodyTooLarge { limit: 0 },
    ];
    match transport {
        Transport::Stdio(Launch {
            command,
            argv,
            env_passthrough,
        }) => {
            let _: (String, Vec<String>, Vec<String>) = (command, argv, env_passthrough);
        }
        Transport::Http { endpoint, headers } => {
            let _: (Url, Headers) = (endpoint, headers);
        }
    }
}

fn traits() {
    fn copy<T: Copy + Debug + Eq>() {}
    fn value<T: Clone + Debug + Eq + Serialize>() {}
    fn word<T: Word + Debug + Display + Ord + Serialize>(_as_str: fn(T) -> &'static str) {
        let _: (&[T], &[&str]) = (T::VALUES, T::WORDS);
    }
    fn shared<T: Clone + Debug + Default + Send + Sync + UnwindSafe + RefUnwindSafe>() {}
    fn shown<T: Debug + Display + Eq>() {}
    fn error<T: std::error::Error + From<io::Error>>() {}

    let _ = [
        copy::<Exit>,
        copy::<Scope>,
        copy::<OnReload>,
        copy::<Framing>,
    ];
    let _ = [
        value::<Headers>,
        value::<ServerSpec>,
        value::<Subscription>,
        value::<Url>,
    ];
    let _ = [
        shared::<Config>,
        shared::<Pod>,
        shared::<Headers>,
        shared::<Launch>,
    ];
    let _ = [
        shown::<Diagnostic>,
        shown::<Subscription>,
        shown::<Url>,
        shown::<UrlError>,
    ];
    error::<HttpError>();
    word(Code::as_str);
    word(Dialect::as_str);
    word(Layer::as_str);
    word(Level::as_str);
    word(LogFormat::as_str);
    word(Mode::as_str);
    word(Tag::as_str);
}

fn table_of_settings(file: &FileKey) {
    use settings::*;

    let _: &[&Setting] = &[
        &VALIDATE_CONFIG,
        &FILE_ONLY,
        &AGAINST,
        &CONFIG_SCHEMA,
        &POLICY_SCHEMA,
        &RUNTIME_SCHEMA,
        &CAPABILITIES,
        &HELP,
        &VERSION,
        &MODEL,
        &MAX_TOKENS,
        &MAX_STEPS,
        &MAX_DEPTH,
        &DEADLINE,
        &TREE_TOKEN_BUDGET,
        &MAX_TOTAL_SUBAGENTS,
        &MCP,
        &SUBSCRIBE,
        &LOG_LEVEL,
        &INTELLIGENCE_HEADER,
        &MODE,
        &RUN_ID,
        &INTELLIGENCE,
        &SERVE_MCP,
        &ENABLE_EXEC,
        &DRAIN_TIMEOUT,
        &CONFIG,
        &WATCH_CONFIG,
        &MCP_CONFIG,
        &MCP_TAGS,
        &INSTRUCTION,
        &INSTRUCTION_FILE,
        &INTERVAL,
        &CRON,
        &INTELLIGENCE_TOKEN,
        &INTELLIGENCE_TOKEN_FILE,
        &INTELLIGENCE_DIALECT,
        &MAX_OUTPUT_TOKENS,
        &ALLOW_TRIFECTA,
        &RELOAD_QUIESCE,
        &POD_GRACE,
        &LOG_FORMAT,
        &METRICS_ADDR,
        &SERVE_CERT,
        &SERVE_KEY,
        &SERVE_CLIENT_CA,
        &SERVE_BEARER,
        &SERVE_BEARER_FILE,
        &TLS_CA,
        &POLICY,
        &RUNTIME_DIR,
        &AGENT,
    ];
    let _: &[&Setting] = ALL;
    let _: Option<&FileKey> = file_keys().next();
    let _: (&str, OnReload) = (file.key, file.on_reload);
    let _: fn(&Setting) -> Value = Setting::default_value;
    let _ = Setting {
        flag: "",
        operand: "",
        variables: &[""],
        help: "",
        file: None::<FileKey>,
    };
}

fn loading(loaded: Loaded, diagnostic: Diagnostic) {
    let _: [Inputs; 2] = [Inputs::new([OsString::new()], |_| None), Inputs::default()];
    let _: for<'a> fn(&'a Inputs, &Setting) -> Option<&'a str> = Inputs::text;
    let _: fn(&Inputs, &Setting) -> bool = Inputs::is_on;
    let _: fn(&Inputs) -> Option<LogFormat> = Inputs::log_format;
    let _: fn(&Inputs) -> &[Diagnostic] = Inputs::usage_errors;

    let _: fn(&Inputs, _) -> Files = Files::read;
    let _: fn(&Files) -> Option<u64> = Files::fingerprint;
    let _: fn(&Files, &Inputs, Scope) -> Loaded = Files::evaluate;
    let _: fn(&Files, &Config, &Config) -> Vec<Diagnostic> = Files::restart_required;

    let _: (Option<&Diagnostic>, bool) = (loaded.errors().next(), loaded.is_valid());
    let _: (Config, Vec<Diagnostic>) = (loaded.config, loaded.diagnostics);

    let _: (bool, [(&str, Value); 9]) = (diagnostic.is_error(), diagnostic.fields());
    let _: (String, Option<String>) = (diagnostic.path, diagnostic.file);
    let _: Option<&'static str> = diagnostic.source;
    let _: Option<(u32, u32)> = diagnostic.position.map(|at| (at.line, at.column));
    let problem = diagnostic.problem.hint("").suggest(None);
    let _: (Code, String) = (problem.code, problem.msg);
    let _: [Option<String>; 2] = [problem.hint, problem.value];
}

fn resolved_config(mut config: Config) {
    let _: fn(&Config, &Config) -> Vec<&'static str> = Config::changed_since;
    let _: [fn(&Config) -> Duration; 3] = [
        Config::deadline,
        Config::drain_timeout,
        Config::reload_quiesce,
    ];
    let _: fn(&Config) -> Option<Identity> = Config::serve_identity;
    let _: fn(&mut Config, Vec<ServerSpec>) = Config::add_servers;
    let _: fn(&Config) -> BTreeSet<Tag> = Config::tags;
    let _: [Value; 2] = [config.redacted(|_| true), config.provenance()];
    let headers: &Headers = &config.intelligence_headers;
    let _ = config
        .secrets()
        .chain(headers.secrets())
        .map(|secret| secret.check());
    let _: Option<(&str, String)> = headers
        .iter()
        .map(|(name, value)| (name, value.to_string()))
        .next();

    config.layers = Arc::default();
    let _: [Option<String>; 2] = [config.model, config.run_id];
    let _: [Option<Url>; 2] = [config.intelligence, config.serve_mcp];
    let _: (Level, Mode, Vec<String>) = (config.log_level, config.mode, config.enable_exec);
    let limits: Limits = config.limits;
    let _: [Duration; 2] = [config.drain_timeout_secs.0, limits.deadline_secs.0];
    let _: [u64; 3] = [config.max_tokens, limits.max_steps, limits.max_depth];
    let _: [u64; 2] = [limits.tree_token_budget, limits.max_total_subagents];
    for ServerSpec {
        name,
        transport,
        tags,
    } in config.mcp_servers
    {
        let _: (String, Transport, Option<Tag>) = (name, transport, tags.legs().next());
    }
    for Subscription { server, uri } in config.subscribe {
        let _: (Option<String>, String) = (server, uri);
    }

    let pod: Pod = config.pod;
    let _: [Option<String>; 3] = [pod.instruction, pod.metrics_addr, pod.tls_ca];
    let _: [Option<String>; 3] = [pod.serve_cert, pod.serve_key, pod.serve_client_ca];
    let _: [Option<Duration>; 3] = [pod.interval, pod.reload_quiesce, pod.grace];
    let _: [bool; 2] = [pod.watch_config, pod.allow_trifecta];
    let _: (Option<Dialect>, Option<u64>) = (pod.dialect, pod.max_output_tokens);
    let _: [Option<_>; 2] = [pod.intelligence_token, pod.serve_bearer];
    let _: Option<SystemTime> = pod.cron.and_then(|cron| cron.next_after(SystemTime::now()));
}

fn http_types(mut wire: &[u8], identity: Identity) -> Result<(), HttpError> {
    let request: RequestHead = RequestHead::read(&mut wire)?;
    let _: [String; 2] = [request.method, request.target];
    let response: ResponseHead = ResponseHead::read(&mut wire)?;
    let _: (bool, u16) = (response.is_success(), response.status);
    let _: [Fields; 3] = [request.fields, response.fields, Fields::default()];
    let _: for<'a> fn(&'a Fields, &str) -> Option<&'a str> = Fields::get;
    let _: Vec<u8> = Body::new(wire, request.framing).bytes(0)?;
    let _: &dyn Read = &Body::new(wire, response.framing);
    let _: Option<Vec<u8>> = EventStream::new(wire, 0).next_data()?;

    let parsed: Result<Url, UrlError> = Url::parse("");
    let url = parsed.unwrap();
    let _: (&'static str, bool) = (url.scheme(), url.is_loopback());
    let _: [String; 2] = [url.authority(), url.origin()];
    let _: (bool, String, u16, String) = (url.secure, url.host, url.port, url.path);
    let Identity {
        cert,
        key,
        client_ca,
    } = identity;
    let _: (String, String, Option<String>) = (cert, key, client_ca);
    Ok(())
}
