use vstd::prelude::*;

verus! {

spec fn gcd(a: nat, b: nat) -> nat
    decreases b,
{
    if b == 0 { a } else { gcd(b, a % b) }
}

fn euclid(mut a: u64, mut b: u64) -> (r: u64)
    ensures
        r == gcd(a as nat, b as nat),
{
    while b != 0 {
        let rest = a % b;
        a = b;
        b = rest;
    }
    a
}

} // verus!

fn main() {}
