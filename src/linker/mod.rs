//! Runs the project's linker, for the artifact or for an image that is only to be read.

mod overflow;
mod regions;

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use crate::error::{Error, Result};
use crate::image::Image;
use crate::request::response_files::Dialect;
use crate::request::{LinkRequest, LinkerCommand, Purpose, Scratch, scripts};
use crate::target::Format;

/// The options that would take from an image what is to be read of it, or refuse the probes.
const HIDING: [&str; 9] = [
    "-s",
    "-x",
    "-X",
    "--strip-all",
    "--discard-all",
    "--discard-locals",
    "--oformat=",
    "--orphan-handling=",
    "--retain-symbols-file=",
];

/// A trial would write these files over those of the real program.
const OTHER_OUTPUTS: [&str; 5] = [
    "-Map=",
    "--Map=",
    "--out-implib=",
    "--dependency-file=",
    "--why-extract=",
];

#[derive(Clone, Copy)]
pub(crate) struct Linker<'a> {
    pub(crate) request: &'a LinkRequest,
    pub(crate) scratch: &'a Scratch,
    pub(crate) format: Format,
}

/// What a link overlooks, so that a program which does not fit can still be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Leniency {
    /// Each memory region is over this many bytes longer.
    pub(crate) overflow: Option<u64>,
    /// Assertions and overlaps are no errors.
    pub(crate) is_forced: bool,
}

/// A link that has failed.
pub(crate) struct Failure {
    program: PathBuf,
    output: Output,
}

pub(crate) type Outcome<T> = Result<std::result::Result<T, Failure>>;

