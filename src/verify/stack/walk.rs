//! Follows each function's code, to learn its frame and what is on the stack at each of its calls.
//!
//! Compiled code has one depth of stack at each instruction, so each is visited once. A callee is
//! walked before its caller goes on, to know whether it returns and which of its arguments it calls.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::decode::{Destination, Effect, Register};
use super::layout::Layout;
use super::values::{Parameter, State, Value};
use super::{Call, Stacks};
use crate::names::{is_on_way_to_panic, is_shared};

/// What one function's code shows.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) frame: u64,
    pub(super) calls: Vec<Call>,
    /// The bytes on the stack at each call of an unknown address, and the offset that it was read from.
    pub(super) pointer_calls: Vec<(u64, Option<i64>)>,
    pub(super) parameter_calls: BTreeSet<(Parameter, u64)>,
    /// The functions that it calls by their address, itself or through a callee.
    pub(super) called_by_address: BTreeSet<usize>,
    /// The most bytes on the stack at such a call.
    pub(super) held_by_address: Option<u64>,
    /// The functions that it stores, passes to a callee that calls them, or starts on a new stack.
    pub(super) handed_on: BTreeSet<usize>,
    /// The fragments that run as a part of it.
    pub(super) fragments: BTreeSet<usize>,
    returns: bool,
    /// It branches backwards, perhaps for ever.
    may_loop: bool,
    /// It may end in a function that neither returns nor panics.
    may_stay: bool,
    pub(super) is_panic: bool,
}

/// By [body](Layout::bodies). `stock` tells the symbols that are known to panic.
pub(super) fn all(layout: &Layout<'_>, stock: Option<&Stacks>) -> Vec<Findings> {
    let count = layout.bodies.len();
    let mut done: Vec<Option<Findings>> = std::iter::repeat_with(|| None).take(count).collect();
    let mut is_begun = vec![false; count];
    // A panic handler may panic too. Its callees can then tell so by the name of what they call.
    let roots = (0..count)
        .filter(|&it| layout.starts_panic(it))
        .chain(0..count);
    for root in roots.filter(|&root| !layout.bodies[root].is_fragment) {
        let mut walks = Vec::new();
        let mut next = Some(root).filter(|&root| !is_begun[root]);
        loop {
            if let Some(function) = next {
                is_begun[function] = true;
                walks.push(Walk::new(layout, function));
            }
            let Some(walk) = walks.last_mut() else { break };
            next = walk.run(&done, &is_begun).err();
            if next.is_none() {
                let walk = walks.pop().expect("it has just run");
                let function = walk.function;
                done[function] = Some(walk.finish(stock));
            }
        }
    }
    done.into_iter().map(Option::unwrap_or_default).collect()
}

#[derive(Clone)]
struct Cursor {
    at: u64,
    /// Where the fragment that it is in returns to.
    back: Option<u64>,
    state: State,
    /// How many visited instructions it has run again.
    replayed: u8,
}

/// Two branches may each choose a function, and then meet to call it or to pass it on. So a cursor that
/// holds one runs at most this many visited instructions again, up to the next call.
const LONGEST_REPLAY: u8 = 32;

/// `Err` names a callee that has to be walked first.
type Progress<T = ()> = Result<T, usize>;

struct Walk<'l> {
    layout: &'l Layout<'l>,
    function: usize,
    pending: Vec<Cursor>,
    /// What follows calls that may not return. It may be another block, which a branch tells better.
    doubtful: Vec<Cursor>,
    /// The length of each instruction that was visited.
    seen: FxHashMap<(u64, Option<u64>), u64>,
    /// The jumps to unknown addresses, each by a table or to another function.
    open_jumps: Vec<(u64, State, Value)>,
    /// The state at the deepest call, which is that of the landing pads.
    at_call: Option<State>,
    /// All before this address has been visited.
    swept: u64,
    switches: FxHashSet<usize>,
    /// Only landing pads are left, and what follows a call that does not return.
    is_past_returns: bool,
    panics: bool,
    found: Findings,
}

