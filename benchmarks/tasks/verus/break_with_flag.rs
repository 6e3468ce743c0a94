use vstd::prelude::*;

verus! {

fn has_negative(v: &Vec<i64>) -> (found: bool)
    ensures
        found <==> exists|k: int| 0 <= k < v.len() && v[k] < 0,
{
    let mut found = false;
    let mut i = 0;
    while i < v.len() && !found {
        if v[i] < 0 {
            found = true;
        } else {
            i += 1;
        }
    }
    found
}

} // verus!

fn main() {}
