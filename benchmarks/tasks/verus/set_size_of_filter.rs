use vstd::prelude::*;

verus! {

proof fn difference_is_no_larger<A>(a: Set<A>, b: Set<A>)
    ensures
        a.difference(b).len() <= a.len(),
{
}

} // verus!

fn main() {}
