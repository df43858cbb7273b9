//! Builds the project in several ways, and sets their sizes side by side.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use outline::Target;

use crate::artifact;
use crate::cargo::project::Project;
use crate::cli::{CargoArgs, CompareFlags};
use crate::commands::build::{self, Artifacts, BuildPlan};
use crate::stand_ins::notice::FinishedLink;
use crate::stand_ins::records::Records;
use crate::stand_ins::session::Mode;
use crate::ui::page::Page;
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

/// By each program's path below the target directory. A link knows its stock build's size too.
type Links = BTreeMap<PathBuf, FinishedLink>;

pub(super) fn compare(flags: &CompareFlags, args: &CargoArgs, page: &mut Page) -> Result<()> {
    let project = Project::open(args)?;
    let targets = project.targets(&flags.options)?;
    let records = Records::of(project.folders.intermediate());
    // What `build` has compiled is fresh, but a program that does not fit never lies where its do.
    let folders = &project.folders.with_results_in("compare");
    let build = |settings: &[&str]| {
        let args = project.args_with(settings);
        let plan = BuildPlan {
            project: &project,
            targets: &targets,
            folders,
            mode: if settings.is_empty() {
                Mode::Measure
            } else {
                Mode::Trial
            },
            save_dir: None,
        };
        links(
            &build::programs(&plan, &args)?,
            &folders.target_dir,
            &records,
        )
    };

    let last = records.last_build();
    let mut own = None;
    if last.is_plain
        && !last.has_failed
        && flags.options.is_empty()
        && project.cargo.configuration().is_enabled()?
    {
        let built = build::programs_of_plain_cargo(&project)?;
        // There is no record of a program that `enable` does not cover.
        own = links(&built, &project.stock_folders.target_dir, &records).ok();
    }
    let own = own.map_or_else(|| build(&[]), Ok)?;

    // Elsewhere a panic aborts in any case.
    let unwinds = |it: &FinishedLink| {
        !it.panics_abort && Target::find(&it.target).is_some_and(Target::is_hosted)
    };
    let steps = [
        (
            "stock, with opt-level z and fat LTO",
            SIZE_PROFILE,
            own.values().any(|it| !it.has_size_profile),
        ),
        (
            "stock, also with panic = abort",
            ABORT,
            own.values().any(unwinds),
        ),
    ];
    let (mut settings, mut others) = (Vec::new(), Vec::new());
    for (label, more, _) in steps.into_iter().filter(|it| it.2 && !flags.no_profiles) {
        terminal::step("Comparing", label, project.verbosity);
        settings.extend(more);
        others.push((label, build(&settings)?));
    }
    for (program, linked) in &own {
        let mut rows = vec![("stock", stock(linked)), ("outlined", outlined(linked))];
        let mut smallest = (0, linked);
        for (label, links) in &others {
            // Plain cargo has no folder for the host.
            let same = links
                .iter()
                .find(|it| it.0.ends_with(program) && it.1.target == linked.target);
            let (_, other) = same.with_context(|| {
                format!(
                    "cannot compare `{}`: the build with another profile did not produce it\n\
                     `--no-profiles` skips that build.",
                    program.display()
                )
            })?;
            if stock(other).flash != stock(smallest.1).flash {
                smallest = (rows.len(), other);
                rows.push((label, stock(other)));
            }
        }
        rows.extend(
            (smallest.0 > 0).then(|| ("outlined, with that profile", outlined(smallest.1))),
        );
        describe(program, &rows, smallest.0, page);
    }
    Ok(())
}

fn links(built: &Artifacts, target_dir: &Path, records: &Records) -> Result<Links> {
    let programs = built
        .files
        .iter()
        .filter(|it| !artifact::is_static_library(it));
    let link = |file: &PathBuf| {
        let name = file.strip_prefix(target_dir).unwrap_or(file);
        Ok((name.to_owned(), records.recall(file)?))
    };
    let links: Links = programs.map(link).collect::<Result<_>>()?;
    ensure!(
        !links.is_empty(),
        "there is no program to compare: this build has only a static library, whose size is \
         not known until it is linked into a program"
    );
    Ok(links)
}

fn outlined(FinishedLink { summary, .. }: &FinishedLink) -> Size {
    Size {
        flash: summary.loaded_bytes,
        ram: summary.ram_bytes,
        overflow: summary.overflow_bytes,
    }
}

fn stock(linked: &FinishedLink) -> Size {
    (linked.summary.stock.as_ref()).map_or(outlined(linked), |stock| Size {
        flash: stock.loaded_bytes,
        ram: stock.ram_bytes,
        overflow: stock.overflow_bytes,
    })
}

/// `rows` start with the stock and the outlined build. `smallest` is the last stock one.
fn describe(program: &Path, rows: &[(&str, Size)], smallest: usize, page: &mut Page) {
    page.title(&program.to_string_lossy(), "");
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
