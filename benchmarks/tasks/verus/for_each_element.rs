use vstd::prelude::*;

verus! {

spec fn vowels(s: Seq<char>) -> nat
    decreases s.len(),
{
    if s.len() == 0 {
        0
    } else {
        vowels(s.drop_last()) + if s.last() == 'a' || s.last() == 'e' { 1nat } else { 0 }
    }
}

fn count_vowels(text: &Vec<char>) -> (n: usize)
    ensures
        n == vowels(text@),
{
    let size = text.len();
    let mut n: usize = 0;
    for c in text.iter() {
        if *c == 'a' || *c == 'e' {
            n += 1;
        }
    }
    n
}

} // verus!

fn main() {}
