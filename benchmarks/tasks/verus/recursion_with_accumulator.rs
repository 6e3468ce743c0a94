use vstd::prelude::*;

verus! {

spec fn squares(n: nat) -> nat
    decreases n,
{
    if n == 0 { 0 } else { n * n + squares((n - 1) as nat) }
}

fn add_squares(n: u32, done: u32, sum: &mut u64)
    requires
        done <= n,
        *old(sum) == squares(done as nat),
        squares(n as nat) <= u64::MAX,
    ensures
        *final(sum) == squares(n as nat),
{
    if done < n {
        let next = done + 1;
        *sum = *sum + (next as u64) * (next as u64);
        add_squares(n, next, sum);
    }
}

} // verus!

fn main() {}
