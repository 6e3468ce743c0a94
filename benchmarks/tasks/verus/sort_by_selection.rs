use vstd::prelude::*;

verus! {

fn selection_sort(v: &mut Vec<i32>)
    ensures
        forall|a: int, b: int| 0 <= a < b < final(v).len() ==> final(v)[a] <= final(v)[b],
        final(v)@.to_multiset() == old(v)@.to_multiset(),
{
    let mut i = 0;
    while i < v.len() {
        let mut least = i;
        let mut j = i + 1;
        while j < v.len() {
            if v[j] < v[least] {
                least = j;
            }
            j += 1;
        }
        let first = v[i];
        let second = v[least];
        v.set(i, second);
        v.set(least, first);
        i += 1;
    }
}

} // verus!

fn main() {}
