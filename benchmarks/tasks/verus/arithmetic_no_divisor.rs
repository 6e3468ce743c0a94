use vstd::prelude::*;

verus! {

spec fn divides(d: int, n: int) -> bool {
    n % d == 0
}

fn is_composite(n: u64) -> (r: bool)
    requires
        n >= 2,
    ensures
        r == exists|d: int| 2 <= d < n && divides(d, n as int),
{
    let mut d = 2;
    while d < n {
        if n % d == 0 {
            return true;
        }
        d += 1;
    }
    false
}

} // verus!

fn main() {}