impl<'l> Walk<'l> {
    fn new(layout: &'l Layout<'l>, function: usize) -> Self {
        let at = layout.bodies[function].range.start;
        let state = State::on_entry(layout.machine);
        Self {
            layout,
            function,
            pending: vec![Cursor {
                at,
                back: None,
                state,
                replayed: 0,
            }],
            doubtful: Vec::new(),
            seen: FxHashMap::default(),
            open_jumps: Vec::new(),
            at_call: None,
            swept: at,
            switches: FxHashSet::default(),
            is_past_returns: false,
            panics: false,
            found: Findings::default(),
        }
    }

    fn run(&mut self, done: &[Option<Findings>], is_begun: &[bool]) -> Progress {
        let callees = Callees { done, is_begun };
        while let Some(mut cursor) = (self.pending.pop())
            .or_else(|| self.doubtful.pop())
            .or_else(|| self.unvisited())
        {
            loop {
                match self.step(&mut cursor, callees) {
                    Ok(true) => {}
                    Ok(false) => break,
                    Err(callee) => {
                        self.pending.push(cursor);
                        return Err(callee);
                    }
                }
            }
        }
        Ok(())
    }

    fn finish(mut self, stock: Option<&Stacks>) -> Findings {
        for (index, (_, state, value)) in std::mem::take(&mut self.open_jumps).iter().enumerate() {
            if state.depth() <= 0 && !(value.may_be_case() && self.switches.contains(&index)) {
                self.call_value(*value, 0);
                self.found.returns = true;
            }
        }
        let symbols = &self.layout.bodies[self.function].symbols;
        let found = &mut self.found;
        let is_known = |it: &&str| {
            is_shared(it)
                || stock
                    .and_then(|all| all.get(it))
                    .is_some_and(|it| it.is_panic)
        };
        let ends = !found.may_stay && (!found.may_loop || symbols.iter().any(is_known));
        found.is_panic = symbols.iter().any(|it| is_on_way_to_panic(it))
            || !found.returns && self.panics && ends;
        self.found
    }

    /// Code that no branch leads to is a case of a switch, or else a landing pad.
    fn unvisited(&mut self) -> Option<Cursor> {
        loop {
            let at = self.layout.code_from(self.swept);
            if at >= self.layout.bodies[self.function].range.end {
                return None;
            }
            if let Some(length) = self.seen.get(&(at, None)) {
                self.swept = at + length;
                continue;
            }
            let (length, effects) = self.layout.decode(at)?;
            self.swept = at + length;
            if matches!(*effects, [Effect::Padding | Effect::Trap | Effect::Return]) {
                self.found.returns |= effects[0] == Effect::Return && !self.open_jumps.is_empty();
                continue;
            }
            // A jump that leaves the function has no frame, so one that has is the likelier switch.
            let jumps = self.open_jumps.iter().enumerate();
            let nearest = jumps.max_by_key(|(_, (from, state, value))| {
                (value.may_be_case(), *from < at, state.depth(), *from)
            });
            self.switches.extend(nearest.map(|it| it.0));
            self.is_past_returns |= nearest.is_none();
            let state = nearest.map(|it| &it.1.1).or(self.at_call.as_ref())?.clone();
            return Some(Cursor {
                at,
                back: None,
                state,
                replayed: 0,
            });
        }
    }

