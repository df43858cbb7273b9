//! Messages in rustc's own form, so that cargo shows, counts, replays and relays them.

use outline::RustcArguments;
use serde_json::json;

pub fn warning(arguments: &RustcArguments, message: &str) {
    emit(arguments, "warning", message);
}

pub fn error(arguments: &RustcArguments, message: &str) {
    emit(arguments, "error", message);
}

/// Whether rustc's `messages` hold an error with a code, which no flag of code generation mends.
pub fn blame_the_source(messages: &[u8]) -> bool {
    String::from_utf8_lossy(messages).contains(r#""code":{"code":"E"#)
}

fn emit(arguments: &RustcArguments, level: &str, message: &str) {
    let rendered = format!("{level}: {message}\n\n");
    if arguments.value("--error-format") != Some("json") {
        return eprint!("{rendered}");
    }
    let diagnostic = json!({
        "$message_type": "diagnostic",
        "message": message,
        "code": null,
        "level": level,
        "spans": [],
        "children": [],
        "rendered": rendered,
    });
    eprintln!("{diagnostic}");
}
