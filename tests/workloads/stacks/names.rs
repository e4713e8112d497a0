//! Spins in a method that is inlined into its caller.
use std::time::{Duration, Instant};

struct Cart(u64);

impl Cart {
    #[inline(always)]
    fn add(&mut self, count: u64) {
        for item in 0..count {
            unsafe { std::ptr::write_volatile(&mut self.0, item) };
        }
    }
}

#[inline(never)]
fn checkout(count: u64) {
    Cart(0).add(count); /* in checkout */
}

fn main() {
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(700) {
        checkout(1_000_000 * std::env::args().count() as u64);
    }
}
