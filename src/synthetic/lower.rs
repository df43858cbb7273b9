//! The IR of a program: its functions, control flow, stack slots and unwinding.

use std::fmt::Write;

use super::program::{Action, Base, Function, Statement};
use super::simple::pick;
use super::writer::{Join, POINTER, Values, Writer, compute, emit};

/// What `runtime.c` defines.
const RUNTIME: &str = "
@table_a = external global [64 x i8], align 16
@table_b = external global [64 x i8], align 16
declare i32 @note_a(i32, i32) nounwind
declare i32 @note_b(i32, i32) nounwind
declare void @touch_a(ptr) nounwind
declare void @touch_b(ptr) nounwind
declare void @follow(ptr) nounwind
declare void @lend(ptr) nounwind
declare void @take_back() nounwind
declare zeroext i1 @has_fuel() nounwind
declare i32 @risk_a(i32)
declare i32 @risk_b(i32)
declare void @fail_a(i32) noreturn
declare void @fail_b(i32) noreturn
declare i32 @__gcc_personality_v0(...)
!0 = !{}
";

/// A module whose entry is `@program_SEED`.
pub fn module(seed: u64, functions: &[Function]) -> String {
    let triple = super::native::triple();
    let mut text = format!("target triple = \"{triple}\"{RUNTIME}");
    let callees: Vec<_> = (functions.iter().enumerate())
        .map(|(index, function)| Callee {
            name: format!("@f{index}_{seed}"),
            returns_value: function.returns_value,
        })
        .collect();
    for (index, function) in functions.iter().enumerate() {
        text += &Lowering::function(function, index, &callees);
    }
    let mut entry = Writer::new();
    for callee in &callees {
        let result = format!("{}(i32 %x, i32 %y, i32 %z, ptr %p)", callee.typed());
        match callee.returns_value {
            true => {
                let result = compute!(entry, "call {result}");
                emit!(entry, "call i32 @note_a(i32 {result}, i32 0)");
            }
            false => emit!(entry, "call {result}"),
        }
    }
    // An unknown attribute keeps the entry's own repeats from counting as sharing.
    let header = format!("void @program_{seed}(i32 %x, i32 %y, i32 %z, ptr %p) uwtable \"entry\"");
    text + &format!("define {header} {{\n{}  ret void\n}}\n", entry.text)
}

struct Callee {
    name: String,
    returns_value: bool,
}

impl Callee {
    fn typed(&self) -> String {
        let ty = if self.returns_value { "i32" } else { "void" };
        format!("{ty} {}", self.name)
    }
}

struct Lowering<'a> {
    out: Writer,
    callees: &'a [Callee],
    index: usize,
    allocas: String,
    /// The slots with markers that are alive, the innermost last.
    alive: Vec<String>,
    /// The innermost loop.
    around: Option<Loop>,
    /// The innermost landing pad, and the slots that were alive on some edge to it.
    pad: Option<(Join, Vec<String>)>,
    /// Control must reach the end of the present body, and nothing else may be lent.
    is_sealed: bool,
    may_unwind: bool,
    has_pad: bool,
}

struct Loop {
    latch: Join,
    exit: Join,
    slots_outside: usize,
}

impl<'a> Lowering<'a> {
    fn function(function: &Function, index: usize, callees: &'a [Callee]) -> String {
        let mut lowering = Self {
            out: Writer::new(),
            callees,
            index,
            allocas: String::new(),
            alive: Vec::new(),
            around: None,
            pad: None,
            is_sealed: false,
            may_unwind: false,
            has_pad: false,
        };
        lowering.body(&function.body);
        let out = &mut lowering.out;
        let [a, b, c, ..] = out.values.clone();
        emit!(out, "call i32 @note_b(i32 {a}, i32 {b})");
        lowering.ret(&c);
        let only_if = |condition: bool, word| if condition { word } else { "" };
        let hint = only_if(function.has_hints, "noundef");
        format!(
            "define {} {}(i32 {hint} %x, i32 %y, i32 %z, ptr {} %p) uwtable {} {} {{\nentry:\n{}{}}}\n",
            only_if(!function.is_exported, "internal"),
            callees[index].typed(),
            only_if(function.has_hints, "nonnull align 4 dereferenceable(16)"),
            only_if(!lowering.may_unwind, "nounwind"),
            only_if(lowering.has_pad, "personality ptr @__gcc_personality_v0"),
            lowering.allocas,
            lowering.out.text,
        )
    }

