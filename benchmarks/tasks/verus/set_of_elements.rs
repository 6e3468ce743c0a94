use vstd::prelude::*;

verus! {

fn holds(v: &Vec<u64>, x: u64) -> (r: bool)
    ensures
        r == v@.contains(x),
{
    for i in 0..v.len() {
        if v[i] == x {
            return true;
        }
    }
    false
}

fn without_repeats(v: &Vec<u64>) -> (out: Vec<u64>)
    ensures
        out@.no_duplicates(),
        out@.to_set() == v@.to_set(),
{
    let mut out: Vec<u64> = Vec::new();
    for i in 0..v.len() {
        if !holds(&out, v[i]) {
            out.push(v[i]);
        }
    }
    out
}

} // verus!

fn main() {}
