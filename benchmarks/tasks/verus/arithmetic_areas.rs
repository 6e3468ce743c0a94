use vstd::prelude::*;

verus! {

fn areas(widths: &Vec<u32>, heights: &Vec<u32>) -> (out: Vec<u32>)
    requires
        widths.len() == heights.len(),
        forall|k: int| 0 <= k < widths.len() ==> widths[k] < 1000,
        forall|k: int| 0 <= k < heights.len() ==> heights[k] < 500,
    ensures
        out.len() == widths.len(),
        forall|k: int| 0 <= k < out.len() ==> out[k] == widths[k] * heights[k],
{
    let mut out = Vec::new();
    let mut i = 0;
    while i < widths.len() {
        out.push(widths[i] * heights[i]);
        i += 1;
    }
    out
}

} // verus!

fn main() {}
