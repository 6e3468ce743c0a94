use vstd::prelude::*;

verus! {

fn grid_maximum(grid: &Vec<Vec<u32>>) -> (best: u32)
    ensures
        forall|r: int, c: int| 0 <= r < grid.len() && 0 <= c < grid[r].len() ==> #[trigger] grid[r][c] <= best,
{
    let mut best = 0;
    for r in 0..grid.len() {
        let row = &grid[r];
        for c in 0..row.len() {
            if row[c] > best {
                best = row[c];
            }
        }
    }
    best
}

} // verus!

fn main() {}
