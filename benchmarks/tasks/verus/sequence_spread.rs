use vstd::prelude::*;

verus! {

fn spread(v: &Vec<i32>) -> (r: i32)
    requires
        v.len() > 0,
        forall|k: int| 0 <= k < v.len() ==> i32::MIN / 2 < #[trigger] v[k] < i32::MAX / 2,
    ensures
        forall|a: int, b: int| 0 <= a < v.len() && 0 <= b < v.len() ==> v[a] - v[b] <= r,
{
    let mut least = v[0];
    let mut most = v[0];
    let mut i = 1;
    while i < v.len() {
        if v[i] < least {
            least = v[i];
        } else if v[i] > most {
            most = v[i];
        }
        i += 1;
    }
    most - least
}

} // verus!

fn main() {}
