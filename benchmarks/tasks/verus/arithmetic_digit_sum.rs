use vstd::prelude::*;

verus! {

spec fn digit_sum(n: nat) -> nat
    decreases n,
{
    if n == 0 { 0 } else { n % 10 + digit_sum(n / 10) }
}

fn sum_digits(n: u64) -> (r: u64)
    ensures
        r == digit_sum(n as nat),
{
    let mut rest = n;
    let mut sum: u64 = 0;
    while rest > 0 {
        sum += rest % 10;
        rest /= 10;
    }
    sum
}

} // verus!

fn main() {}
