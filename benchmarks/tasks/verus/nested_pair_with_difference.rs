use vstd::prelude::*;

verus! {

fn pair_with_gap(v: &Vec<i32>, gap: i32) -> (r: (usize, usize))
    requires
        forall|k: int| 0 <= k < v.len() ==> -1000 <= #[trigger] v[k] <= 1000,
        exists|a: int, b: int| 0 <= a < b < v.len() && v[b] - v[a] == gap,
    ensures
        r.0 < r.1 < v.len(),
        v[r.1 as int] - v[r.0 as int] == gap,
        forall|a: int, b: int| 0 <= a < r.0 && a < b < v.len() ==> v[b] - v[a] != gap,
{
    let mut i = 0;
    while i < v.len() {
        let mut j = i + 1;
        while j < v.len() {
            if v[j] - v[i] == gap {
                return (i, j);
            }
            j += 1;
        }
        i += 1;
    }
    (0, 0)
}

} // verus!

fn main() {}
