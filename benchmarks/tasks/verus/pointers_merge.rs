use vstd::prelude::*;

verus! {

spec fn sorted(s: Seq<u32>) -> bool {
    forall|a: int, b: int| 0 <= a < b < s.len() ==> s[a] <= s[b]
}

fn merge(x: &Vec<u32>, y: &Vec<u32>) -> (out: Vec<u32>)
    requires
        sorted(x@),
        sorted(y@),
    ensures
        sorted(out@),
        out.len() == x.len() + y.len(),
{
    let mut out: Vec<u32> = Vec::new();
    let mut i = 0;
    let mut j = 0;
    while i < x.len() || j < y.len() {
        if j == y.len() || (i < x.len() && x[i] <= y[j]) {
            out.push(x[i]);
            i += 1;
        } else {
            out.push(y[j]);
            j += 1;
        }
    }
    out
}

} // verus!

fn main() {}
