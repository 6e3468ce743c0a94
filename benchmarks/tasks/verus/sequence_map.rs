use vstd::prelude::*;

verus! {

fn widen(v: &Vec<u8>) -> (out: Vec<u32>)
    ensures
        out@ == v@.map_values(|x: u8| (2 * x) as u32),
{
    let mut out = Vec::new();
    for i in 0..v.len() {
        out.push(2 * (v[i] as u32));
    }
    out
}

} // verus!

fn main() {}
