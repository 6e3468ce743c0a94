use vstd::prelude::*;

verus! {

fn bubble_sort(v: &mut Vec<i64>)
    ensures
        forall|a: int, b: int| 0 <= a <= b < final(v).len() ==> final(v)[a] <= final(v)[b],
{
    let n = v.len();
    let mut pass = 0;
    while pass < n {
        let mut j = 0;
        while j < n - pass - 1 {
            if v[j] > v[j + 1] {
                let held = v[j];
                v.set(j, v[j + 1]);
                v.set(j + 1, held);
            }
            j += 1;
        }
        pass += 1;
    }
}

} // verus!

fn main() {}
