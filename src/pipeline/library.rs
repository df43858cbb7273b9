//! Makes a static library. It has no image, so only its symbols are held against the stock build's.

use std::fs;

use super::{Job, attempt, memory};
use crate::error::{Error, Result};
use crate::measure::size;
use crate::records::{StockShipped, Summary};
use crate::request::{Link, LinkerCommand};
use crate::{emit, verify};

impl Job<'_> {
    pub(super) fn library(self, link: &mut Link<'_>, stock: &LinkerCommand) -> Result<Summary> {
        link.cache = memory::open(link);
        let built = match attempt::build(link, stock, Default::default(), &mut None, self.reporter)
        {
            Ok(built) => built,
            Err(Error::NeedsStock(why)) => {
                return self.ship_stock(stock, StockShipped::Unsupported(why));
            }
            Err(error @ (Error::Llvm { .. } | Error::Internal(_))) => {
                return self.ship_stock(stock, StockShipped::LastResort(error.to_string()));
            }
            Err(error) => return Err(error),
        };
        let archive = emit::library(link, &built.inputs, &built.native, &built.object)?;
        for (_, path) in stock.files() {
            let before = fs::read(path).map_err(Error::io("read", path))?;
            if let Some(difference) = verify::compare_libraries(&before, &archive).pop() {
                return self.ship_stock(stock, StockShipped::LastResort(difference.message));
            }
        }
        self.refuse_losses()?;
        let artifact = stock.output()?;
        fs::write(&artifact, archive).map_err(Error::io("write", &artifact))?;
        Ok(Summary {
            artifact,
            loaded_bytes: size::linked_bytes(&built.object)?,
            ..built.summary
        })
    }
}
