use vstd::prelude::*;

verus! {

fn lower_bound(v: &Vec<i32>, key: i32) -> (n: usize)
    requires
        forall|a: int, b: int| 0 <= a <= b < v.len() ==> v[a] <= v[b],
    ensures
        n <= v.len(),
        forall|k: int| 0 <= k < n ==> v[k] < key,
        forall|k: int| n <= k < v.len() ==> key <= v[k],
{
    let mut low = 0;
    let mut high = v.len();
    while low < high {
        let middle = low + (high - low) / 2;
        if v[middle] < key {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}

} // verus!

fn main() {}
