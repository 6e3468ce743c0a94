"""A hard limit on spending. The worst case of each call is set aside before the call is made."""

import asyncio
from bisect import bisect_right
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from lsp_prover.models.failures import BudgetSpent
from lsp_prover.models.messages import Usage
from lsp_prover.models.prices import price

# A reply needs the first to be of any use. Below the second, waiting for other calls beats shrinking.
_LEAST_OUTPUT = 400
_AMPLE_OUTPUT = 8_000


class Budget:
    """Models with a price draw on dollars, and the others on tokens."""

    def __init__(self, usd: float, tokens: int) -> None:
        self.usd, self.tokens = usd, tokens
        self.spent_usd, self.spent_tokens = 0.0, 0
        self._held: list[tuple[bool, float]] = []
        self._released = asyncio.Event()

    def charge(self, usd: float | None, tokens: int) -> None:
        if usd is None:
            self.spent_tokens += tokens
        else:
            self.spent_usd += usd

    def share(self, usd: float | None, tokens: int) -> float:
        """The part of the whole budget that a charge takes."""
        return tokens / max(self.tokens, 1) if usd is None else usd / max(self.usd, 1e-9)

    @property
    def used(self) -> float:
        return max(self.share(self.spent_usd, 0), self.share(None, self.spent_tokens))

    @asynccontextmanager
    async def reserve(self, model: str, input_tokens: int, wanted_output: int) -> AsyncIterator[int]:
        """Gives the output limit that can be paid for. Charge the call before leaving the block."""
        priced = price(model, Usage()) is not None

        def worst(output: int) -> float:
            usage = Usage(input_tokens, output, cache_write_tokens=input_tokens)
            return (price(model, usage) or 0.0) if priced else usage.tokens

        def affordable(amount: float) -> int:
            return bisect_right(range(wanted_output + 1), amount, key=worst) - 1

        while True:
            held = [amount for in_usd, amount in self._held if in_usd == priced]
            left = self.usd - self.spent_usd if priced else self.tokens - self.spent_tokens
            free = left - sum(held)
            # Taking half leaves room for another worker.
            output = max(affordable(free / 2), min(affordable(free), _AMPLE_OUTPUT))
            if not held or output >= min(wanted_output, _AMPLE_OUTPUT):
                break
            self._released.clear()
            await self._released.wait()
        if output < _LEAST_OUTPUT:
            raise BudgetSpent(self._shortfall(model, priced, worst(_LEAST_OUTPUT)))
        hold = (priced, worst(output))
        self._held.append(hold)
        try:
            yield output
        finally:
            self._held.remove(hold)
            self._released.set()

    def _shortfall(self, model: str, priced: bool, needed: float) -> str:
        if priced:
            return (
                f"The budget of {dollars(self.usd)} cannot cover another call: {dollars(self.spent_usd)} is "
                f"spent, and one may cost {dollars(needed)}. Raise `budget` to go on."
            )
        return (
            f"The budget of {self.tokens:,} tokens cannot cover another call to {model}, which has no known "
            f"price: {self.spent_tokens:,} are spent. Raise `token_budget` to go on."
        )


def dollars(usd: float) -> str:
    return f"${usd:.4f}" if 0 < usd < 0.01 else f"${usd:.2f}"
