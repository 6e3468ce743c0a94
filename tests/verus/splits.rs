use vstd::prelude::*;

verus! {

spec fn total(s: Seq<int>) -> int
    decreases s.len(),
{
    if s.len() == 0 { 0 } else { total(s.drop_last()) + s.last() }
}

#[verifier::opaque]
spec fn in_range(x: int, n: int) -> bool {
    0 <= x && x < n
}

proof fn conjunction(a: int, b: int)
    requires a > 1, b > 1,
{
    assert(a > 0 && a * b > b && b > 0);
}

proof fn quantifier(s: Seq<int>, n: int)
    requires
        0 <= n < s.len(),
        forall|i: int| 0 <= i < n ==> s[i] > 0,
    ensures
        forall|i: int| 0 <= i <= n ==> #[trigger] s[i] > 0 && i < s.len(),
{
}

fn halve(n: u32) -> u32
    requires n % 2 == 0,
{
    n / 2
}

fn call(k: u32, o: Option<u32>) -> u32
    requires k < 100,
{
    match o {
        Some(_) => halve(k * (k + 1) + 2),
        None => 0,
    }
}

fn exits(n: u32) -> (r: u32)
    ensures r > 0,
{
    if n == 0 {
        return n;
    }
    if n > 5 { n } else { n - 1 }
}

fn moved(a: u32, big: bool)
    requires a < 100,
{
    let mut x = a;
    x = x + 1;
    assert(x < 50);
}

fn branches(o: Option<u8>, big: bool) {
    let mut x = 0u8;
    if big {
        x = 9
    } else {
        x = 1;
    }
    assert(x < 5 || o is Some);
}

fn squares(n: u64) -> (sum: u64)
    requires n < 1000,
{
    let mut i: u64 = 0;
    let mut sum: u64 = 0;
    while i < n
        invariant i <= n < 1000, sum == i * i, sum <= 2000 * i,
        decreases n - i,
    {
        sum = sum + 2 * i + 1;
        i += 1;
    }
    sum
}

proof fn inductive(s: Seq<int>)
    requires forall|i: int| 0 <= i < s.len() ==> s[i] >= 0,
    ensures total(s) >= 0,
{
}

proof fn placeholder(x: int, n: int)
    requires x >= 0,
    ensures in_range(x, n), x + 1 > 0,
{
    admit();
}

struct Stack<T> {
    items: Vec<T>,
    width: usize,
}

impl<T> Stack<T> {
    fn slot(&mut self, i: usize) -> &T
        requires 0 < old(self).width <= old(self).items.len(),
    {
        &self.items[i % self.width + 1]
    }
}

} // verus!

fn main() {}
