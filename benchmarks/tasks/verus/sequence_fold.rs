use vstd::prelude::*;

verus! {

fn checksum(v: &Vec<u8>) -> (r: u8)
    ensures
        r == v@.fold_left(0u8, |acc: u8, x: u8| acc ^ x),
{
    let mut acc = 0u8;
    let mut i = 0;
    while i < v.len() {
        acc = acc ^ v[i];
        i += 1;
    }
    acc
}

} // verus!

fn main() {}
