use vstd::prelude::*;

verus! {

spec fn total(s: Seq<u16>) -> int
    decreases s.len(),
{
    if s.len() == 0 { 0 } else { total(s.drop_last()) + s.last() }
}

fn total_from_the_end(v: &Vec<u16>) -> (r: u64)
    requires
        v.len() < 1000,
    ensures
        r == total(v@),
{
    let mut sum: u64 = 0;
    let mut left = v.len();
    while left > 0 {
        sum += v[left - 1] as u64;
        left -= 1;
    }
    sum
}

} // verus!

fn main() {}
