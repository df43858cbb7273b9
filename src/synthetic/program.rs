//! A random program as a tree of statements. Every tree is a correct program, so any edit is safe.

use fastrand::Rng;

pub const VARIABLES: usize = 5;

#[derive(Clone)]
pub struct Function {
    pub is_exported: bool,
    pub has_hints: bool,
    pub returns_value: bool,
    pub body: Vec<Statement>,
}

/// Each action reads the fields that it needs, and ignores the rest.
#[derive(Clone)]
pub struct Statement {
    pub action: Action,
    /// The variable that gets the result.
    pub target: usize,
    pub inputs: [Input; 2],
    pub place: Place,
    /// Picks an operation or a predicate. Copies seldom differ in it.
    pub form: usize,
    /// Picks a callee, flags or a size. Copies often differ in it.
    pub detail: usize,
    /// Writes a commutative operation or a comparison the other way round.
    pub is_mirrored: bool,
    pub bodies: Vec<Vec<Statement>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Arithmetic,
    /// Arithmetic that has `nuw` and `nsw` in the copies where it cannot wrap.
    Flagged,
    Divide,
    Convert,
    Intrinsic,
    Select,
    Load,
    Store,
    Atomic,
    Copy,
    /// Sets the pointer variable.
    Point,
    Note,
    Touch,
    /// Passes a place by way of a stack slot that holds its address, as `format_args!` does.
    Describe,
    /// A call that may unwind.
    Risk,
    /// A call to a function of the program, perhaps this one.
    Recurse,
    If,
    /// Computes a value on one path, and uses it later under the same condition.
    Maybe,
    Switch,
    Loop,
    /// A stack slot's lifetime.
    Scope,
    /// A stack slot whose address the runtime keeps, and uses in a later call.
    Lend,
    /// A body, and the clean-up that runs when it unwinds.
    Try,
    /// Under a condition: `return`, `break`, `continue` or a panic.
    Leave,
}

#[derive(Clone, Copy)]
pub enum Input {
    Variable(usize),
    Constant(i32),
}

#[derive(Clone, Copy)]
pub struct Place {
    pub base: Base,
    /// Which of the base's four words.
    pub word: usize,
}

#[derive(Clone, Copy)]
pub enum Base {
    Param,
    /// One of the 16-byte parts of the two global tables.
    Global(usize),
    Pointer,
    /// An enclosing statement's slot or loop pointer, counted from the innermost.
    Enclosing(usize),
}

/// Functions that hold varied copies of one motif, and varied copies of whole functions.
pub fn random(rng: &mut Rng) -> Vec<Function> {
    let motif = statements(rng, 2..5, 2);
    let mut functions: Vec<Function> = Vec::new();
    for index in 0..rng.usize(2..=4) {
        let mut function = if index > 0 && rng.u8(..3) == 0 {
            let mut twin = functions[rng.usize(..index)].clone();
            let may_reshape = rng.bool();
            vary(rng, &mut twin.body, may_reshape);
            twin
        } else {
            Function {
                is_exported: false,
                has_hints: false,
                returns_value: rng.u8(..4) > 0,
                body: body_around(rng, &motif),
            }
        };
        (function.is_exported, function.has_hints) = (rng.u8(..4) == 0, rng.bool());
        functions.push(function);
    }
    functions
}

/// Two long functions that differ only in operands, each made of copies of a few motifs.
pub fn long(rng: &mut Rng, copies: usize) -> Vec<Function> {
    let motifs: Vec<_> = (0..32).map(|_| statements(rng, 2..5, 2)).collect();
    let body = (0..copies).flat_map(|copy| body_around(rng, &motifs[copy % motifs.len()]));
    let function = Function {
        is_exported: false,
        has_hints: false,
        returns_value: true,
        body: body.collect(),
    };
    let mut twin = function.clone();
    twin.body[0].detail += 1;
    vec![function, twin]
}

fn body_around(rng: &mut Rng, motif: &[Statement]) -> Vec<Statement> {
    let mut body = statements(rng, 0..3, 0);
    for _ in 0..if rng.u8(..5) == 0 { 2 } else { 1 } {
        let mut copy = motif.to_vec();
        let may_reshape = rng.bool();
        vary(rng, &mut copy, may_reshape);
        rename(&mut copy, rng.usize(..VARIABLES));
        if rng.bool() {
            const HOLDERS: [Action; 4] = [Action::If, Action::Loop, Action::Scope, Action::Try];
            let action = HOLDERS[rng.usize(..HOLDERS.len())];
            let mut holder = Statement::of(rng, action, 0);
            holder.bodies[0] = copy;
            copy = vec![holder];
        }
        body.extend(copy);
        body.extend(statements(rng, 0..2, 0));
    }
    body
}