    fn ret(&mut self, value: &str) {
        match self.callees[self.index].returns_value {
            true => emit!(self.out, "ret i32 {value}"),
            false => emit!(self.out, "ret void"),
        }
    }

    fn body(&mut self, body: &[Statement]) {
        for statement in body {
            use Action::*;
            match statement.action {
                Risk | Recurse | Lend | Leave if self.is_sealed => {}
                Risk => {
                    let (either, value) = (
                        pick(&["a", "b"], statement.detail),
                        self.out.input(statement.inputs[1]),
                    );
                    let call = format!("i32 @risk_{either}(i32 {value})");
                    self.unwinding_call(&call, Some(statement.target));
                }
                Recurse => self.recurse(statement),
                Describe => self.describe(statement),
                If => self.choose(statement),
                Maybe => self.maybe(statement),
                Switch => self.switch(statement),
                Loop => self.repeat(statement),
                Scope | Lend => self.scope(statement),
                Try => self.attempt(statement),
                Leave => self.leave(statement),
                _ => self.out.simple(statement),
            }
        }
    }

    fn unwinding_call(&mut self, call: &str, target: Option<usize>) {
        self.may_unwind = true;
        let result = target.map(|target| (target, self.out.name("%t")));
        let assignment = (result.as_ref()).map_or(String::new(), |(_, name)| format!("{name} = "));
        match &mut self.pad {
            None => emit!(self.out, "{assignment}call {call}"),
            Some((pad, alive)) => {
                let mut next = self.out.join();
                let (normal, unwind) = (self.out.edge(&mut next), self.out.edge(pad));
                alive.extend(self.alive.iter().cloned());
                emit!(
                    self.out,
                    "{assignment}invoke {call} to {normal} unwind {unwind}"
                );
                self.out.enter(next);
            }
        }
        if let Some((target, name)) = result {
            self.out.values[target] = name;
        }
    }

    /// The runtime has fuel for only a few such calls, so recursion ends.
    fn recurse(&mut self, statement: &Statement) {
        let callee = &self.callees[(self.index + statement.detail) % self.callees.len()];
        let (mut fuelled, mut join) = (self.out.join(), self.out.join());
        let fuel = compute!(self.out, "call zeroext i1 @has_fuel()");
        self.out.branch(&fuel, &mut fuelled, &mut join);
        self.out.enter(fuelled);
        let [a, b] = statement.inputs.map(|input| self.out.input(input));
        let base = self.out.base(statement.place.base);
        let call = format!("{}(i32 {a}, i32 {b}, i32 %x, ptr {base})", callee.typed());
        self.unwinding_call(&call, callee.returns_value.then_some(statement.target));
        self.out.jump(&mut join);
        self.out.enter(join);
    }

    fn choose(&mut self, statement: &Statement) {
        let condition = self.out.condition(statement);
        let (mut taken, mut otherwise) = (self.out.join(), self.out.join());
        self.out.branch(&condition, &mut taken, &mut otherwise);
        self.arms([taken, otherwise], statement);
    }

    fn switch(&mut self, statement: &Statement) {
        let value = self.out.input(statement.inputs[0]);
        let value = compute!(self.out, "and i32 {value}, 7");
        let mut arms = [self.out.join(), self.out.join(), self.out.join()];
        let [default, cases @ ..] =
            [2, 0, 1, statement.form % 3].map(|arm| self.out.edge(&mut arms[arm]));
        let [a, b, c] = cases;
        let last = pick(&[4, 4, 5], statement.detail);
        emit!(
            self.out,
            "switch i32 {value}, {default} [ i32 0, {a} i32 3, {b} i32 {last}, {c} ]"
        );
        self.arms(arms, statement);
    }

    /// An empty arm is itself the join, so that a phi can have several edges from one block.
    fn arms<const N: usize>(&mut self, arms: [Join; N], statement: &Statement) {
        let mut arms: Vec<_> = arms.into_iter().zip(&statement.bodies).collect();
        let mut join = match arms.iter().position(|(_, body)| body.is_empty()) {
            Some(empty) => arms.remove(empty).0,
            None => self.out.join(),
        };
        for (arm, body) in arms {
            self.out.enter(arm);
            self.body(body);
            self.out.jump(&mut join);
        }
        self.out.enter(join);
    }

