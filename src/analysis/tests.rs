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
