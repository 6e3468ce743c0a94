use vstd::prelude::*;

verus! {

fn is_palindrome(text: &[u8]) -> (r: bool)
    ensures
        r == forall|k: int| 0 <= k < text.len() ==> #[trigger] text[k] == text[text.len() - 1 - k],
{
    if text.len() == 0 {
        return true;
    }
    let mut left = 0;
    let mut right = text.len() - 1;
    while left < right {
        if text[left] != text[right] {
            return false;
        }
        left += 1;
        right -= 1;
    }
    true
}

} // verus!

fn main() {}
