use vstd::prelude::*;

verus! {

fn halves(m: &Vec<Vec<u32>>) -> (out: Vec<Vec<u32>>)
    ensures
        out.len() == m.len(),
        forall|r: int| 0 <= r < m.len() ==> (#[trigger] out[r]).len() == m[r].len(),
        forall|r: int, c: int| 0 <= r < m.len() && 0 <= c < m[r].len() ==> #[trigger] out[r][c] == m[r][c] / 2,
{
    let mut out = Vec::new();
    let mut r = 0;
    while r < m.len() {
        let mut row = Vec::new();
        let mut c = 0;
        while c < m[r].len() {
            row.push(m[r][c] / 2);
            c += 1;
        }
        out.push(row);
        r += 1;
    }
    out
}

} // verus!

fn main() {}
