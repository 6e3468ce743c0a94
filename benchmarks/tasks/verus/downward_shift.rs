use vstd::prelude::*;

verus! {

fn shift_right(v: &mut Vec<i32>)
    requires
        old(v).len() > 0,
    ensures
        final(v).len() == old(v).len(),
        final(v)[0] == old(v)[0],
        forall|k: int| 1 <= k < old(v).len() ==> #[trigger] final(v)[k] == old(v)[k - 1],
{
    let mut i = v.len() - 1;
    while i >= 1 {
        v.set(i, v[i - 1]);
        i -= 1;
    }
}

} // verus!

fn main() {}
