use vstd::prelude::*;

verus! {

fn phases(a: &mut Vec<i32>, b: &mut Vec<i32>, total: &mut Vec<i32>, n: i32)
    requires
        0 < n < 500,
        old(a).len() == n,
        old(b).len() == n,
        old(total).len() == 1,
    ensures
        forall|k: int| 0 <= k < n ==> final(b)[k] == 2 * n + 3,
        final(total)[0] == n * (2 * n + 4) + n,
{
    total.set(0, 0);
    let mut i: usize = 0;
    while i < n as usize {
        a.set(i, 2);
        b.set(i, 3);
        i += 1;
    }
    i = 0;
    while i < n as usize {
        total.set(0, total[0] + a[i]);
        i += 1;
    }
    i = 0;
    while i < n as usize {
        b.set(i, b[i] + total[0]);
        i += 1;
    }
    i = 0;
    while i < n as usize {
        total.set(0, total[0] + b[i]);
        i += 1;
    }
}

} // verus!

fn main() {}
