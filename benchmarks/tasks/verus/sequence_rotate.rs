use vstd::prelude::*;

verus! {

spec fn cut(size: usize, by: usize) -> int {
    size - (by % size)
}

fn rotate(v: &Vec<u32>, by: usize) -> (out: Vec<u32>)
    requires
        v.len() > 0,
    ensures
        out@ == v@.skip(cut(v.len(), by)) + v@.take(cut(v.len(), by)),
{
    let start = v.len() - by % v.len();
    let mut out = Vec::new();
    let mut i = start;
    while i < v.len() {
        out.push(v[i]);
        i += 1;
    }
    i = 0;
    while i < start {
        out.push(v[i]);
        i += 1;
    }
    out
}

} // verus!

fn main() {}
