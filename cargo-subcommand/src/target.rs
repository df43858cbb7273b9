//! What the command needs to know of a target. Nothing else in it reads a triple.

pub fn is_firmware(triple: &str) -> bool {
    triple.split('-').any(|part| part == "none")
}

pub fn is_linux(triple: &str) -> bool {
    triple.contains("-linux-")
}
