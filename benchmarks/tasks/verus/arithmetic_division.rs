use vstd::prelude::*;

verus! {

fn divide(n: u64, d: u64) -> (r: (u64, u64))
    requires
        d > 0,
    ensures
        r.0 * d + r.1 == n,
        r.1 < d,
{
    let mut quotient: u64 = 0;
    let mut rest = n;
    while rest >= d {
        rest -= d;
        quotient += 1;
    }
    (quotient, rest)
}

} // verus!

fn main() {}
