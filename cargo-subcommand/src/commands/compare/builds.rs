//! Builds the project in several ways, and sets their sizes side by side.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use outline::{Report, Target};

use super::Page;
use crate::artifact;
use crate::cargo::project::Project;
use crate::cli::{CargoArgs, CompareFlags};
use crate::commands::build::{self, BuildPlan};
use crate::stand_ins::records::Records;
use crate::stand_ins::session::Mode;
use crate::ui::table::{Table, change};
use crate::ui::terminal;

const SIZE_PROFILE: &[&str] = &["opt-level='z'", "lto='fat'", "codegen-units=1"];
const ABORT: &[&str] = &["panic='abort'"];

#[derive(Clone, Copy)]
struct Size {
    flash: u64,
    ram: u64,
    /// By how many bytes the linker said that it does not fit.
    overflow: Option<u64>,
}

/// By each program's path below the target directory.
type Sizes = BTreeMap<PathBuf, Size>;

pub(super) fn compare(flags: &CompareFlags, args: &CargoArgs, page: &mut Page) -> Result<()> {
    let project = Project::open(args)?;
    let targets = project.targets(&flags.options)?;
    let build = |label: &'static str, mode, settings: &[&str]| -> Result<(&str, Sizes)> {
        terminal::step("Comparing", label, project.verbosity);
        let mut args = args.clone();
        for setting in settings {
            args.push(
                "--config",
                format!("profile.{}.{setting}", project.profile()),
            );
        }
        // A program that does not fit must never lie where a build would find it fresh.
        let folder = if mode == Mode::MeasureStock {
            "compare/stock"
        } else {
            "compare/outlined"
        };
        let folders = &project.folders.within(folder);
        let built = build::programs(
            &BuildPlan {
                project: &project,
                targets: &targets,
                folders,
                mode,
                save_dir: None,
            },
            &args,
        )?;
        let programs: Vec<_> = built
            .files
            .iter()
            .filter(|file| !artifact::is_static_library(file))
            .collect();
        ensure!(
            !programs.is_empty(),
            "this build has only a static library, whose size depends on the link that takes it"
        );
        let size = |file: &PathBuf| {
            let report = Report::of(file, None)?;
            let name = file
                .strip_prefix(&folders.target_dir)
                .unwrap_or(file)
                .to_owned();
            let linked = Records::of(folders.intermediate()).recall(file);
            let overflow = linked.ok().and_then(|it| it.summary.overflow_bytes);
            Ok((
                name,
                Size {
                    flash: report.flash_bytes,
                    ram: report.ram_bytes,
                    overflow,
                },
            ))
        };
        Ok((
            label,
            programs.into_iter().map(size).collect::<Result<_>>()?,
        ))
    };

    let mut rows = vec![
        build("stock", Mode::MeasureStock, &[])?,
        build("outlined", Mode::Measure, &[])?,
    ];
    let mut steps = vec![("stock, with opt-level z and fat LTO", SIZE_PROFILE)];
    // Elsewhere a panic aborts in any case.
    if targets
        .names
        .iter()
        .any(|triple| Target::find(triple).is_some_and(Target::is_linux))
    {
        steps.push(("stock, also with panic = abort", ABORT));
    }
    let (mut settings, mut smallest) = (Vec::new(), 0);
    for (label, more) in steps.into_iter().filter(|_| !flags.no_profiles) {
        settings.extend(more);
        let row = build(label, Mode::MeasureStock, &settings)?;
        if !flash(&row.1).eq(flash(&rows[smallest].1)) {
            smallest = rows.len();
            rows.push(row);
        }
    }
    if smallest > 0 {
        rows.push(build(
            "outlined, with that profile",
            Mode::Measure,
            &settings,
        )?);
    }
    for program in rows[0].1.keys() {
        let sizes: Vec<_> = rows
            .iter()
            .filter_map(|(label, all)| Some((*label, *all.get(program)?)))
            .collect();
        ensure!(
            sizes.len() == rows.len(),
            "not every build made `{}`",
            program.display()
        );
        describe(program, &sizes, smallest, page);
    }
    Ok(())
}

fn flash(sizes: &Sizes) -> impl Iterator<Item = u64> {
    sizes.values().map(|size| size.flash)
}

/// `rows` start with the stock and the outlined build. `smallest` is the last stock one.
fn describe(program: &Path, rows: &[(&str, Size)], smallest: usize, page: &mut Page) {
    page.heading(&program.to_string_lossy());
    let stock = rows[0].1;
    let mut table = Table::new(["Flash", "Change", "Static RAM", "Change", "Build"]);
    for (label, size) in rows {
        let cells = [
            size.flash.to_string(),
            change(stock.flash, size.flash),
            size.ram.to_string(),
            change(stock.ram, size.ram),
        ];
        let overflow = size
            .overflow
            .map(|bytes| format!(": overflows by {bytes} bytes"));
        table.row(cells, &format!("{label}{}", overflow.unwrap_or_default()));
    }
    page.table(&table);
    let step = |from: usize, to: usize| change(rows[from].1.flash, rows[to].1.flash);
    let mut words = format!("This tool changes the flash by {}.", step(0, 1));
    if smallest > 0 {
        let (profile, tool) = (step(0, smallest), step(smallest, rows.len() - 1));
        words += &format!(
            " The other profile would change it by {profile}, and this tool then by {tool}."
        );
    }
    page.paragraph(&words);
}
