//! Has the user start the target, under a debugger of their own.

use super::sandbox::World;
use super::spawn::quote;
use crate::process::{SpawnRequest, stand_in};
use crate::types::Outcome;

impl World<'_> {
    /// From now on a start hands its command to `tell`, and waits give the user time.
    pub fn let_the_user_start_the_target(&mut self, tell: fn(String)) {
        self.tell_the_user = Some(tell);
    }

    /// Returns what to start in the target's place.
    pub(super) fn hand_to_the_user(
        &self,
        request: SpawnRequest,
        tell: fn(String),
    ) -> Outcome<SpawnRequest> {
        let folder = tempfile::Builder::new()
            .prefix("pipes-")
            .tempdir_in(self.dir().canonicalize()?)?
            .keep();
        let paths = stand_in::prepare(&folder)?;
        let stdin = folder.join("stdin");
        std::fs::write(&stdin, request.stdin.as_deref().unwrap_or_default())?;

        let shown = |path: &std::path::Path| quote(&path.to_string_lossy());
        let [stdout, stderr, exit] = paths.each_ref().map(|path| shown(path));
        let (dir, program, stdin) = (shown(self.dir()), shown(&request.program), shown(&stdin));
        let env = request.env.iter();
        let env: String = env
            .map(|(name, value)| format!("  {name}={} \\\n", quote(value)))
            .collect();
        let args: Vec<String> = request.args.iter().map(|arg| quote(arg)).collect();
        let args = args.join(" ");
        tell(format!(
            "\nStart the target in another terminal, with your debugger before or around it.\n\
             The suite reads its output and its exit code from these files:\n\n\
             cd {dir} && env -i \\\n{env}  {program} {args} \\\n  \
             <{stdin} >{stdout} 2>{stderr}\n\
             echo $? >{exit}\n\n\
             Waits last up to {} minutes, so being slow fails nothing. The suite sends the \
             check's signals,\nand never kills the target: end it yourself afterwards.\n",
            self.timeout().as_secs() / 60
        ));

        let own_args = [stand_in::ARGUMENT.into(), folder.display().to_string()];
        let suites_args = request.args.into_iter().skip(self.target.binary.args.len());
        Ok(SpawnRequest {
            program: std::env::current_exe()?,
            args: own_args.into_iter().chain(suites_args).collect(),
            dir: request.dir,
            grace: request.grace,
            ..SpawnRequest::default()
        })
    }
}
