use vstd::prelude::*;

verus! {

spec fn greatest(s: Seq<u8>) -> int
    decreases s.len(),
{
    if s.len() <= 1 {
        s[0] as int
    } else {
        let later = greatest(s.drop_first());
        if s[0] < later { later } else { s[0] as int }
    }
}

fn find_greatest(v: &Vec<u8>) -> (r: u8)
    requires
        v.len() > 0,
    ensures
        r == greatest(v@),
{
    let mut best = v[0];
    for i in 1..v.len() {
        if best < v[i] {
            best = v[i];
        }
    }
    best
}

} // verus!

fn main() {}
