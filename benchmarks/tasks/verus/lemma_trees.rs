use vstd::prelude::*;

verus! {

enum Tree {
    Leaf,
    Node(Box<Tree>, int, Box<Tree>),
}

spec fn size(t: Tree) -> nat
    decreases t,
{
    match t {
        Tree::Leaf => 0,
        Tree::Node(l, _, r) => size(*l) + 1 + size(*r),
    }
}

spec fn items(t: Tree) -> Seq<int>
    decreases t,
{
    match t {
        Tree::Leaf => Seq::empty(),
        Tree::Node(l, x, r) => items(*l).push(x) + items(*r),
    }
}

proof fn as_many_items_as_nodes(t: Tree)
    ensures
        items(t).len() == size(t),
{
}

} // verus!

fn main() {}
