//! Traces a pointer back to every `Formatter` that it may be.

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::template::Options;
use super::{Access, arguments};
use crate::llvm::{Content, Global, Linkage, Module, Operation, Parameter, Value};
use crate::names::{formats, plain_path};

/// A vtable starts with a destructor, a size and an alignment.
const WORDS_BEFORE_METHODS: i64 = 3;
/// Those of `fmt::Write`.
const METHODS_OF_WRITE: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node<'m> {
    /// The formatter that a pointer leads to.
    Pointer(Value<'m>),
    /// The formatter that one of `core`'s builders holds, such as `DebugStruct`, at this offset.
    Held(Value<'m>, i64),
    /// An argument of all the calls that may read their callee from this offset of a vtable.
    Dynamic {
        signature: u64,
        offset: i64,
        argument: usize,
    },
}

/// Where a node's formatters come from.
struct Sources<'m> {
    options: Options,
    nodes: Vec<Node<'m>>,
}

pub struct Flow<'m> {
    word: i64,
    /// By signature, the calls through pointers. There are none unless all that can use a vtable is here.
    dynamic_calls: Option<FxHashMap<u64, Vec<Value<'m>>>>,
    /// The offsets at which vtables have each function. It has none if any other data names it.
    slots: FxHashMap<Global<'m>, Option<Vec<i64>>>,
    /// The functions in which no pointer counts as a formatter.
    distrusted: FxHashSet<Global<'m>>,
}

impl<'m> Flow<'m> {
    pub fn new(module: &'m Module<'_>, is_whole: bool) -> Self {
        let word = module.pointer_bytes() as i64;
        let mut dynamic_calls = FxHashMap::<u64, Vec<_>>::default();
        let calls = module.functions().flat_map(Global::calls);
        for call in calls.filter(|it| it.is_indirect_call()) {
            (dynamic_calls.entry(call.call_signature()).or_default()).push(call);
        }
        let mut slots = FxHashMap::<_, Option<Vec<i64>>>::default();
        for variable in module.globals().filter(|it| it.variable_bytes().is_some()) {
            let is_vtable = methods(variable, word).is_some();
            for (offset, content) in variable.contents() {
                if let Content::Other(value) = content
                    && let Some(function) = value.as_address()
                {
                    match slots.entry(function).or_insert(Some(Vec::new())) {
                        Some(offsets) if is_vtable => offsets.push(offset as i64),
                        other => *other = None,
                    }
                }
            }
        }
        Self {
            word,
            dynamic_calls: is_whole.then_some(dynamic_calls),
            slots,
            distrusted: FxHashSet::default(),
        }
    }

    pub fn distrust(&mut self, functions: FxHashSet<Global<'m>>) {
        self.distrusted = functions;
    }

