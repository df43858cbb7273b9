//! The IR of the statements that neither branch nor unwind. None of it can make poison.

use super::program::{Action, Base, Statement};
use super::writer::{POINTER, Writer, compute, emit};

pub fn pick<T: Copy>(choices: &[T], number: usize) -> T {
    choices[number % choices.len()]
}

impl Writer {
    pub fn simple(&mut self, statement: &Statement) {
        let &Statement {
            place,
            form,
            detail,
            ..
        } = statement;
        let [a, b] = statement.inputs.map(|input| self.input(input));
        let either = pick(&["a", "b"], detail);
        self.values[statement.target] = match statement.action {
            Action::Arithmetic => match pick(&["add", "mul", "xor", "or", "and", "sub"], form) {
                "sub" => compute!(self, "sub i32 {a}, {b}"),
                opcode => self.commutative(statement, opcode, &a, &b),
            },
            Action::Flagged => {
                let (flags, mask) = pick(&[("nuw nsw", 255), ("nsw", 4095), ("", -3)], detail);
                let [a, b] = [a, b].map(|value| compute!(self, "and i32 {value}, {mask}"));
                let opcode = format!("{} {flags}", pick(&["add", "mul"], form));
                self.commutative(statement, &opcode, &a, &b)
            }
            Action::Divide => {
                let opcode = pick(&["udiv", "urem", "shl", "lshr", "ashr"], form);
                let small = compute!(self, "and i32 {b}, 31");
                let by = compute!(self, "or i32 {small}, 1");
                compute!(self, "{opcode} i32 {a}, {by}")
            }
            Action::Convert => self.convert(form, &a, &b),
            Action::Intrinsic => self.intrinsic(form, detail, &a, &b),
            Action::Select => {
                let (condition, old) = (self.condition(statement), &self.values[statement.target]);
                let choices = format!("i32 {b}, i32 {old}");
                compute!(self, "select i1 {condition}, {choices}")
            }
            Action::Load => {
                let address = self.access(statement, &a);
                let promise = pick(&[", align 4", ", align 4, !noundef !0"], detail / 3);
                match pick(&["i32", "i32", "volatile i32", "i8"], form) {
                    "i8" => {
                        let byte = compute!(self, "load i8, ptr {address}{promise}");
                        compute!(self, "zext i8 {byte} to i32")
                    }
                    ty => compute!(self, "load {ty}, ptr {address}{promise}"),
                }
            }
            Action::Store => {
                let address = self.access(statement, &a);
                let value = match pick(&["i32", "i32", "volatile i32", "i16"], form) {
                    "i16" => format!("i16 {}", compute!(self, "trunc i32 {b} to i16")),
                    ty => format!("{ty} {b}"),
                };
                return emit!(self, "store {value}, ptr {address}, align 4");
            }
            Action::Atomic => {
                let address = self.address(place, detail);
                let operation = pick(&["add", "xchg"], form);
                compute!(self, "atomicrmw {operation} ptr {address}, i32 {b} seq_cst")
            }
            Action::Copy => {
                let (to, from) = (self.base(place.base), self.base(Base::Global(detail % 8)));
                let bytes = pick(&[8, 16], form);
                let arguments = format!("ptr {to}, ptr {from}, i64 {bytes}, i1 false");
                return emit!(self, "call void @llvm.memmove.p0.p0.i64({arguments})");
            }
            Action::Point => {
                let (mut new, old) = (self.base(place.base), self.base(Base::Pointer));
                if form % 2 == 0 {
                    let condition = self.condition(statement);
                    new = compute!(self, "select i1 {condition}, ptr {new}, ptr {old}");
                }
                return self.values[POINTER] = new;
            }
            Action::Note => {
                let tail = pick(&["", "tail "], detail / 2);
                compute!(self, "{tail}call i32 @note_{either}(i32 {a}, i32 {b})")
            }
            Action::Touch => {
                let base = self.base(place.base);
                return emit!(self, "call void @touch_{either}(ptr {base})");
            }
            _ => unreachable!("the statement is not simple"),
        };
    }

    pub fn condition(&mut self, statement: &Statement) -> String {
        const PREDICATES: [[&str; 2]; 5] = [
            ["ult", "ugt"],
            ["sle", "sge"],
            ["sgt", "slt"],
            ["eq", "eq"],
            ["ne", "ne"],
        ];
        let [mut a, mut b] = statement.inputs.map(|input| self.input(input));
        let [predicate, mirrored] = pick(&PREDICATES, statement.form / 16);
        if predicate == mirrored {
            // Whole words are hardly ever equal.
            (a, b) = (compute!(self, "and i32 {a}, 1"), "0".into());
        }
        match statement.is_mirrored {
            true => compute!(self, "icmp {mirrored} i32 {b}, {a}"),
            false => compute!(self, "icmp {predicate} i32 {a}, {b}"),
        }
    }

    fn commutative(&mut self, statement: &Statement, opcode: &str, a: &str, b: &str) -> String {
        match statement.is_mirrored {
            true => compute!(self, "{opcode} i32 {b}, {a}"),
            false => compute!(self, "{opcode} i32 {a}, {b}"),
        }
    }

    fn access(&mut self, statement: &Statement, index: &str) -> String {
        if !(statement.form / 4).is_multiple_of(4) {
            return self.address(statement.place, statement.detail);
        }
        let base = self.base(statement.place.base);
        let index = compute!(self, "and i32 {index}, 3");
        compute!(self, "getelementptr inbounds i32, ptr {base}, i32 {index}")
    }

    fn convert(&mut self, form: usize, a: &str, b: &str) -> String {
        if form.is_multiple_of(2) {
            let [a, b] = [a, b].map(|value| compute!(self, "sitofp i32 {value} to double"));
            let difference = compute!(self, "fsub double {a}, {b}");
            return compute!(
                self,
                "call i32 @llvm.fptosi.sat.i32.f64(double {difference})"
            );
        }
        let [a, b] = [a, b].map(|value| compute!(self, "zext i32 {value} to i64"));
        let product = compute!(self, "mul nuw i64 {a}, {b}");
        let middle = compute!(self, "lshr i64 {product}, 16");
        compute!(self, "trunc i64 {middle} to i32")
    }

    fn intrinsic(&mut self, form: usize, detail: usize, a: &str, b: &str) -> String {
        match form % 4 {
            0 => compute!(self, "call i32 @llvm.umin.i32(i32 {a}, i32 {b})"),
            1 => compute!(self, "call i32 @llvm.fshl.i32(i32 {a}, i32 {b}, i32 7)"),
            2 => {
                // The flag must stay a constant, and may be set only where the operand is not zero.
                let (bit, flag) = pick(&[(2, true), (0, false)], detail);
                let operand = compute!(self, "or i32 {a}, {bit}");
                compute!(self, "call i32 @llvm.cttz.i32(i32 {operand}, i1 {flag})")
            }
            _ => {
                let callee = "{ i32, i1 } @llvm.uadd.with.overflow.i32";
                let pair = compute!(self, "call {callee}(i32 {a}, i32 {b})");
                let sum = compute!(self, "extractvalue {{ i32, i1 }} {pair}, 0");
                let carry = compute!(self, "extractvalue {{ i32, i1 }} {pair}, 1");
                compute!(self, "select i1 {carry}, i32 {a}, i32 {sum}")
            }
        }
    }
}
