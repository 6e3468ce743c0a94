use vstd::prelude::*;

verus! {

spec fn ordered(s: Seq<u32>, low: int, high: int) -> bool {
    forall|a: int, b: int| low <= a < b < high ==> s[a] <= s[b]
}

fn insertion_sort(v: &mut Vec<u32>)
    ensures
        final(v).len() == old(v).len(),
        ordered(final(v)@, 0, final(v).len() as int),
{
    let n = v.len();
    if n == 0 {
        return;
    }
    for i in 1..n {
        let mut j = i;
        while j != 0 {
            if v[j - 1] > v[j] {
                let held = v[j - 1];
                v.set(j - 1, v[j]);
                v.set(j, held);
            }
            j -= 1;
        }
    }
}

} // verus!

fn main() {}
