use vstd::prelude::*;

verus! {

spec fn is_lowercase(c: char) -> bool {
    'a' <= c && c <= 'z'
}

fn all_lowercase(text: &str) -> (r: bool)
    ensures
        r == forall|k: int| 0 <= k < text@.len() ==> is_lowercase(#[trigger] text@[k]),
{
    let mut result = true;
    let mut i = 0;
    while i < text.unicode_len() {
        let c = text.get_char(i);
        result = result && 'a' <= c && c <= 'z';
        i += 1;
    }
    result
}

} // verus!

fn main() {}
