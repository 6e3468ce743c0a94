use vstd::prelude::*;

verus! {

fn square_root(n: u32) -> (r: u32)
    ensures
        r * r <= n < (r + 1) * (r + 1),
{
    let mut r: u64 = 0;
    while (r + 1) * (r + 1) <= n as u64 {
        r += 1;
    }
    r as u32
}

} // verus!

fn main() {}
