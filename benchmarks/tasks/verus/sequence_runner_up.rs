use vstd::prelude::*;

verus! {

fn two_largest(v: &Vec<u32>) -> (r: (usize, usize))
    requires
        v.len() >= 2,
    ensures
        r.0 < v.len() && r.1 < v.len() && r.0 != r.1,
        forall|k: int| 0 <= k < v.len() ==> #[trigger] v[k] <= v[r.0 as int],
        forall|k: int| 0 <= k < v.len() && k != r.0 ==> #[trigger] v[k] <= v[r.1 as int],
{
    let mut first: usize = 0;
    let mut second: usize = 1;
    if v[1] > v[0] {
        first = 1;
        second = 0;
    }
    let mut i = 2;
    while i < v.len() {
        if v[i] > v[first] {
            second = first;
            first = i;
        } else if v[i] > v[second] {
            second = i;
        }
        i += 1;
    }
    (first, second)
}

} // verus!

fn main() {}
