use super::Heat;
use crate::graph::CallGraph;
use crate::ir::{BlockId, Module, text};
use crate::llvm::{Context, TargetSettings};

#[test]
fn a_main_loop_is_hot_though_llvm_marks_it_as_it_does_a_panic() {
    let target = TargetSettings::for_tests("thumbv7m-none-eabi").target;
    for ending in [
        "br label %again",
        "call void @_ZN4core9panicking5panic17h0123456789abcdefE() unreachable",
    ] {
        let ir = format!(
            "target triple = \"{target}\"
             define internal void @work() {{ ret void }}
             define internal void @report() {{ ret void }}
             define internal void @_ZN4core9panicking5panic17h0123456789abcdefE() cold noreturn {{
               call void @report() unreachable }}
             declare i1 @more()
             define internal void @serve() cold noreturn minsize optsize {{
               br label %again
             again:
               call void @work()
               %more = call i1 @more()
               br i1 %more, label %again, label %end
             end:
               {ending}
             }}
             define void @main() {{ call void @serve() unreachable }}"
        );
        let module = Module::parse(Context::new().parse(&ir).unwrap().print()).unwrap();
        let heat = Heat::of(&module, &CallGraph::of(&module));
        let at = |name| heat.at(module.index_of(text(name)).unwrap(), BlockId::ENTRY);
        assert!(at("@work") > 0.01, "{ending}");
        assert_eq!(at("@report"), 0.0, "{ending}");
    }
}

/// The heat of each function's entry.
fn heats<const N: usize>(ir: &str, names: [&str; N]) -> [f32; N] {
    let target = TargetSettings::for_tests("thumbv7m-none-eabi").target;
    let ir = format!("target triple = \"{target}\"\ndeclare i1 @more()\n{ir}");
    let module = Module::parse(Context::new().parse(&ir).unwrap().print()).unwrap();
    let heat = Heat::of(&module, &CallGraph::of(&module));
    names.map(|name| heat.at(module.index_of(text(name)).unwrap(), BlockId::ENTRY))
}

fn looping(header: &str, body: &str) -> String {
    format!(
        "define {header} {{
           br label %again
         again:
           {body}
           %more = load volatile i1, ptr null
           br i1 %more, label %again, label %end
         end:
           ret void
         }}\n"
    )
}

#[test]
fn a_loop_before_a_panic_is_hot_but_the_rest_of_its_path_is_not() {
    for attributes in ["", "optsize"] {
        let ir = looping(
            &format!("internal void @serve() {attributes}"),
            "call void @work()",
        ) + "define internal void @work() { ret void }
               define internal void @start() { call void @serve() ret void }
               define internal void @note() { ret void }
               declare void @panic() cold noreturn
               define void @main(i1 %ready) {
                 br i1 %ready, label %run, label %end
               run:
                 call void @start() call void @note() call void @panic() unreachable
               end:
                 ret void
               }";
        let [work, note] = heats(&ir, ["@work", "@note"]);
        assert!(work > 0.1 && note == 0.0, "{work} {note}");
    }
}

#[test]
fn a_tight_loop_heats_the_short_functions_and_the_tables_that_it_may_call() {
    let long = "store volatile i8 0, ptr null\n".repeat(80);
    let ir = looping("void @main(ptr %next)", "call void %next(i32 1)")
        + &format!(
            "define internal void @opcode(i32 %x) {{ {long} ret void }}
             define internal void @task(i32 %x) {{ {long} ret void }}
             define internal void @method(i32 %x) {{ ret void }}
             define internal void @other(i64 %x) {{ ret void }}
             @table = constant [3 x ptr] [ptr @opcode, ptr @opcode, ptr @opcode]
             @tasks = constant ptr @task
             @methods = constant [2 x ptr] [ptr @method, ptr @other]"
        );
    let heats = heats(&ir, ["@opcode", "@method", "@task", "@other"]);
    assert_eq!(
        heats.map(|it| it > 0.01),
        [true, true, false, false],
        "{heats:?}"
    );
}

/// In machine code, each jump through a table seems to lead to the cases of all tables.
#[test]
fn a_loop_with_several_entries_is_hot() {
    let ir = "define internal void @work() { ret void }
        define void @main(i1 %first, i1 %second) {
          br i1 %first, label %one, label %two
        one:
          call void @work()
          br label %two
        two:
          br i1 %second, label %one, label %end
        end:
          ret void
        }";
    assert!(heats(ir, ["@work"])[0] > 0.1);
}
