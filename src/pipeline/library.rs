//! Makes a static library, which has no image to hold against the stock build's.

use super::{Job, attempt};
use crate::emit;
use crate::error::{Error, Result};
use crate::measure::size;
use crate::records::{StockShipped, Summary};
use crate::request::{Link, LinkerCommand};

impl Job<'_> {
    pub(super) fn library(self, link: &Link<'_>, stock: &LinkerCommand) -> Result<Summary> {
        let built = match attempt::build(link, stock, &[], self.reporter) {
            Ok(built) => built,
            Err(Error::NeedsStock(why)) => {
                return self.ship_stock(stock, StockShipped::Unsupported(why));
            }
            Err(error @ (Error::Llvm { .. } | Error::Internal(_))) => {
                return self.ship_stock(stock, StockShipped::LastResort(error.to_string()));
            }
            Err(error) => return Err(error),
        };
        self.refuse_losses()?;
        emit::write_library(link, &built.inputs, &built.native, &built.object)?;
        Ok(Summary {
            artifact: stock.output()?,
            loaded_bytes: size::linked_bytes(&built.object)?,
            ..built.summary
        })
    }
}
