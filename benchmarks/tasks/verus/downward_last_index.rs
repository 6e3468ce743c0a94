use vstd::prelude::*;

verus! {

fn last_index(v: &Vec<u8>, wanted: u8) -> (r: Option<usize>)
    ensures
        match r {
            Some(at) => at < v.len() && v[at as int] == wanted
                && forall|k: int| at < k < v.len() ==> v[k] != wanted,
            None => !v@.contains(wanted),
        },
{
    let mut i = v.len();
    while i > 0 {
        i -= 1;
        if v[i] == wanted {
            return Some(i);
        }
    }
    None
}

} // verus!

fn main() {}