    /// Runs one instruction. Returns whether the cursor goes on.
    fn step(&mut self, cursor: &mut Cursor, callees: Callees<'_>) -> Progress<bool> {
        let (layout, at) = (self.layout, cursor.at);
        let Some(holder) = layout.holding(at) else {
            // A fragment may fall through padding into its callee.
            if let Some((length, _)) = layout.decode(at).filter(|it| it.1[..] == [Effect::Padding])
            {
                cursor.at += length;
                return Ok(true);
            }
            // Such as a stub that leads to a shared library.
            return Ok(self.leave(cursor));
        };
        let body = &layout.bodies[holder];
        if body.is_fragment {
            self.found.fragments.insert(holder);
        } else if body.range.start == at && !self.seen.is_empty() {
            return self.jump_to_function(cursor, holder, callees);
        }
        let Some((length, effects)) = layout.decode(at).filter(|_| layout.code_from(at) == at)
        else {
            return Ok(false);
        };
        let key = (at, cursor.back);
        let is_replay = self.seen.contains_key(&key);
        let is_straight = |it: &Effect| {
            !matches!(
                it,
                Effect::Switch | Effect::Return | Effect::Jump(Destination::In(_))
            )
        };
        if is_replay
            && !(cursor.replayed < LONGEST_REPLAY
                && effects.iter().all(is_straight)
                && cursor.state.holds_function(layout))
        {
            return Ok(false);
        }
        cursor.replayed = if is_replay { cursor.replayed + 1 } else { 0 };
        let next = at + length;
        let (mut goes_on, from_table) = (true, layout.loaded_from_table(at..next));
        let before = matches!(effects.last(), Some(Effect::Call(_))).then(|| cursor.clone());
        cursor.at = next;
        for effect in effects {
            match effect {
                Effect::Call(destination) => match self.call(cursor, destination, callees) {
                    // Only a call of a fragment leaves a way back.
                    Ok(returns) => goes_on = returns && (!is_replay || cursor.back.is_some()),
                    Err(callee) => {
                        *cursor = before.expect("a call is an instruction's last effect");
                        return Err(callee);
                    }
                },
                Effect::Jump(destination) => goes_on = self.jump(cursor, at, destination),
                Effect::Branch(_) if is_replay => {}
                Effect::Branch(target) => {
                    self.found.may_loop |= target <= at && !body.is_fragment;
                    let mut taken = cursor.clone();
                    taken.at = target;
                    self.pending.push(taken);
                }
                Effect::Switch => {
                    self.switches.insert(self.open_jumps.len());
                    (self.open_jumps).push((at, cursor.state.clone(), Value::Unknown));
                    goes_on = false;
                }
                Effect::Return => goes_on = self.leave(cursor),
                Effect::Trap => goes_on = false,
                Effect::Literal(to, _) | Effect::Load(to, ..) if from_table.is_some() => {
                    cursor
                        .state
                        .set(to, from_table.map_or(Value::Unknown, Value::Number));
                }
                _ => (self.found.handed_on).extend(cursor.state.apply(effect, layout)),
            }
            self.found.frame = self.found.frame.max(cursor.state.held());
        }
        self.seen.insert(key, length);
        Ok(goes_on)
    }

    /// Returns from a fragment, or from the function.
    fn leave(&mut self, cursor: &mut Cursor) -> bool {
        let Some(back) = cursor.back.take() else {
            self.found.returns |= !self.is_past_returns;
            return false;
        };
        cursor.state.push(-self.layout.machine.return_address);
        cursor.at = back;
        self.is_inside(back)
    }

    /// After a call that does not return, the next address may be another function's.
    fn is_inside(&self, after_call: u64) -> bool {
        self.layout.holding(after_call) == self.layout.holding(after_call - 1)
    }

    fn jump(&mut self, cursor: &mut Cursor, from: u64, destination: Destination) -> bool {
        let register = match destination {
            Destination::At(target) => {
                let own = &self.layout.bodies[self.function].range;
                self.found.may_loop |= own.contains(&from) && (own.start..=from).contains(&target);
                cursor.at = target;
                return true;
            }
            Destination::In(register) => register,
        };
        let value = cursor.state.get(register);
        match self.function_in(&cursor.state, register) {
            Some(callee) => {
                if cursor.state.is_on_new_stack() && !self.is_in_fragment(from) {
                    self.found.called_by_address.insert(callee);
                    self.found.handed_on.insert(callee);
                    self.found.may_stay = true;
                    return false;
                }
                self.note_address(callee, cursor.state.held());
                cursor.at = self.layout.bodies[callee].range.start;
                true
            }
            None if cursor.back.is_some() => {
                self.call_value(value, cursor.state.held());
                cursor.state.after_call();
                self.leave(cursor)
            }
            // A function that no symbol of this image defines.
            None if matches!(value, Value::Number(0)) => self.leave(cursor),
            None => {
                self.open_jumps.push((from, cursor.state.clone(), value));
                false
            }
        }
    }

    fn is_in_fragment(&self, address: u64) -> bool {
        (self.layout.holding(address)).is_some_and(|it| self.layout.bodies[it].is_fragment)
    }

    fn jump_to_function(
        &mut self,
        cursor: &mut Cursor,
        callee: usize,
        callees: Callees<'_>,
    ) -> Progress<bool> {
        if callee == self.function && cursor.back.is_none() && cursor.state.depth() == 0 {
            return Ok(false);
        }
        let returns = self.enter(&cursor.state, callee, callees)?;
        cursor.state.after_call();
        Ok(returns != Some(false) && self.leave(cursor))
    }

