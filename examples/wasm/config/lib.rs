//! TOML to JSON.

#[path = "../exports.rs"]
mod exports;

fn convert(text: &str) -> String {
    match toml::from_str::<serde_json::Value>(text) {
        Ok(value) => format!("{value:#}"),
        Err(error) => error.to_string(),
    }
}
