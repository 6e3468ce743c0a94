use vstd::prelude::*;

verus! {

fn move_all(from: &mut Vec<u8>, to: &mut Vec<u8>)
    ensures
        final(from).len() == 0,
        final(to)@ == old(to)@ + old(from)@.reverse(),
{
    while from.len() > 0 {
        let x = from.pop().unwrap();
        to.push(x);
    }
}

} // verus!

fn main() {}