    fn call(
        &mut self,
        cursor: &mut Cursor,
        destination: Destination,
        callees: Callees<'_>,
    ) -> Progress<bool> {
        let layout = self.layout;
        let (target, value) = match destination {
            Destination::At(target) => (Some(target), Value::Number(0)),
            Destination::In(register) => {
                let callee = self.function_in(&cursor.state, register);
                let start = callee.map(|it| layout.bodies[it].range.start);
                (start, cursor.state.get(register))
            }
        };
        let holder = target.and_then(|it| layout.holding(it));
        // Thumb-1 has no other jump that reaches so far.
        if let Some(tail) = target.filter(|_| holder.is_some_and(|it| layout.is_tail(it))) {
            cursor.at = tail;
            return Ok(true);
        }
        cursor.state.push(layout.machine.return_address);
        self.found.frame = self.found.frame.max(cursor.state.held());
        let returns = match target.zip(holder) {
            Some((target, holder)) if layout.bodies[holder].is_fragment => {
                if cursor.back.is_none() {
                    cursor.back = Some(std::mem::replace(&mut cursor.at, target));
                    return Ok(true);
                }
                self.enter(&cursor.state, holder, callees)?
            }
            // Thumb's farthest branch.
            Some((target, holder))
                if holder == self.function && target != layout.bodies[holder].range.start =>
            {
                cursor.at = target;
                return Ok(true);
            }
            Some((_, callee)) => {
                let returns = self.enter(&cursor.state, callee, callees)?;
                if matches!(destination, Destination::In(_)) {
                    self.note_address(callee, cursor.state.held());
                }
                returns
            }
            None => {
                self.call_value(value, cursor.state.held());
                None
            }
        };
        cursor.state.push(-layout.machine.return_address);
        cursor.state.after_call();
        if (self.at_call.as_ref()).is_none_or(|it| it.depth() < cursor.state.depth()) {
            self.at_call = Some(cursor.state.clone());
        }
        if returns.is_none() && cursor.replayed == 0 && self.is_inside(cursor.at) {
            self.doubtful.push(cursor.clone());
        }
        Ok(returns == Some(true) && self.is_inside(cursor.at))
    }

    /// Notes a call, and those that the callee makes of its arguments. Returns whether it returns.
    fn enter(
        &mut self,
        state: &State,
        callee: usize,
        callees: Callees<'_>,
    ) -> Progress<Option<bool>> {
        if !callees.is_begun[callee] {
            return Err(callee);
        }
        let held = state.held();
        self.found.calls.push(Call { callee, held });
        let Some(findings) = &callees.done[callee] else {
            let panics = self.layout.starts_panic(callee);
            self.panics |= panics;
            return Ok(panics.then_some(false));
        };
        for &(parameter, more) in &findings.parameter_calls {
            let value = state.argument(parameter);
            let Some(callee) = self.function_of(value) else {
                self.call_value(value, held + more);
                continue;
            };
            let held = held + more;
            self.found.calls.push(Call { callee, held });
            self.found.handed_on.insert(callee);
            self.note_address(callee, held);
        }
        self.panics |= findings.is_panic;
        self.found.may_stay |= !findings.returns && !findings.is_panic;
        Ok(Some(findings.returns))
    }

    fn call_value(&mut self, value: Value, held: u64) {
        match value {
            Value::Parameter(it) => _ = self.found.parameter_calls.insert((it, held)),
            Value::Field(offset) => self.found.pointer_calls.push((held, Some(offset))),
            // It lies outside the image, as in a ROM or a shared library.
            Value::Number(_) => {}
            Value::Unknown | Value::Stack(_) => self.found.pointer_calls.push((held, None)),
        }
    }

    fn note_address(&mut self, callee: usize, held: u64) {
        self.found.called_by_address.insert(callee);
        self.found.held_by_address = self.found.held_by_address.max(Some(held));
    }

    fn function_in(&self, state: &State, register: Register) -> Option<usize> {
        self.function_of(state.get(register))
    }

    fn function_of(&self, value: Value) -> Option<usize> {
        let Value::Number(pointer) = value else {
            return None;
        };
        self.layout.pointed_to(pointer)
    }
}

#[derive(Clone, Copy)]
struct Callees<'w> {
    done: &'w [Option<Findings>],
    is_begun: &'w [bool],
}