    /// The options of each of `pointers` that can be nothing but a formatter.
    pub fn solve(
        &self,
        pointers: impl Iterator<Item = Value<'m>>,
    ) -> FxHashMap<Value<'m>, Options> {
        // With each node, its options so far and the nodes that take from it.
        let mut nodes = IndexMap::<Node<'m>, (Option<Options>, Vec<usize>)>::new();
        nodes.extend(pointers.map(|it| (Node::Pointer(it), Default::default())));
        let mut next = 0;
        while let Some((&node, _)) = nodes.get_index(next) {
            let sources = self.sources(node);
            nodes[next].0 = sources.as_ref().map(|it| it.options);
            for source in sources.into_iter().flat_map(|it| it.nodes) {
                nodes.entry(source).or_default().1.push(next);
            }
            next += 1;
        }
        let mut pending = Vec::from_iter(0..nodes.len());
        while let Some(source) = pending.pop() {
            let (given, takers) = nodes[source].clone();
            for taker in takers {
                let old = nodes[taker].0;
                nodes[taker].0 = old.zip(given).map(|(a, b)| a.or(b));
                pending.extend((nodes[taker].0 != old).then_some(taker));
            }
        }
        let known = |(node, (options, _)): (_, (Option<Options>, _))| match node {
            Node::Pointer(it) => Some((it, options.filter(|it| *it != Options::NONE_REACH)?)),
            _ => None,
        };
        nodes.into_iter().filter_map(known).collect()
    }

    /// `None` if it may be anything.
    fn sources(&self, node: Node<'m>) -> Option<Sources<'m>> {
        match node {
            Node::Pointer(pointer) => self.of_pointer(pointer),
            Node::Held(builder, offset) => of_builder(builder, offset),
            Node::Dynamic {
                signature,
                offset,
                argument,
            } => {
                let calls = self.dynamic_calls.as_ref()?.get(&signature);
                let calls = (calls.into_iter().flatten())
                    .filter(|&&call| self.slot_of(call).is_none_or(|it| it == offset));
                let passed = calls.filter_map(|call| call.operands().nth(argument));
                Some(Sources::from(passed.map(Node::Pointer)))
            }
        }
    }

    fn of_pointer(&self, pointer: Value<'m>) -> Option<Sources<'m>> {
        let parameter = pointer.as_parameter();
        let function = parameter.map(|it| it.function).or(pointer.function());
        if pointer.is_undefined() {
            Some(Sources::from([]))
        } else if self.distrusted.contains(&function?) {
            None
        } else if let Some(parameter) = parameter {
            self.of_parameter(parameter)
        } else if let Some(choices) = pointer.choices() {
            Some(Sources::from(choices.into_iter().map(Node::Pointer)))
        } else if pointer.is_stack_slot() {
            self.of_slot(pointer)
        } else if pointer.operation() == Some(Operation::Load) {
            let (base, offset) = pointer.operands().next()?.base_and_offset();
            is_builder(base).then(|| Sources::from([Node::Held(base, offset)]))
        } else {
            None
        }
    }

    fn of_parameter(&self, parameter: Parameter<'m>) -> Option<Sources<'m>> {
        let (function, argument) = (parameter.function, parameter.place());
        let mut sources = Sources::from([]);
        let mut addresses = vec![Some(function).filter(|it| it.is_local())?.value()];
        let mut seen = FxHashSet::default();
        while let Some(address) = addresses.pop() {
            for user in address.users() {
                if user.callee() == Some(function) {
                    (sources.nodes).push(Node::Pointer(passed(user, parameter)?));
                } else if let Some((_, to)) = user.as_store().filter(|it| it.1 != address) {
                    let options = arguments::options_at(to, self.word).filter(|_| argument == 1)?;
                    sources.options = sources.options.or(options);
                } else if user.as_global().is_some() {
                    return None;
                } else if user.choices().is_some() || user.as_address() == Some(function) {
                    addresses.extend(seen.insert(user).then_some(user));
                } else if !only_initialises(user) {
                    return None;
                }
            }
        }
        for &offset in self
            .slots
            .get(&function)
            .map_or(Some(&[][..]), Option::as_deref)?
        {
            sources.nodes.push(Node::Dynamic {
                signature: function.signature(),
                offset,
                argument,
            });
        }
        Some(sources)
    }

    /// A formatter is made where a slot of its size gets a vtable like that of `fmt::Write`, and either
    /// the plain options or, in `core::fmt`, those of another. Any less may be a program's own struct.
    fn of_slot(&self, slot: Value<'m>) -> Option<Sources<'m>> {
        slot.slot_bytes()
            .filter(|&it| it as i64 == 2 * self.word + 8)?;
        let (mut sources, mut has_writer) = (Sources::from([]), false);
        for user in users_of_fields(slot) {
            if let Some((value, to)) = user.as_store()
                && to.base_and_offset() == (slot, self.word)
            {
                has_writer |= value.as_global().and_then(|it| methods(it, self.word))
                    == Some(METHODS_OF_WRITE);
            }
            let Some(access) = Access::of(user, self.word) else {
                continue;
            };
            if access.is_load() || access.base != slot {
                continue;
            }
            let (value, _) = user.as_store().filter(|_| access.is_within())?;
            match Access::of(value, self.word) {
                Some(from) if from.is_load() && from.offset == access.offset => {
                    sources.nodes.push(Node::Pointer(from.base));
                }
                _ => {
                    let number = value.as_number().filter(|_| !value.is_expression())?;
                    let options = Options::part(number << (8 * access.offset), access.mask());
                    sources.options = sources.options.or(options);
                }
            }
        }
        let is_of_core = || {
            plain_path(&slot.function().expect("it is a slot").name())
                .starts_with(&["core".into(), "fmt".into()])
        };
        let is_made = match sources.nodes.is_empty() {
            true => sources.options == Options::plain(),
            false => is_of_core(),
        };
        (has_writer && is_made).then_some(sources)
    }

    /// The offset that a call reads its callee from, unless LLVM may have merged two such reads.
    fn slot_of(&self, call: Value<'m>) -> Option<i64> {
        let callee = call.operands().last()?;
        let address =
            (callee.operands().next()).filter(|_| callee.operation() == Some(Operation::Load))?;
        let (base, offset) = address.base_and_offset();
        let is_computed = |it: Value<'_>| it.is_address_arithmetic();
        let may_be_inside =
            is_computed(base) || base.choices().into_iter().flatten().any(is_computed);
        // The function of an argument of `format_args!` lies one word into an element of an array.
        (offset == self.word || offset > 0 && !may_be_inside).then_some(offset)
    }
}

impl<'m, T: IntoIterator<Item = Node<'m>>> From<T> for Sources<'m> {
    fn from(nodes: T) -> Self {
        Self {
            options: Options::NONE_REACH,
            nodes: nodes.into_iter().collect(),
        }
    }
}

/// A builder is given its formatter when it is made, in place or as a function's result, and keeps it.
fn of_builder(builder: Value<'_>, offset: i64) -> Option<Sources<'_>> {
    let held = |it| Node::Held(it, offset);
    if let Some(choices) = builder.choices() {
        return Some(Sources::from(choices.into_iter().map(held)));
    }
    if builder.callee().is_some_and(is_method_of_builder) {
        // Such a method returns its builder.
        return Some(Sources::from(builder.operands().next().map(held)));
    }
    if let Some(parameter) = builder.as_parameter() {
        let function = Some(parameter.function).filter(|it| it.is_local())?;
        let calls = function.value().users().into_iter();
        let passed = calls.map(|call| passed(call, parameter).map(held));
        return passed.collect::<Option<Vec<_>>>().map(Sources::from);
    }
    let stored = stored_in(builder, offset, 2).filter(|_| builder.is_stack_slot())?;
    (!stored.is_empty()).then(|| Sources::from(stored.into_iter().map(Node::Pointer)))
}

/// What is stored at an offset of a builder. `None` if it may be written in another way.
fn stored_in(builder: Value<'_>, offset: i64, depth: usize) -> Option<Vec<Value<'_>>> {
    let mut stored = Vec::new();
    for user in users_of_fields(builder) {
        if let Some((value, to)) = user.as_store() {
            stored.extend((to.base_and_offset() == (builder, offset)).then_some(value));
        } else if user.operation() == Some(Operation::Call)
            && user.operands().next()?.base_and_offset().0 == builder
            && !user.is_lifetime_marker()
        {
            let receiver = user.receiver(0)?;
            if receiver.has_attribute("sret") {
                stored.extend(stored_in(receiver.value(), offset, depth.checked_sub(1)?)?);
            }
        }
    }
    Some(stored)
}

/// Whether a pointer is the `self` of a builder's method, or is passed as that.
fn is_builder(pointer: Value<'_>) -> bool {
    let is_self = |it: Parameter<'_>| it.place() == 0 && is_method_of_builder(it.function);
    pointer.as_parameter().is_some_and(is_self)
        || pointer.callee().is_some_and(is_method_of_builder)
        || pointer.is_stack_slot()
            && (pointer.uses().into_iter())
                .any(|(user, place)| user.receiver(place).is_some_and(is_self))
}

/// Whether it takes a `&mut DebugStruct` or the like, whole.
fn is_method_of_builder(function: Global<'_>) -> bool {
    const BUILDERS: [&str; 6] = ["Struct", "Tuple", "List", "Set", "Map", "Inner"];
    let takes_itself = || {
        function.parameters().next().is_some_and(|it| {
            it.attribute_number("dereferenceable").is_some() && !it.has_attribute("sret")
        })
    };
    formats(&function.name())
        && matches!(&plain_path(&function.name())[..], [core, fmt, module, owner, _]
            if (&**core, &**fmt, &**module) == ("core", "fmt", "builders")
                && owner.strip_prefix("Debug").is_some_and(|it| BUILDERS.contains(&it)))
        && takes_itself()
}

/// What a call gives a parameter. `None` unless it calls that function, and does not pass it on too.
fn passed<'m>(call: Value<'m>, parameter: Parameter<'m>) -> Option<Value<'m>> {
    let function = parameter.function;
    let mentions = call.operands().filter(|it| *it == function.value());
    (call.receiver(parameter.place())?.function == function && mentions.count() == 1)
        .then(|| call.operands().nth(parameter.place()))?
}

/// Whether a constant is no more than a part of variables' initial values.
fn only_initialises(constant: Value<'_>) -> bool {
    let is_variable = |it: Value<'_>| it.as_global().is_some_and(Global::is_variable);
    constant.is_constant_aggregate()
        && (constant.users().into_iter()).all(|it| is_variable(it) || only_initialises(it))
}

/// The users of a pointer, and of each address at a constant offset from it.
fn users_of_fields(pointer: Value<'_>) -> Vec<Value<'_>> {
    let of_user = |user: Value<'_>| user.as_offset().is_some();
    let (fields, mut users): (Vec<_>, Vec<_>) =
        pointer.users().into_iter().partition(|it| of_user(*it));
    users.extend(fields.into_iter().flat_map(users_of_fields));
    users
}

/// How many methods a constant has, if it has the form of a vtable.
fn methods(table: Global<'_>, word: i64) -> Option<usize> {
    table
        .variable_bytes()
        .filter(|_| table.is_constant() && table.linkage() == Linkage::Private)?;
    let (mut count, mut header) = (0, vec![0; (WORDS_BEFORE_METHODS * word) as usize]);
    for (offset, content) in table.contents() {
        let offset = offset as usize;
        match content {
            Content::Other(_) if offset >= header.len() => count += 1,
            Content::Other(_) if offset == 0 => {}
            Content::Other(_) => return None,
            Content::Bytes(bytes) => {
                for (place, byte) in (offset..).zip(bytes).filter(|it| it.1 != 0) {
                    *header.get_mut(place)? = byte;
                }
            }
        }
    }
    let alignment = &header[2 * word as usize..];
    (alignment.iter().map(|it| it.count_ones()).sum::<u32>() == 1).then_some(count)
}