fn statements(rng: &mut Rng, count: std::ops::Range<usize>, depth: u32) -> Vec<Statement> {
    let count = rng.usize(count);
    (0..count).map(|_| statement(rng, depth)).collect()
}

fn statement(rng: &mut Rng, depth: u32) -> Statement {
    use Action::*;
    const SIMPLE: [Action; 25] = [
        Arithmetic, Arithmetic, Arithmetic, Flagged, Divide, Convert, Intrinsic, Select, Load,
        Load, Load, Store, Store, Store, Atomic, Copy, Point, Note, Touch, Describe, Risk, Risk,
        Recurse, Leave, Leave,
    ];
    const NESTING: [Action; 10] = [If, If, Maybe, Switch, Loop, Loop, Scope, Scope, Lend, Try];
    let nests = depth > 0 && rng.u32(..6) < depth;
    let actions = if nests { &NESTING[..] } else { &SIMPLE[..] };
    let action = actions[rng.usize(..actions.len())];
    Statement::of(rng, action, depth.saturating_sub(1))
}

impl Statement {
    pub fn may_set(&self, variable: usize) -> bool {
        let mut inner = self.bodies.iter().flatten();
        self.target == variable || inner.any(|each| each.may_set(variable))
    }

    fn of(rng: &mut Rng, action: Action, depth: u32) -> Self {
        let others = match action {
            Action::If | Action::Try => Some(1),
            Action::Switch => Some(2),
            Action::Maybe | Action::Loop | Action::Scope | Action::Lend => Some(0),
            _ => None,
        };
        let mut bodies = Vec::new();
        if let Some(others) = others {
            bodies.push(statements(rng, 1..4, depth));
            bodies.extend((0..others).map(|_| statements(rng, 0..2, 0)));
        }
        Self {
            action,
            target: rng.usize(..VARIABLES),
            inputs: [Input::Variable(rng.usize(..VARIABLES)), input(rng)],
            place: place(rng),
            form: rng.usize(..1 << 16),
            detail: rng.usize(..1 << 16),
            is_mirrored: rng.bool(),
            bodies,
        }
    }
}

fn input(rng: &mut Rng) -> Input {
    match rng.bool() {
        true => Input::Variable(rng.usize(..VARIABLES)),
        false => Input::Constant(constant(rng)),
    }
}

fn constant(rng: &mut Rng) -> i32 {
    match rng.bool() {
        true => rng.i32(-2..8),
        false => rng.i32(..),
    }
}

fn place(rng: &mut Rng) -> Place {
    let base = match rng.u8(..6) {
        0 => Base::Param,
        1 => Base::Global(rng.usize(..8)),
        2 => Base::Pointer,
        depth => Base::Enclosing(usize::from(depth == 5)),
    };
    let word = rng.usize(..4);
    Place { base, word }
}

/// Changes operands, flags and callees. With `may_reshape`, also which statements there are, and
/// their order.
fn vary(rng: &mut Rng, body: &mut Vec<Statement>, may_reshape: bool) {
    for statement in body.iter_mut() {
        match (rng.u8(..16), &mut statement.inputs[1]) {
            (0..4, Input::Constant(number)) => *number = constant(rng),
            (4 | 5, _) => statement.detail = rng.usize(..1 << 16),
            (6, _) => statement.place.word = rng.usize(..4),
            (7, _) => statement.place.base = place(rng).base,
            (8 | 9, _) if may_reshape => statement.is_mirrored ^= true,
            (10, old) if may_reshape => *old = input(rng),
            (11, _) if may_reshape && rng.bool() => statement.form = rng.usize(..1 << 16),
            _ => {}
        }
        for inner in &mut statement.bodies {
            vary(rng, inner, may_reshape);
        }
    }
    let at = rng.usize(..=body.len());
    match rng.u8(..8) {
        _ if !may_reshape => {}
        0 | 1 if at + 1 < body.len() => body.swap(at, at + 1),
        2 => body.insert(at, statement(rng, 1)),
        3 if at < body.len() && rng.bool() => _ = body.remove(at),
        _ => {}
    }
}

fn rename(body: &mut [Statement], shift: usize) {
    for statement in body {
        statement.target = (statement.target + shift) % VARIABLES;
        for input in &mut statement.inputs {
            if let Input::Variable(variable) = input {
                *variable = (*variable + shift) % VARIABLES;
            }
        }
        for inner in &mut statement.bodies {
            rename(inner, shift);
        }
    }
}
