use vstd::prelude::*;

verus! {

spec fn pell(n: nat) -> nat
    decreases n,
{
    if n < 2 { n } else { 2 * pell((n - 1) as nat) + pell((n - 2) as nat) }
}

fn compute_pell(n: u64) -> (r: u64)
    requires
        pell(n as nat + 1) < 1_000_000,
    ensures
        r == pell(n as nat),
{
    let mut current: u64 = 0;
    let mut next: u64 = 1;
    let mut i: u64 = 0;
    while i < n {
        let after = 2 * next + current;
        current = next;
        next = after;
        i += 1;
    }
    current
}

} // verus!

fn main() {}
