use vstd::prelude::*;

verus! {

fn matches_at(text: &Vec<u8>, word: &Vec<u8>, at: usize) -> (r: bool)
    requires
        at + word.len() <= text.len(),
    ensures
        r == (text@.subrange(at as int, at + word.len()) =~= word@),
{
    let mut i = 0;
    while i < word.len() {
        if text[at + i] != word[i] {
            return false;
        }
        i += 1;
    }
    true
}

fn occurs(text: &Vec<u8>, word: &Vec<u8>) -> (r: bool)
    requires
        0 < word.len() <= text.len(),
    ensures
        r == exists|k: int, end: int|
            0 <= k && end == k + word.len() && end <= text.len() && #[trigger] text@.subrange(k, end) =~= word@,
{
    let mut at = 0;
    while at <= text.len() - word.len() {
        if matches_at(text, word, at) {
            return true;
        }
        at += 1;
    }
    false
}

} // verus!

fn main() {}
