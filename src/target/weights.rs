//! Bytes for each thing that code generation pays for, fitted by `calibration`.

#[derive(Clone, Copy, Debug)]
pub enum Charge {
    Function,
    Frame,
    Load,
    Store,
    Arithmetic,
    WideArithmetic,
    Multiply,
    WideShift,
    Compare,
    Select,
    Extend,
    Index,
    PhiInput,
    Call,
    Argument,
    Branch,
    Jump,
    Case,
    Pad,
    Trap,
    SmallNumber,
    LargeNumber,
    Global,
    FarOffset,
    SlotAddress,
    CopiedWord,
    Atomic,
}

pub const CHARGES: usize = Charge::Atomic as usize + 1;
pub type Weights = [f32; CHARGES];

pub const X86_64: Weights = column(0);
pub const THUMB1: Weights = column(1);
pub const THUMB2: Weights = column(2);
pub const RISCV32: Weights = column(3);
/// Not fitted.
pub const AARCH64: Weights = column(4);
/// Not fitted.
pub const WASM32: Weights = column(5);

/// For each charge and target: the bytes of the usual instructions, and those that the fit gives.
#[rustfmt::skip]
const TABLE: [[(f32, f32); 6]; CHARGES] = [
    // x86-64      Thumb-1       Thumb-2       RISC-V        AArch64       WebAssembly
    [( 1.0,  0.0), ( 2.0,  3.6), ( 2.0,  5.0), ( 2.0,  0.0), ( 4.0,  4.0), ( 6.0,  6.0)], // Function
    [( 6.0,  0.0), ( 6.0,  0.9), ( 6.0,  0.0), (10.0,  1.7), (12.0, 12.0), ( 0.0,  0.0)], // Frame
    [( 4.0,  2.3), ( 3.0,  0.8), ( 3.0,  1.3), ( 3.0,  1.0), ( 4.0,  4.0), ( 6.0,  6.0)], // Load
    [( 4.0,  5.2), ( 3.0,  2.9), ( 3.0,  2.7), ( 3.0,  3.9), ( 4.0,  4.0), ( 7.0,  7.0)], // Store
    [( 3.0,  2.1), ( 3.0,  2.4), ( 3.0,  3.3), ( 3.0,  2.5), ( 4.0,  4.0), ( 4.0,  4.0)], // Arithmetic
    [( 4.0,  0.0), ( 4.0,  3.5), ( 4.0,  3.5), ( 6.0,  0.4), ( 4.0,  4.0), ( 2.0,  2.0)], // WideArithmetic
    [( 4.0, 12.9), ( 3.0,  8.5), ( 3.0,  6.4), ( 4.0, 10.2), ( 4.0,  4.0), ( 2.0,  2.0)], // Multiply
    [( 6.0,  0.0), ( 5.0,  0.0), ( 4.0,  0.0), ( 6.0,  0.0), ( 6.0,  6.0), ( 2.0,  2.0)], // WideShift
    [( 3.0,  0.0), ( 2.0,  1.0), ( 2.0,  1.2), ( 1.0,  0.8), ( 3.0,  3.0), ( 4.0,  4.0)], // Compare
    [( 5.0,  9.8), ( 6.0,  9.0), ( 5.0,  7.4), ( 6.0,  9.9), ( 4.0,  4.0), ( 7.0,  7.0)], // Select
    [( 2.0,  0.0), ( 2.0,  0.0), ( 2.0,  0.0), ( 3.0,  0.0), ( 2.0,  2.0), ( 2.0,  2.0)], // Extend
    [( 3.0,  7.8), ( 3.0,  1.4), ( 3.0,  0.5), ( 4.0,  3.4), ( 4.0,  4.0), ( 6.0,  6.0)], // Index
    [( 2.0,  4.9), ( 2.0,  2.2), ( 2.0,  1.6), ( 2.0,  2.6), ( 2.0,  2.0), ( 4.0,  4.0)], // PhiInput
    [( 5.0,  2.1), ( 4.0,  4.9), ( 4.0,  6.2), ( 8.0,  3.7), ( 4.0,  4.0), ( 3.0,  3.0)], // Call
    [( 2.0,  5.3), ( 2.0,  2.2), ( 2.0,  1.8), ( 2.0,  3.0), ( 3.0,  3.0), ( 2.0,  2.0)], // Argument
    [( 3.0,  4.3), ( 3.0,  5.2), ( 2.0,  4.1), ( 4.0,  6.5), ( 4.0,  4.0), ( 5.0,  5.0)], // Branch
    [( 1.0,  4.9), ( 1.0,  1.5), ( 1.0,  1.9), ( 1.0,  2.1), ( 1.0,  1.0), ( 2.0,  2.0)], // Jump
    [( 6.0,  0.4), ( 4.0,  3.8), ( 3.0,  3.0), ( 6.0,  5.3), ( 8.0,  8.0), ( 4.0,  4.0)], // Case
    [( 8.0, 16.4), ( 4.0,  4.6), ( 4.0,  3.3), ( 4.0,  9.3), ( 8.0,  8.0), ( 4.0,  4.0)], // Pad
    [( 2.0,  0.0), ( 2.0,  0.0), ( 2.0,  0.0), ( 2.0,  0.0), ( 4.0,  4.0), ( 1.0,  1.0)], // Trap
    [( 1.0,  0.0), ( 1.0,  0.0), ( 1.0,  0.0), ( 2.0,  0.3), ( 1.0,  1.0), ( 1.0,  1.0)], // SmallNumber
    [( 4.0,  3.1), ( 5.0,  2.9), ( 4.0,  1.0), ( 6.0,  3.1), ( 6.0,  6.0), ( 3.0,  3.0)], // LargeNumber
    [( 5.0,  1.0), ( 4.0,  1.5), ( 4.0,  1.7), ( 6.0,  1.7), ( 6.0,  6.0), ( 4.0,  4.0)], // Global
    [( 3.0,  2.2), ( 3.0,  3.1), ( 1.0,  1.8), ( 1.0,  1.9), ( 1.0,  1.0), ( 1.0,  1.0)], // FarOffset
    [( 3.0,  8.4), ( 1.0,  1.1), ( 1.0,  0.8), ( 1.0,  0.7), ( 1.0,  1.0), ( 3.0,  3.0)], // SlotAddress
    [( 5.0,  7.0), ( 4.0,  4.7), ( 2.0,  4.9), ( 6.0,  8.0), ( 4.0,  4.0), ( 5.0,  5.0)], // CopiedWord
    [( 4.0,  0.0), ( 4.0,  1.8), ( 8.0,  3.1), ( 4.0,  4.5), ( 8.0,  8.0), ( 7.0,  7.0)], // Atomic
];

/// The mean of the two. Alone, the fit moves bytes between charges that come together in whole
/// functions, and then misprices the regions that part them.
const fn column(target: usize) -> Weights {
    let mut weights = [0.0; CHARGES];
    let mut charge = 0;
    while charge < CHARGES {
        let (usual, fitted) = TABLE[charge][target];
        weights[charge] = (usual + fitted) / 2.0;
        charge += 1;
    }
    weights
}
