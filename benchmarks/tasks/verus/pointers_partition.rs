use vstd::prelude::*;

verus! {

fn partition(v: &mut Vec<u32>, pivot: u32) -> (split: usize)
    ensures
        final(v).len() == old(v).len(),
        split <= final(v).len(),
        forall|k: int| 0 <= k < split ==> final(v)[k] < pivot,
        forall|k: int| split <= k < final(v).len() ==> final(v)[k] >= pivot,
{
    let mut split = 0;
    let mut i = 0;
    while i < v.len() {
        if v[i] < pivot {
            let small = v[i];
            v.set(i, v[split]);
            v.set(split, small);
            split += 1;
        }
        i += 1;
    }
    split
}

} // verus!

fn main() {}
