//! Starts a mostly zero static without its image in flash: `main` stores the rest.
//!
//! That needs start-up code which is known to clear such a static, and to run nothing before `main`.

use super::sparse_constants::stores_that_pay;
use super::{Pass, Switch, is_ordinary};
use crate::image::{Image, Symbol};

pub const PASS: Pass = Pass {
    name: "sparse-statics",
    applies: |link| {
        link.target().is_thumb() && link.target().is_firmware() && link.opt_level().is_for_size()
    },
    switch: Switch::Name,
    run: |program| {
        let (link, module) = (program.link, &*program.module);
        let stock = &link.reference;
        let main = (module.functions().find(|it| it.name() == "main"))
            .filter(|&it| is_ordinary(it) && it.value().users().is_empty());
        let Some(main) = main.filter(|_| only_prepares_memory(&stock.image)) else {
            return Ok(());
        };
        for variable in module.globals().filter(|it| it.is_mutable_static()) {
            if variable.is_local()
                && !variable.has_section()
                && stock.places.apart(&variable.name()).is_none()
                && let Some(stores) = stores_that_pay(variable, 1)
            {
                variable.clear();
                for (offset, value) in stores.into_iter().rev() {
                    main.store_on_entry(value, variable, offset);
                }
            }
        }
        Ok(())
    },
};

/// What `cortex-m-rt`'s `Reset` always refers to, and what else it may.
const START_UP: [&str; 6] = ["__sbss", "__ebss", "__sdata", "__edata", "__sidata", "main"];
const MORE_START_UP: [&str; 6] = [
    "_stack_start",
    "_stack_end",
    "_ram_start",
    "_ram_end",
    "__vector_table",
    "__pre_init",
];

/// Whether the program starts in `cortex-m-rt`, with no hook of its own, and only that calls `main`.
fn only_prepares_memory(image: &Image) -> bool {
    let named = |name: &str| image.symbols.iter().find(|it| it.name == name);
    let address = |name: &str| named(name).map(|it| it.address);
    let Some(reset) = named("Reset").filter(|it| it.address == image.entry) else {
        return false;
    };
    // Its literal pool follows it, and is not in its size.
    let is_later = |it: &&Symbol| it.section == reset.section && it.address > reset.address;
    let later = image
        .symbols
        .iter()
        .filter(|it| it.size > 0)
        .filter(is_later);
    let code = reset.address..later.map(|it| it.address).min().unwrap_or_default();
    let (inside, outside): (Vec<_>, Vec<_>) = (image.references.iter())
        .map(|it| (code.contains(&it.at), &*image.symbols[it.symbol].name))
        .partition(|it| it.0);
    let uses = |name: &str| inside.iter().any(|it| it.1 == name);
    START_UP.into_iter().all(uses)
        && (inside.iter()).all(|it| START_UP.contains(&it.1) || MORE_START_UP.contains(&it.1))
        && (!uses("__pre_init") || address("__pre_init") == address("DefaultPreInit"))
        && outside.iter().all(|it| it.1 != "main")
}
