use vstd::prelude::*;

verus! {

fn cells(rows: u32, columns: u32) -> (n: u64)
    requires
        rows <= 1000,
        columns <= 1000,
    ensures
        n == rows * columns,
{
    let mut n: u64 = 0;
    let mut r = 0;
    while r < rows {
        let mut c = 0;
        while c < columns {
            n += 1;
            c += 1;
        }
        r += 1;
    }
    n
}

} // verus!

fn main() {}
