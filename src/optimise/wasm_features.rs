//! Compiles every function of a WebAssembly module for the build's own features.
//!
//! LLVM gives all functions of a module each feature that any has. One function of the precompiled
//! standard library would otherwise bring newer instructions into a build that switches them off.

use super::{Pass, Switch};

pub const PASS: Pass = Pass {
    name: "wasm-features",
    applies: |link| link.target().is_wasm(),
    switch: Switch::None,
    run: |program| {
        let settings = program.link.settings();
        for function in program.module.functions() {
            if function.string_attribute("target-cpu").is_none() {
                continue;
            }
            function.set_string_attribute("target-cpu", &settings.cpu);
            // Any that it has are the build's, and then those of its `#[target_feature]`.
            if function.string_attribute("target-features").is_none()
                && !settings.features.is_empty()
            {
                function.set_string_attribute("target-features", &settings.features);
            }
        }
        Ok(())
    },
};
