//! Writes the artifact: ours, or the stock build's.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Job, oversized};
use crate::codegen;
use crate::error::{Error, Result};
use crate::image::Image;
use crate::linker::{Failure, Leniency, Outcome};
use crate::records::{SourceMap, Stock, StockShipped, Summary};
use crate::request::{LinkerCommand, Purpose};

impl Job<'_> {
    /// Links the artifact, and completes its summary. One that overflows is linked for longer regions.
    pub(super) fn ship(
        self,
        command: &LinkerCommand,
        source_map: SourceMap,
        mut summary: Summary,
    ) -> Outcome<Summary> {
        summary.artifact = command.output()?;
        let Err(failure) = self.linker.ship(command)? else {
            return self.finished(summary, source_map).map(Ok);
        };
        let Some(bytes) = failure.overflow() else {
            return Ok(Err(failure));
        };
        let is_for_use = self.linker.request.purpose == Purpose::Use;
        if is_for_use {
            summary.artifact = oversized(&summary.artifact);
        }
        let how = Leniency {
            overflow: Some(bytes),
            is_forced: true,
        };
        if self
            .linker
            .link_to(&summary.artifact, command, how)?
            .is_err()
        {
            return Ok(Err(failure));
        }
        summary.overflow_bytes = Some(bytes);
        let summary = self.finished(summary, source_map)?;
        if !is_for_use {
            return Ok(Ok(summary));
        }
        // The linker's own words name the region.
        failure.into_error();
        Err(Error::Overflow {
            bytes,
            stock_bytes: (summary.stock.as_ref())
                .and_then(|it| it.overflow_bytes)
                .unwrap_or(0),
            oversized: summary.into(),
        })
    }

    pub(super) fn ship_stock(self, command: &LinkerCommand, why: StockShipped) -> Result<Summary> {
        self.start_again();
        self.ship_stock_with(Summary::default(), command, why)
    }

    /// `known` is what the link has learnt of the stock image.
    pub(super) fn ship_stock_with(
        self,
        known: Summary,
        command: &LinkerCommand,
        why: StockShipped,
    ) -> Result<Summary> {
        let request = self.linker.request;
        match &why {
            StockShipped::Smallest => {}
            StockShipped::Unsupported(why) => self.reporter.warn(format!(
                "this is the stock build: {why}\n\
                 The program is as cargo builds it without this tool."
            )),
            StockShipped::LastResort(why)
                if request.options.strict || request.options.share_everything =>
            {
                return Err(Error::Strict(format!(
                    "outlining failed, which leaves only the stock build: {why}"
                )));
            }
            StockShipped::LastResort(why) => {
                (self.reporter).warn(format!(
                    "this is the stock build, because outlining failed: {why}\n\
                     The program is as cargo builds it without this tool. \
                     `cargo outline build -v` lists any images that were rejected, and \
                     `strict = true` makes this an error."
                ));
            }
        }
        let summary = Summary {
            artifact: command.output()?,
            stock: Some(Stock {
                shipped: Some(why),
                ..Stock::default()
            }),
            ..known
        };
        if request.static_library {
            for (_, archive) in command.files() {
                fs::copy(archive, &summary.artifact).map_err(Error::io("copy", archive))?;
            }
            return Ok(summary);
        }
        let shipped = self
            .reporter
            .phase("link", || self.ship(command, SourceMap::default(), summary))?;
        shipped.map_err(|failure| failure.into_error())
    }

    pub(super) fn refuse_losses(self) -> Result<()> {
        let loss = self.reporter.first_loss();
        match loss.filter(|_| self.linker.request.options.strict) {
            Some(loss) => {
                self.start_again();
                Err(Error::Strict(loss))
            }
            None => Ok(()),
        }
    }

    /// The size of the WebAssembly component that `command` makes.
    pub(super) fn component_bytes(self, command: &LinkerCommand) -> Result<u64> {
        let name = command.output()?;
        let name = name.file_name().unwrap_or_default().display();
        let file = PathBuf::from(
            self.linker
                .scratch
                .write(&format!("component/{name}"), b"")?,
        );
        let linked = self.linker.link_to(&file, command, Leniency::default())?;
        linked.map_err(Failure::into_error)?;
        Ok(read(&file)?.flash_bytes())
    }

    fn finished(self, mut summary: Summary, source_map: SourceMap) -> Result<Summary> {
        let stock = summary.stock.as_mut().filter(|it| it.shipped.is_some());
        if stock.is_none() {
            let record = self.linker.request.options.record();
            codegen::complete(&summary.artifact, &record, source_map)?;
        }
        let image = read(&summary.artifact)?;
        (summary.loaded_bytes, summary.ram_bytes) = (image.flash_bytes(), image.writable_bytes());
        if let Some(stock) = stock {
            (stock.loaded_bytes, stock.ram_bytes) = (summary.loaded_bytes, summary.ram_bytes);
            stock.overflow_bytes = summary.overflow_bytes;
        }
        Ok(summary)
    }
}

fn read(program: &Path) -> Result<Image> {
    Image::read(fs::read(program).map_err(Error::io("read", program))?)
}
