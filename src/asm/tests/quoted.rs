//! Symbols in quotes.

use super::{Isa, Sample};
use crate::asm::listing::facts::Traits;
use crate::asm::listing::quoted;

const SYMBOL: &str = r#""{\"a\":\"x={=u8}, [sp]! #4 pc r12 t0, ra (%rsp) .LBB0_1 .LCPI \\\"}""#;

#[test]
fn nothing_in_a_quoted_symbol_is_taken_for_syntax() {
    for (isa, body) in [
        (
            Isa::X86,
            "leaq $S(%rip), %rdi; imull %esi, %eax; addl $?, %eax; ud2",
        ),
        (
            Isa::RiscV32,
            "lui a0, %hi($S); addi a0, a0, %lo($S); addi a0, a0, ?; unimp",
        ),
        (
            Isa::Thumb1,
            "push {r4, lr}; ldr r0, .LCPI?_0; rev r0, r0; adds r0, #?; pop {r4, pc}; \
             .p2align 2; .LCPI?_0:; .long $S",
        ),
    ] {
        let with = |symbol| Sample::pair(isa, &body.replace("$S", symbol)).outcome();
        let plain = with("plain");
        assert!(plain.statistics.sites >= 2, "{}", plain.text);
        assert_eq!(with(SYMBOL).text, plain.text.replace("plain", SYMBOL));
    }
}

#[test]
fn symbols_are_hidden_and_come_back_but_strings_stay() {
    let strings = "\t.ascii\t\"__outline_quoted_41_\"\n\t.section\t\"a b\",\"a\"\n\t.byte\t'\"'\n";
    let text = format!("{strings}\"é;@\\\\\":\n\t.long\t{SYMBOL}-\"b c\"\n");
    let hidden = quoted::hide(&text);
    assert!(
        !hidden
            .strip_prefix(strings)
            .unwrap()
            .contains(['"', ';', '@', '='])
    );
    assert_eq!(quoted::reveal(&hidden), text);

    let facts = super::facts("declare void @\"b c\"() cold");
    assert_eq!(facts.of(&quoted::hide("\"b c\"")), Traits::COLD);
}