    fn maybe(&mut self, statement: &Statement) {
        let out = &mut self.out;
        let condition = out.condition(statement);
        let [mut defined, mut middle, mut used, mut join] = [(); 4].map(|()| out.join());
        let (start, computed) = (out.block.clone(), defined.label.clone());
        out.branch(&condition, &mut defined, &mut middle);
        out.enter(defined);
        let operand = out.input(statement.inputs[0]);
        let value = compute!(out, "call i32 @note_a(i32 {operand}, i32 1)");
        out.jump(&mut middle);
        out.enter(middle);
        let nothing = pick(&["poison", "undef"], statement.detail);
        let value = compute!(
            out,
            "phi i32 [ {value}, %{computed} ], [ {nothing}, %{start} ]"
        );
        self.body(&statement.bodies[0]);
        let out = &mut self.out;
        out.branch(&condition, &mut used, &mut join);
        out.enter(used);
        out.values[statement.target] = value;
        out.jump(&mut join);
        out.enter(join);
    }

    /// Runs up to four times, with a pointer that walks along a table.
    fn repeat(&mut self, statement: &Statement) {
        let out = &mut self.out;
        let count = out.input(statement.inputs[1]);
        let count = compute!(out, "and i32 {count}, 3");
        let (mut head, before) = (out.join(), out.block.clone());
        out.jump(&mut head);
        writeln!(out.text, "{}:", head.label).unwrap();
        let phis_at = out.text.len();
        // Any change of scope may reset the pointer variable, so it always has a phi.
        let changes = |variable| variable == POINTER || statement.may_set(variable);
        let carried: Values = std::array::from_fn(|variable| match changes(variable) {
            true => out.name("%t"),
            false => out.values[variable].clone(),
        });
        let [lap, next_lap, walker, next_walker] = [(); 4].map(|()| out.name("%t"));
        (out.block, out.values) = (head.label.clone(), carried.clone());
        out.enclosing.push(walker.clone());
        let this = Loop {
            latch: out.join(),
            exit: out.join(),
            slots_outside: self.alive.len(),
        };
        let outer = self.around.replace(this);
        self.body(&statement.bodies[0]);
        let mut this = std::mem::replace(&mut self.around, outer).unwrap();

        let out = &mut self.out;
        out.enclosing.pop();
        if !this.latch.edges.is_empty() {
            out.jump(&mut this.latch);
            out.enter(this.latch);
        }
        emit!(out, "{next_lap} = add nuw nsw i32 {lap}, 1");
        emit!(
            out,
            "{next_walker} = getelementptr inbounds nuw i8, ptr {walker}, i64 4"
        );
        let again = compute!(out, "icmp ult i32 {lap}, {count}");
        out.branch(&again, &mut head, &mut this.exit);
        let (table, last) = (out.base(Base::Global(statement.detail % 4)), &out.block);
        let mut phis = format!(
            "  {lap} = phi i32 [ 0, %{before} ], [ {next_lap}, %{last} ]
  {walker} = phi ptr [ {table}, %{before} ], [ {next_walker}, %{last} ]\n"
        );
        for (variable, name) in carried.iter().enumerate().filter(|each| changes(each.0)) {
            writeln!(phis, "  {name} = {}", head.phi(variable)).unwrap();
        }
        out.text.insert_str(phis_at, &phis);
        out.enter(this.exit);
    }

    fn slot(&mut self, detail: usize) -> String {
        let slot = self.out.name("%slot");
        let (bytes, align) = pick(&[(16, 8), (16, 8), (24, 8), (32, 16)], detail);
        writeln!(
            self.allocas,
            "  {slot} = alloca [{bytes} x i8], align {align}"
        )
        .unwrap();
        slot
    }

    fn mark(&mut self, edge: &str, slot: &str) {
        // Before LLVM 22 a marker has a size, and LLVM upgrades only the older form.
        emit!(
            self.out,
            "call void @llvm.lifetime.{edge}.p0(i64 -1, ptr {slot})"
        );
    }

    fn end(&mut self, slots: &[String]) {
        for slot in slots {
            self.mark("end", slot);
            self.out.values[POINTER] = "%p".into();
        }
    }

