"""The allow-lists: which attributes, macros and library functions can be part of a proof."""

from lsp_prover.verus import syntax as s


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


PROOF_ATTRIBUTES = (
    s.TRIGGER_ATTRIBUTES
    | _words("doc allow warn expect rustfmt::skip")
    | {
        f"verifier::{name}"
        for name in _words(
            "loop_isolation allow_complex_invariants spinoff_prover rlimit opaque inline memoize nonlinear "
            "ext_equal auto_ext_equal proof_note custom_err"
        )
    }
)
"""They steer the solver or the lints, and change neither what is claimed nor what is checked."""

MEASURE_ATTRIBUTES = _words("via_fn verifier::decreases_by")
"""They mark a lemma that Verus checks only as part of the definition that names it after `via`."""

FILE_ATTRIBUTES = _words("deny forbid feature path macro_use recursion_limit crate_type no_std no_main")
"""On a module, they say nothing about any one of its declarations."""

INERT_ATTRIBUTES = (
    FILE_ATTRIBUTES
    | MEASURE_ATTRIBUTES
    | _words(
        "cfg inline cold must_use deprecated test track_caller verifier::verify verifier::when_used_as_spec "
        "verifier::allow_in_spec verifier::type_invariant verifier::prophetic verifier::atomic "
        "verifier::truncate verifier::opaque_outside_module verifier::recommends_by "
        "verifier::deprecated_postcondition_mut_ref_style"
    )
)
"""They are part of a declaration's meaning, but take nothing on trust."""

WAIVERS = _words("verifier::exec_allows_no_decreases_clause verifier::assume_termination")
"""They excuse executable code from terminating."""

ASSERTING_MACROS = {"assert_by_contradiction": 1} | {
    f"assert_{kind}_equal": 2 for kind in _words("seqs sets isets maps imaps multisets")
}
"""With how many arguments state the claim."""

PROOF_MACROS = _words("seq set iset map imap calc matches decreases_to") | set(ASSERTING_MACROS)
READABLE_MACROS = PROOF_MACROS | _words(
    "vec open_local_invariant open_atomic_invariant atomic_with_ghost verus_exec_expr verus_proof_expr"
)
"""Their arguments are ordinary expressions. Any other macro is compared token by token."""

ASSUMPTIONS = _words(
    "admit assume assume_ assume_new assume_new_fallback inline_air_stmt new_assuming_finite"
)
ASSUMPTIONS |= {"lemma_set_new_assuming_finite"}
DIRECTIVES = _words(
    "requires ensures default_ensures returns recommends invariant invariant_except_break decreases "
    "decreases_when decreases_by recommends_by no_method_body extra_dependency opens_invariant_mask "
    "no_unwind no_unwind_when atomic_spec atomic_call_loop global_size_of reveal_hide_ assert_by_compute "
    "assert_by_compute_only assert_by assert_forall_by assert_nonlinear_by assert_bitvector_by"
)
"""What `verus!` expands clauses to. Called by hand, as in `requires(false);`, they rewrite a contract."""

COMPUTABLE = s.PRIMITIVES | _words(
    "Seq Set Map Some None Ok Err Option Result Box Self self MAX MIN BITS seq len index empty new push add "
    "update subrange take skip first last drop_first drop_last insert remove reverse contains filter map "
    "map_values fold_left fold_right fold_left_alt fold_right_alt flatten zip_with no_duplicates "
    "is_prefix_of is_suffix_of all_spec view deep_view abs min max clip sub mul div pow pow2 log "
    "low_bits_mask is_pow2 rust_div rust_rem is_some is_none is_ok is_err unwrap unwrap_or arbitrary old "
    "final equal"
)
"""The functions of vstd that `by (compute)` may unfold: none is defined with `choose` or `when`."""

CHOOSING = _words("choose index_of invert to_seq find_unique_minimal find_unique_maximal fold")
"""Methods of vstd that are defined with `choose`, whatever a method of the user's by that name does."""

PRELUDE = s.PRIMITIVES | _words(
    "Seq Set ISet Map IMap seq set iset map imap View DeepView Ghost Tracked verus arbitrary affirm cloned "
    "Vec vec String Box Option Result Some None Ok Err"
)
"""Importing one of these by name from vstd or the standard library changes nothing."""

OPERATOR_METHODS = {
    "@": "view",
    "+": "spec_add",
    "-": "spec_sub",
    "*": "spec_mul",
    "/": "spec_euclidean_or_real_div",
    "%": "spec_euclidean_mod",
    "<": "spec_lt",
    "<=": "spec_le",
    ">": "spec_gt",
    ">=": "spec_ge",
    "&": "spec_bitand",
    "|": "spec_bitor",
    "^": "spec_bitxor",
    "<<": "spec_shl",
    ">>": "spec_shr",
    "has": "spec_has",
    "!has": "spec_has",
}
"""In a specification an operator is a method call, which a method of the user's can answer."""


def is_proof_attribute(attribute: s.Attribute) -> bool:
    bare_specification = attribute.name == "verus_spec" and not attribute.tokens
    calls_macro = "!" in attribute.tokens  # As in `#[doc = include_str!(…)]`.
    return (attribute.name in PROOF_ATTRIBUTES and not calls_macro) or bare_specification


def hides_assumption(use: s.Use) -> bool:
    """Under another name, a macro could call it where no reader sees it."""
    renamed = {each.path[-1] for each in use.imports if each.path and each.name not in (each.path[-1], "*")}
    return not renamed.isdisjoint(ASSUMPTIONS | DIRECTIVES)


def is_trusting_attribute(attribute: s.Attribute) -> bool:
    if attribute.name in ("verus_verify", "verus_spec"):
        return any("external" in token or token in ASSUMPTIONS for token in attribute.tokens)
    if attribute.name == "cfg_attr":
        return any(
            token.startswith(("external", "assume", "exec_allows", "internal")) for token in attribute.tokens
        )
    return attribute.name not in PROOF_ATTRIBUTES | INERT_ATTRIBUTES
