use vstd::prelude::*;

verus! {

fn series(n: u32) -> (sum: u64)
    requires
        n < 100_000,
    ensures
        sum == n * (n + 1) / 2,
{
    let mut sum: u64 = 0;
    let mut i: u32 = 0;
    while i < n {
        i += 1;
        sum += i as u64;
    }
    sum
}

} // verus!

fn main() {}
