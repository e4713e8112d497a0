// Known allocations through Rust's library. Each pair of lines shares the library's functions.
use std::collections::{BTreeMap, HashMap};

#[inline(never)]
fn keep<T>(value: T) {
    unsafe { std::ptr::read_volatile(&&value) };
}

#[inline(never)]
fn fill(round: u64) {
    let (mut first, mut second) = (Vec::new(), Vec::new());
    let (mut table, mut tree) = (HashMap::new(), BTreeMap::new());

    first.push(round); /* line: first vector */
    if round % 3 == 0 {
        second.push(round); /* line: second vector */
    }
    keep(Box::new(round)); /* line: first box */
    if round % 3 == 0 {
        keep(Box::new(round)); /* line: second box */
    }
    table.insert(round, round); /* line: HashMap */
    tree.insert(round, round); /* line: BTreeMap */
    keep(format!("{}", round)); /* line: format */
    keep((0..4 + round % 2).collect::<Vec<_>>()); /* line: collect */
    keep("text".to_string()); /* line: to_string */
    keep((first, second, table, tree));
}

// With any argument, it goes on for ever.
fn main() {
    let rounds = if std::env::args().len() > 1 { u64::MAX } else { 300 };

    for round in 0..rounds {
        fill(round % 300);
    }
}
