use vstd::prelude::*;

verus! {

fn all_distinct(v: &[u8]) -> (r: bool)
    ensures
        r == v@.no_duplicates(),
{
    let mut distinct = true;
    let mut i = 0;
    while i < v.len() {
        let mut j = 0;
        while j < i {
            if v[j] == v[i] {
                distinct = false;
            }
            j += 1;
        }
        i += 1;
    }
    distinct
}

} // verus!

fn main() {}
