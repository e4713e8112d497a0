// Usage: stacks_rust chain MS. The "chain" of stacks.c, for MS of wall time.
use std::time::{Duration, Instant};

mod shop {
    use std::arch::asm;
    use std::time::Instant;

    #[inline(never)]
    #[rustfmt::skip]
    fn hot() {
        let mut left = 500_000;
        while left > 0 { unsafe { asm!("nop") }; left -= 1 } // line: hot
    }

    #[inline(always)]
    fn inlined() {
        hot(); // line: inlined
        unsafe { asm!("nop") };
    }

    #[inline(never)]
    pub fn outer(end: Instant) {
        while Instant::now() < end {
            inlined(); // line: outer
        }
    }
}

fn main() {
    let ms = std::env::args().nth(2).and_then(|word| word.parse().ok());
    shop::outer(Instant::now() + Duration::from_millis(ms.expect("usage: stacks_rust chain MS")));
}
