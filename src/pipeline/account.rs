//! Adds to a link's summary what a report and the budgets need of its image.

use std::fs;
use std::path::Path;

use super::Job;
use crate::cache;
use crate::error::{Error, Result};
use crate::image::Image;
use crate::records::Summary;
use crate::records::decisions::Kept;
use crate::request::{Link, LinkerCommand};
use crate::verify::stack::handlers;

impl Job<'_> {
    /// `image` is what `command` makes, with its symbols and relocations.
    pub(super) fn account(
        self,
        summary: &mut Summary,
        link: &Link<'_>,
        command: &LinkerCommand,
        image: &Image,
    ) -> Result<()> {
        let (decisions, target) = (&mut summary.decisions, link.target());
        decisions.settings = Some(link.recorded_settings()?);
        if target.is_firmware() {
            decisions.regions.clone_from(&image.regions);
            decisions.handlers = handlers::compare(&link.reference.image, image, target);
            summary.stack_bytes = handlers::worst_stack(&decisions.handlers, target);
        }
        let Some(root) = link
            .request
            .keep_in
            .as_ref()
            .filter(|_| !target.is_windows())
        else {
            return Ok(());
        };
        let folder = root.join(format!("{:032x}", cache::key(command.output()?)));
        match keep(&folder, link, image) {
            Ok(kept) => decisions.kept = Some(kept),
            Err(error) => (self.reporter).warn(format!(
                "`cargo outline report` will be incomplete: {error}"
            )),
        }
        Ok(())
    }
}

fn keep(folder: &Path, link: &Link<'_>, image: &Image) -> Result<Kept> {
    if folder.exists() {
        fs::remove_dir_all(folder).map_err(Error::io("clear", folder))?;
    }
    link.request.keep(folder)?;
    let file = Kept::image_in(folder);
    fs::write(&file, &image.file).map_err(Error::io("write", &file))?;
    Ok(Kept {
        folder: std::path::absolute(folder).map_err(Error::io("find", folder))?,
        image_hash: Kept::hash(&image.file),
    })
}
