use vstd::prelude::*;

verus! {

spec fn sum(s: Seq<u32>) -> int
    decreases s.len(),
{
    if s.len() == 0 { 0 } else { sum(s.drop_last()) + s.last() }
}

fn prefix_sums(v: &Vec<u32>) -> (out: Vec<u32>)
    requires
        sum(v@) <= u32::MAX,
    ensures
        out.len() == v.len(),
        forall|k: int| 0 <= k < v.len() ==> out[k] == sum(v@.take(k + 1)),
{
    let mut out: Vec<u32> = Vec::new();
    let mut running: u32 = 0;
    for i in 0..v.len() {
        running += v[i];
        out.push(running);
    }
    out
}

} // verus!

fn main() {}
