use vstd::prelude::*;

verus! {

fn keep_small(v: &Vec<i32>, limit: i32) -> (out: Vec<i32>)
    ensures
        forall|k: int| 0 <= k < out.len() ==> out[k] < limit && v@.contains(out[k]),
        forall|k: int| 0 <= k < v.len() && v[k] < limit ==> out@.contains(v[k]),
{
    let mut out = Vec::new();
    let mut i = 0;
    while i < v.len() {
        if v[i] < limit {
            out.push(v[i]);
        }
        i += 1;
    }
    out
}

} // verus!

fn main() {}
