use vstd::prelude::*;

verus! {

fn mirror(v: &mut Vec<char>)
    ensures
        final(v)@ == old(v)@.reverse(),
{
    let mut low = 0;
    let mut high = v.len();
    while low + 1 < high {
        high -= 1;
        let held = v[low];
        v[low] = v[high];
        v[high] = held;
        low += 1;
    }
}

} // verus!

fn main() {}
