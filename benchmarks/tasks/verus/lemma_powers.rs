use vstd::prelude::*;

verus! {

spec fn power(base: int, n: nat) -> int
    decreases n,
{
    if n == 0 { 1 } else { base * power(base, (n - 1) as nat) }
}

proof fn power_of_sum(base: int, m: nat, n: nat)
    ensures
        power(base, m + n) == power(base, m) * power(base, n),
{
}

} // verus!

fn main() {}