impl Linker<'_> {
    /// Makes the file that `command` names. What the linker prints is shown if it succeeds.
    pub(crate) fn ship(&self, command: &LinkerCommand) -> Outcome<()> {
        (self.scratch).dump("linker-arguments", || {
            Dialect::Posix.text(&command.arguments)
        })?;
        Ok(self.run(command, Leniency::default())?.map(|it| show(&it)))
    }

    /// Makes `file`, without a word.
    pub(crate) fn link_to(
        &self,
        file: &Path,
        command: &LinkerCommand,
        how: Leniency,
    ) -> Outcome<()> {
        Ok(self.run(&command.writing(file)?, how)?.map(drop))
    }

    /// An ELF image with its symbols and relocations, or a WebAssembly module or a Windows program
    /// as it would ship, with the names of its functions.
    pub(crate) fn read(
        &self,
        folder: &str,
        command: &LinkerCommand,
        how: Leniency,
    ) -> Outcome<Image> {
        // A module's name section and a library's own name may hold the file's.
        let name = command.output()?;
        let name = name.file_name().unwrap_or_default().to_string_lossy();
        let file = PathBuf::from(self.scratch.write(&format!("{folder}/{name}"), b"")?);
        let read = |command: &LinkerCommand| -> Outcome<Image> {
            let said = match self.run(&command.writing(&file)?, how)? {
                Ok(output) => output.stdout,
                Err(failure) => return Ok(Err(failure)),
            };
            let image = Image::read(fs::read(&file).map_err(Error::io("read", &file))?)?;
            let regions = regions::read(&said, &image, how);
            Ok(Ok(Image { regions, ..image }))
        };
        if self.format == Format::Coff {
            let map = self.scratch.write(&format!("{folder}/{name}.map"), b"")?;
            let image = read(&self.with(command, &[&format!("/MAP:{map}")]))?;
            let text = fs::read(&map).map_err(Error::io("read", Path::new(&map)))?;
            return Ok(image.map(|it| it.with_map(&String::from_utf8_lossy(&text))));
        }
        let core_module = self.makes_component().then_some("--skip-wit-component");
        let command = &self.with(command, core_module.as_slice());
        let unstripped = command.without(&HIDING);
        if self.format == Format::Elf {
            let asking = self.with(&unstripped, self.regions_option().as_slice());
            return read(&self.with(&asking, &["--emit-relocs", "--strip-debug"]));
        }
        match read(command)? {
            Ok(image) if image.function_names.is_empty() => {
                let named = read(&self.with(&unstripped, &["--strip-debug"]))?;
                Ok(named.map(|it| Image {
                    function_names: it.function_names,
                    ..image
                }))
            }
            outcome => Ok(outcome),
        }
    }

    /// Whether it wraps the WebAssembly module that [`Linker::read`] gives in a component.
    pub(crate) fn makes_component(&self) -> bool {
        self.request.linker.file_stem() == Some("wasm-component-ld".as_ref())
    }

    /// As [`Linker::read`], but overlooks what more it must. The failure is the first one.
    pub(crate) fn read_somehow(
        &self,
        folder: &str,
        command: &LinkerCommand,
        how: Leniency,
    ) -> Outcome<(Image, Leniency)> {
        let failure = match self.read(folder, command, how)? {
            Ok(image) => return Ok(Ok((image, how))),
            Err(failure) => failure,
        };
        let more = failure
            .overflow()
            .map(|bytes| bytes + how.overflow.map_or(0, overflow::room));
        let lenient = Leniency {
            overflow: more.or(how.overflow),
            is_forced: true,
        };
        if lenient == how || self.format != Format::Elf {
            return Ok(Err(failure));
        }
        let image = self.read(folder, command, lenient)?;
        Ok(image.map(|image| (image, lenient)).map_err(|_| failure))
    }

    /// `command` with more options for the linker itself.
    pub(crate) fn with(&self, command: &LinkerCommand, options: &[&str]) -> LinkerCommand {
        let name = self
            .request
            .linker
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();
        let is_driver =
            |part: &str| ["cc", "gcc", "clang", "c++", "g++", "clang++"].contains(&part);
        let is_driven = name.split('-').any(is_driver)
            || command.arguments.iter().any(|it| it.starts_with("-Wl,"));
        let spelt = options
            .iter()
            .map(|&option| match option.starts_with('-') && is_driven {
                true => format!("-Wl,{option}"),
                false => option.to_owned(),
            });
        LinkerCommand {
            arguments: command.arguments.iter().cloned().chain(spelt).collect(),
        }
    }

    fn run(&self, command: &LinkerCommand, how: Leniency) -> Outcome<Output> {
        let mut command = match self.request.purpose {
            Purpose::Trial => command.without(&OTHER_OUTPUTS),
            _ => command.clone(),
        };
        if let Some(bytes) = how.overflow {
            let scripts = scripts::find(&command, self.request.directory());
            command.arguments =
                overflow::stretched(&command.arguments, &scripts, bytes, self.scratch)?;
        }
        if how.is_forced {
            let fatal = ["--fatal-warnings"];
            command = self.with(
                &command.without(&fatal),
                &["--no-check-sections", "--noinhibit-exec"],
            );
        }
        let output = self.start(&command.arguments)?;
        Ok(match output.status.success() {
            true => Ok(output),
            false => Err(Failure {
                program: self.request.linker.clone(),
                output,
            }),
        })
    }

    fn start(&self, arguments: &[String]) -> Result<Output> {
        let (request, program) = (self.request, self.program()?);
        let with = |arguments: &[String]| {
            Command::new(&program)
                .args(arguments)
                .current_dir(request.directory())
                .envs(request.search_path().map(|path| ("PATH", path)))
                .output()
        };
        // As in rustc: the linker may be a batch file, whose line is cut without an error.
        let may_be_cut =
            cfg!(windows) && arguments.iter().map(String::len).sum::<usize>() > 6 << 10;
        let result = match (!may_be_cut).then(|| with(arguments)) {
            Some(Ok(output)) => Ok(output),
            Some(Err(error)) if error.kind() != ErrorKind::ArgumentListTooLong => Err(error),
            _ => {
                // lld wants to learn its flavour before it reads a file.
                let (flavour, rest) =
                    arguments.split_at(if arguments[0] == "-flavor" { 2 } else { 0 });
                let contents = Dialect::of(arguments, cfg!(windows)).file(rest);
                let file = self.scratch.write("linker-arguments", &contents)?;
                with(&[flavour, &[format!("@{file}")]].concat())
            }
        };
        result.map_err(Error::io("run the linker", &request.linker))
    }

    /// Windows looks for a bare name beside the running program first, which may have that name.
    fn program(&self) -> Result<PathBuf> {
        let request = self.request;
        if !cfg!(windows) {
            return Ok(request.linker.clone());
        }
        let path = request
            .search_path()
            .map(Into::into)
            .or_else(|| env::var_os("PATH"));
        which::which_in(&request.linker, path, request.directory())
            .map_err(|error| Error::io("find the linker", &request.linker)(io::Error::other(error)))
    }
}

impl Failure {
    /// The most bytes by which a memory region overflowed.
    pub(crate) fn overflow(&self) -> Option<u64> {
        overflow::bytes(&String::from_utf8_lossy(&self.output.stderr))
    }

    /// The first thing that the linker complained of.
    pub(crate) fn complaint(&self) -> String {
        // `link.exe` complains on standard output.
        let said = [&self.output.stderr[..], &self.output.stdout].concat();
        let text = String::from_utf8_lossy(&said);
        let line = text.lines().find(|line| line.contains("error"));
        (line.or(text.lines().next())).map_or_else(|| self.output.status.to_string(), str::to_owned)
    }

    /// Shows what the linker printed.
    pub(crate) fn into_error(self) -> Error {
        show(&self.output);
        Error::Linker {
            program: self.program,
            status: self.output.status,
        }
    }
}

fn show(output: &Output) {
    _ = io::stdout().write_all(&output.stdout);
    _ = io::stderr().write_all(&output.stderr);
}
