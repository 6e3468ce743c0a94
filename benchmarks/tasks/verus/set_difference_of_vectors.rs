use vstd::prelude::*;

verus! {

fn holds(v: &Vec<i32>, x: i32) -> (r: bool)
    ensures
        r == exists|k: int| 0 <= k < v.len() && v[k] == x,
{
    let mut i = 0;
    while i < v.len() {
        if v[i] == x {
            return true;
        }
        i += 1;
    }
    false
}

fn in_just_one(x: &Vec<i32>, y: &Vec<i32>) -> (out: Vec<i32>)
    ensures
        forall|k: int| 0 <= k < x.len() && !y@.contains(#[trigger] x[k]) ==> out@.contains(x[k]),
        forall|k: int| 0 <= k < y.len() && !x@.contains(#[trigger] y[k]) ==> out@.contains(y[k]),
        forall|a: int, b: int| 0 <= a < b < out.len() ==> out[a] != out[b],
{
    let mut out = Vec::new();
    let mut i = 0;
    while i < x.len() {
        if !holds(y, x[i]) && !holds(&out, x[i]) {
            out.push(x[i]);
        }
        i += 1;
    }
    let mut i = 0;
    while i < y.len() {
        if !holds(x, y[i]) && !holds(&out, y[i]) {
            out.push(y[i]);
        }
        i += 1;
    }
    out
}

} // verus!

fn main() {}
