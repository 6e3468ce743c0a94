use vstd::prelude::*;

verus! {

fn bucket(table: &Vec<u8>, hash: u64) -> (r: u8)
    requires
        table.len() == 16,
{
    table[(hash & 15) as usize]
}

fn bit_length(n: u32) -> (r: u32) {
    let mut rest = n;
    let mut last = 0;
    while rest != 0 {
        last = rest;
        rest = rest >> 1;
    }
    last
}

} // verus!

fn main() {}
