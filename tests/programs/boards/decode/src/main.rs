//! Prints the defmt log on standard input, with each message's file and line.

use std::io::Read;
use std::{env, fs, io};

fn main() {
    let program = fs::read(env::args().nth(1).unwrap()).unwrap();
    let table = defmt_decoder::Table::parse(&program).unwrap().unwrap();
    let locations = table.get_locations(&program).unwrap();
    let mut log = Vec::new();
    io::stdin().read_to_end(&mut log).unwrap();
    let mut rest = &log[..];
    while !rest.is_empty() {
        let (frame, length) = table.decode(rest).unwrap();
        let at = &locations[&frame.index()];
        println!("{at:?} {} {}", at.module, frame.display(false));
        rest = &rest[length..];
    }
}
