//! Gives a WebAssembly object the custom sections of the stock module.
//!
//! Linking bitcode keeps one of each set of equal parts, orders them in its own way, and takes in
//! those of objects that the linker would have left in their archives.

use crate::image::wasm::{FEATURES, custom_sections, features};

/// A name that the linker drops. Relocations count sections, so none can be taken out.
const DROPPED: &str = ".llvmcmd";

/// `natives` are the other objects of the link, which bring their own parts.
pub(super) fn as_in<'a>(
    stock: &[u8],
    object: &[u8],
    natives: impl Iterator<Item = &'a [u8]>,
) -> wasmparser::Result<Vec<u8>> {
    let (wanted, own) = (custom_sections(stock)?, custom_sections(object)?);
    let native = natives
        .map(custom_sections)
        .collect::<Result<Vec<_>, _>>()?;
    let is_relocated = |name| {
        own.iter()
            .any(|it| it.name.strip_prefix("reloc.") == Some(name))
    };
    // Tools choose their output by this list, and the stock one covers code that the linker dropped.
    let listed = features(stock)?;
    let fits_list = features(object)?.iter().all(|it| listed.contains(it));
    let list = wanted.iter().find(|it| it.name == FEATURES && fits_list);

    let (mut written, mut end, mut done) = (Vec::new(), 0, Vec::new());
    for section in own
        .iter()
        .filter(|it| !it.is_about_the_build() && !is_relocated(it.name))
    {
        if section.name == FEATURES && list.is_none() {
            continue;
        }
        written.extend(&object[end..section.range.start]);
        end = section.range.end;
        match wanted.iter().find(|it| it.name == section.name) {
            _ if section.name == FEATURES => {}
            Some(whole) if !done.contains(&section.name) => {
                let parts = native.iter().flatten().filter(|it| it.name == section.name);
                let rest = parts.fold(whole.data.to_vec(), |rest, it| without(rest, it.data));
                write_section(&mut written, section.name, &rest);
                done.push(section.name);
            }
            _ => write_section(&mut written, DROPPED, &[]),
        }
    }
    written.extend(&object[end..]);
    if let Some(list) = list {
        write_section(&mut written, FEATURES, list.data);
    }
    Ok(written)
}

fn without(mut whole: Vec<u8>, part: &[u8]) -> Vec<u8> {
    if let Some(at) = whole.windows(part.len().max(1)).rposition(|it| it == part) {
        whole.drain(at..at + part.len());
    }
    whole
}

fn write_section(file: &mut Vec<u8>, name: &str, data: &[u8]) {
    let contents = [&number(name.len()), name.as_bytes(), data].concat();
    file.extend([&[0][..], &number(contents.len()), &contents].concat());
}

/// In LEB128.
fn number(mut value: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(sections: &[(&str, &[u8])]) -> Vec<u8> {
        let mut file = b"\0asm\x01\0\0\0".to_vec();
        sections
            .iter()
            .for_each(|(name, data)| write_section(&mut file, name, data));
        file
    }

    #[test]
    fn each_section_gets_the_stock_parts_that_no_native_object_brings() {
        let (long, list) = ([7; 200], b"\x01+\x08sign-ext");
        let stock = file(&[("marks", b"aabC"), ("long", &long), (FEATURES, list)]);
        let ours = file(&[
            ("marks", b"ba"),
            ("unused", b"u"),
            ("long", &[7]),
            ("linking", b"2"),
        ]);
        let native = file(&[("marks", b"C")]);
        let expected = [
            ("marks", &b"aab"[..]),
            (DROPPED, b""),
            ("long", &long),
            ("linking", b"2"),
            (FEATURES, list),
        ];
        assert_eq!(
            as_in(&stock, &ours, [&*native].into_iter()).unwrap(),
            file(&expected)
        );
    }

    #[test]
    fn a_feature_that_the_stock_module_lacks_stays_listed() {
        let stock = file(&[(FEATURES, b"\x01+\x08sign-ext")]);
        let ours = file(&[(FEATURES, b"\x01+\x07simd128")]);
        assert_eq!(as_in(&stock, &ours, [].into_iter()).unwrap(), ours);
    }
}
