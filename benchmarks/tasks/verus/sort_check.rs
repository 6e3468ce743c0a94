use vstd::prelude::*;

verus! {

fn is_ascending(v: &Vec<i32>) -> (r: bool)
    requires
        v.len() > 0,
    ensures
        r == forall|a: int, b: int| 0 <= a < b < v.len() ==> v[a] <= v[b],
{
    let mut i = 0;
    while i < v.len() - 1 {
        if v[i] > v[i + 1] {
            return false;
        }
        i += 1;
    }
    true
}

} // verus!

fn main() {}