    fn describe(&mut self, statement: &Statement) {
        let slot = self.slot(statement.detail);
        self.mark("start", &slot);
        let out = &mut self.out;
        let (base, value) = (
            out.base(statement.place.base),
            out.input(statement.inputs[1]),
        );
        let field = compute!(out, "getelementptr inbounds nuw i8, ptr {slot}, i64 8");
        let mut stores = [
            format!("ptr {base}, ptr {slot}"),
            format!("i32 {value}, ptr {field}"),
        ];
        stores.rotate_left(usize::from(statement.is_mirrored));
        for store in stores {
            emit!(out, "store {store}, align 8");
        }
        emit!(out, "call void @follow(ptr {slot})");
        self.mark("end", &slot);
    }

    fn scope(&mut self, statement: &Statement) {
        let (slot, outside) = (self.slot(statement.detail), self.alive.len());
        if !statement.form.is_multiple_of(4) {
            self.mark("start", &slot);
            self.alive.push(slot.clone());
        }
        let source = self.out.base(statement.place.base);
        let arguments = format!("ptr {slot}, ptr {source}, i64 16, i1 false");
        emit!(self.out, "call void @llvm.memmove.p0.p0.i64({arguments})");
        let (lends, was_sealed) = (statement.action == Action::Lend, self.is_sealed);
        if lends {
            emit!(self.out, "call void @lend(ptr {slot})");
        }
        self.out.enclosing.push(slot);
        self.is_sealed |= lends;
        self.body(&statement.bodies[0]);
        self.is_sealed = was_sealed;
        self.out.enclosing.pop();
        if lends {
            emit!(self.out, "call void @take_back()");
        }
        let inner = self.alive.split_off(outside);
        self.end(&inner);
    }

    fn attempt(&mut self, statement: &Statement) {
        let outer = self.pad.replace((self.out.join(), Vec::new()));
        self.body(&statement.bodies[0]);
        let (pad, mut inner) = std::mem::replace(&mut self.pad, outer).unwrap();
        if pad.edges.is_empty() {
            return;
        }
        self.has_pad = true;
        let mut join = self.out.join();
        self.out.jump(&mut join);
        self.out.enter(pad);
        let exception = compute!(self.out, "landingpad {{ ptr, i32 }} cleanup");
        inner.retain(|slot| !self.alive.contains(slot));
        inner.sort();
        inner.dedup();
        self.end(&inner);
        let was_sealed = std::mem::replace(&mut self.is_sealed, true);
        self.body(&statement.bodies[1]);
        self.is_sealed = was_sealed;
        let number = statement.detail;
        emit!(self.out, "call i32 @note_b(i32 {number}, i32 2)");
        match statement.form % 2 {
            0 => self.out.jump(&mut join),
            _ => emit!(self.out, "resume {{ ptr, i32 }} {exception}"),
        }
        self.out.enter(join);
    }

    fn leave(&mut self, statement: &Statement) {
        let condition = self.out.condition(statement);
        let (mut leaving, mut staying) = (self.out.join(), self.out.join());
        let way = statement.form % 4;
        if let Some(mut around) = self.around.take_if(|_| way > 1) {
            let inner = self.alive[around.slots_outside..].to_vec();
            let target = if way == 2 {
                &mut around.exit
            } else {
                &mut around.latch
            };
            if inner.is_empty() {
                self.out.branch(&condition, target, &mut staying);
            } else {
                self.out.branch(&condition, &mut leaving, &mut staying);
                self.out.enter(leaving);
                self.end(&inner);
                self.out.jump(target);
            }
            self.around = Some(around);
            return self.out.enter(staying);
        }
        let value = self.out.values[statement.target].clone();
        if way == 0 {
            // A panic on every other run would hide the code behind it.
            let bits = compute!(self.out, "and i32 {value}, 6");
            let is_rare = compute!(self.out, "icmp eq i32 {bits}, 0");
            let fails = compute!(self.out, "and i1 {condition}, {is_rare}");
            self.out.branch(&fails, &mut leaving, &mut staying);
            self.out.enter(leaving);
            let either = pick(&["a", "b"], statement.detail);
            self.unwinding_call(&format!("void @fail_{either}(i32 {value})"), None);
            emit!(self.out, "unreachable");
        } else {
            self.out.branch(&condition, &mut leaving, &mut staying);
            self.out.enter(leaving);
            self.ret(&value);
        }
        self.out.enter(staying);
    }
}
