//! What an output section is for.

use crate::image::Image;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Code,
    Constants,
    Variables,
    /// Tables that follow from the rest, for the loader, the unwinder or a debugger.
    Derived,
    /// Any other. Someone chose to put things there.
    Special,
}

pub(super) fn roles(image: &Image, has_nameless_constants: impl Fn(usize) -> bool) -> Vec<Role> {
    let mut roles = Vec::from_iter(image.sections.iter().map(|it| role_by_name(&it.name)));
    // A script may have names of its own for the ordinary sections.
    for role in [Role::Code, Role::Constants] {
        let fits = |&index: &usize| {
            let section = &image.sections[index];
            let is_constant = || !section.is_writable && has_nameless_constants(index);
            roles[index] == Role::Special
                && section.is_code == (role == Role::Code)
                && (section.is_code || is_constant())
        };
        let largest = (0..roles.len())
            .filter(fits)
            .max_by_key(|&it| image.sections[it].size);
        if let Some(index) = largest.filter(|_| !roles.contains(&role)) {
            roles[index] = role;
        }
    }
    roles
}

pub(super) fn role_by_name(name: &str) -> Role {
    const DERIVED: &str = ".ARM.exidx .ARM.extab .eh_frame .gcc_except_table .sframe .debug_ \
        .dyn .hash .gnu.hash .gnu.version .got .plt .iplt .igot .rel. .rela. .relr. .relro_padding \
        .note.gnu.build-id";
    // Where no rule takes a function's or a constant's own section, the linker keeps its name.
    let own_part = ["._ZN", "._R", "..L", ".anon.", ".cst", ".str"];
    let end = own_part.iter().filter_map(|it| name.find(it)).min();
    match &name[..end.unwrap_or(name.len())] {
        ".text" | ".text.unlikely" | ".text.hot" | ".text.startup" | ".ltext" => Role::Code,
        ".rodata" | ".srodata" | ".lrodata" | ".data.rel.ro" => Role::Constants,
        ".data" | ".sdata" | ".ldata" | ".tdata" | ".bss" | ".sbss" | ".lbss" | ".tbss" => {
            Role::Variables
        }
        _ if DERIVED.split(' ').any(|start| name.starts_with(start)) => Role::Derived,
        _ => Role::Special,
    }
}

/// The stock image's region for a section that only the other image has.
pub(super) fn region_near(stock: &Image, address: u64) -> usize {
    /// Further from all that the stock image has, it is in a region of its own.
    const NEAR: u64 = 1 << 16;
    let distances = stock.sections.iter().map(|it| {
        let nearest = address.clamp(it.address, it.address.saturating_add(it.size));
        (address.abs_diff(nearest), it.region)
    });
    let nearest = distances
        .min()
        .filter(|&(far, _)| far <= NEAR || stock.is_hosted);
    nearest.map_or(usize::MAX, |(_, region)| region)
}
