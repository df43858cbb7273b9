use super::Module;
use super::text;
use crate::graph::Place;
use crate::llvm::{Context, TargetSettings};
use std::io::Write;
use std::process::{Command, Stdio};

const SOURCE: &str = r#"
    use std::sync::{Arc, Mutex};
    pub fn work(words: &[String], total: Arc<Mutex<f64>>) -> Vec<String> {
        let mut copy = words.to_vec();
        copy.sort();
        *total.lock().unwrap() += copy.len() as f64;
        unsafe { std::arch::asm!("/* {0} 100% @ \"quoted\" */", in(reg) copy.as_ptr()) };
        std::panic::catch_unwind(|| copy.iter().map(|word| format!("{word:?}")).collect()).unwrap()
    }"#;

fn printed_again(module: &mut Module) -> String {
    for function in &mut module.functions {
        assert_eq!(
            function.has_body(),
            function.header.is_definition,
            "{}",
            function.name
        );
        function.source.take_if(|_| function.header.is_definition);
    }
    let context = Context::new();
    let parsed = context.parse(&module.print()).unwrap();
    parsed.verify().unwrap();
    parsed.print()
}

#[test]
fn real_ir_survives_parsing_and_printing() {
    TargetSettings::for_tests("x86_64-unknown-linux-gnu");
    let mut rustc = Command::new("rustc")
        .args(["-", "--crate-type=lib", "-g", "-O", "--emit=llvm-ir=-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    rustc
        .stdin
        .take()
        .unwrap()
        .write_all(SOURCE.as_bytes())
        .unwrap();
    let ir = String::from_utf8(rustc.wait_with_output().unwrap().stdout).unwrap();
    let work = |module: &Module| -> Vec<_> {
        let insts = module
            .functions
            .iter()
            .flat_map(|function| function.live_insts());
        insts
            .map(|inst| {
                (
                    inst.opcode,
                    inst.ty,
                    inst.head,
                    inst.tail,
                    inst.flags,
                    inst.operands
                        .iter()
                        .map(|o| (o.literal(), o.offset))
                        .collect::<Vec<_>>(),
                )
            })
            .collect()
    };
    let mut first = Module::parse(ir).unwrap();
    let second = Module::parse(printed_again(&mut first)).unwrap();
    assert!(work(&first).len() > 500);
    assert_eq!(work(&first).len(), work(&second).len());
    for (before, after) in work(&first).iter().zip(work(&second)) {
        assert_eq!(*before, after);
    }
}

const DATA: &str = r#"
    %pair = type { i8, ptr }
    @text = private unnamed_addr constant [5 x i8] c"@a, }", align 1
    @vtable = internal constant <{ [3 x i8], ptr, ptr }> <{ [3 x i8] zeroinitializer, ptr @f,
      ptr getelementptr (i8, ptr @text, i32 2) }>, section ".data.table", align 4
    @nested = thread_local global [2 x %pair] [%pair { i8 1, ptr null }, %pair { i8 2, ptr @vtable }]
    @padded = global { i16, i64, i8 } zeroinitializer
    @outside = external global i32
    @other = alias void (), ptr @f
    define void @f() { store ptr @padded, ptr @outside call void @other() ret void }"#;

#[test]
fn variables_have_llvms_sizes_and_their_initialisers_have_fields() {
    for name in ["thumbv6m-none-eabi", "x86_64-unknown-linux-gnu"] {
        let machine = TargetSettings::for_tests(name).machine().unwrap();
        let context = Context::new();
        let mut live = context.parse(DATA).unwrap();
        live.run_passes("verify", &machine).unwrap();
        let module = Module::parse(live.print()).unwrap();
        let sizes = module.globals().map(|global| module.data_bytes(global));
        assert!(
            sizes.eq(live.globals().map(|it| it.variable_bytes())),
            "{name}"
        );

        let uses = |name: &str| {
            let edges = module
                .uses_of(module.global(text(name)).unwrap())
                .into_iter();
            Vec::from_iter(edges.map(|edge| (module.name_of(edge.to).as_str(), edge.place)))
        };
        let word = u64::from(module.target.pointer_bits() / 8);
        assert_eq!(uses("@text"), []);
        assert_eq!(
            uses("@vtable"),
            [("@f", Place::Data(3)), ("@text", Place::Data(3 + word))]
        );
        assert_eq!(uses("@nested"), [("@vtable", Place::Data(3 * word))]);
        assert_eq!(uses("@other"), [("@f", Place::Data(0))]);
        assert!(
            uses("@f")
                .iter()
                .map(|it| it.0)
                .eq(["@padded", "@outside", "@other"])
        );

        let nested = &module.variables[&text("@nested")];
        let values = module.fields(nested).into_iter().map(|field| field.value);
        assert!(values.eq(["1", "null", "2", "@vtable"]));
        assert!(module.is_thread_local(text("@nested")) && !nested.is_constant);
        assert_eq!(module.variables[&text("@vtable")].align, 4);
    }
}
