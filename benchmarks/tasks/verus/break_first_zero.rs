use vstd::prelude::*;

verus! {

fn length_before_zero(v: &Vec<u8>) -> (n: usize)
    ensures
        n <= v.len(),
        forall|k: int| 0 <= k < n ==> v[k] != 0,
        n < v.len() ==> v[n as int] == 0,
{
    let mut n = 0;
    loop {
        if n == v.len() {
            break;
        }
        if v[n] == 0 {
            break;
        }
        n += 1;
    }
    n
}

} // verus!

fn main() {}
