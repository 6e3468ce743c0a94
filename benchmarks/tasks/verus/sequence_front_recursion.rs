use vstd::prelude::*;

verus! {

spec fn positives(s: Seq<i32>) -> Seq<i32>
    decreases s.len(),
{
    if s.len() == 0 {
        s
    } else if s[0] > 0 {
        seq![s[0]] + positives(s.skip(1))
    } else {
        positives(s.skip(1))
    }
}

fn keep_positives(v: &Vec<i32>) -> (out: Vec<i32>)
    ensures
        out@ == positives(v@),
{
    let mut out = Vec::new();
    let mut i = 0;
    while i < v.len() {
        if v[i] > 0 {
            out.push(v[i]);
        }
        i += 1;
    }
    out
}

} // verus!

fn main() {}
