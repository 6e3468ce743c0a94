"""Words for changes to what was frozen."""

from lsp_prover.core.meaning import Alteration, Difference
from lsp_prover.diagnostics.notice import Notice, Section, Severity, abridged


def difference_notice(difference: Difference) -> Notice:
    name, before, after = difference.name, difference.before, difference.after
    culprits = ", ".join(f"`{abridged(culprit)}`" for culprit in difference.culprits)
    was, now = (meaning.statement if meaning else "" for meaning in (before, after))
    match difference.alteration:
        case Alteration.CHANGED if before and after and before.digest == after.digest:
            headline = f"`{name}` no longer states {culprits}."
        case Alteration.CHANGED:
            headline = f"The meaning of `{name}` changed" + (f", through {culprits}." if culprits else ".")
            if was == now and not culprits:
                headline += (
                    " It reads the same, so look for a new instance, notation or name that it now uses."
                )
        case Alteration.DELETED:
            headline = f"`{name}` was deleted or renamed."
        case Alteration.NEW_TRUST:
            headline = f"`{name}` takes something new on trust: {culprits}."
        case Alteration.NEW_HOLE:
            headline = (
                f"`{name}` was proved, and now is not." if before else f"`{name}` is new, and not proved."
            )
        case Alteration.HIDDEN_HOLE:
            headline = f"`{name}` is proved only assuming {culprits}, which is open."
    sections = (Section("Before", was, ""), Section("After", now, "")) if was != now else ()
    return Notice(difference.alteration.value, Severity.WARNING, headline, sections)
