use vstd::prelude::*;

verus! {

spec fn factorial(n: nat) -> nat
    decreases n,
{
    if n == 0 { 1 } else { n * factorial((n - 1) as nat) }
}

fn compute_factorial(n: u64) -> (r: u64)
    requires
        factorial(n as nat) <= u64::MAX,
    ensures
        r == factorial(n as nat),
{
    let mut r: u64 = 1;
    let mut i: u64 = 0;
    while i < n {
        i += 1;
        r = i * r;
    }
    r
}

} // verus!

fn main() {}
