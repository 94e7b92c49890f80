"""Why the suggested model has, or lacks, a dispersion, a zero part and a spike."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.checks.examination import can_be_checked, examine
from engine.analyses.regression.sections.checks.finding import Fault, Finding, Remedy
from engine.analyses.regression.sections.checks.remedies import less_spread, more_spread
from engine.analyses.regression.sections.comparing.hypothesis_tables import bootstrap_offer
from engine.analyses.regression.sections.groups.fixed import fixed_evidence
from engine.analyses.regression.sections.summary.choices import (
    chosen_terms_blocks,
    design_blocks,
    rival_blocks,
)
from engine.fitting.fit import Fit
from engine.inference.diagnostics.adequacy import Spread, pearson_spread
from engine.inference.diagnostics.bounds import is_yes_or_no
from engine.inference.diagnostics.frequencies import SPIKE_SHARE, frequencies, is_clear, spike_under
from engine.inference.hypotheses.result import LEVEL, MISFIT_LEVEL, Test, chi_squared_p
from engine.inference.hypotheses.zeros import Spike
from engine.progress import Progress
from engine.report.document import Block, Offer, Paragraph
from engine.report.formatting import format_p
from engine.report.model_names import spelled_out
from engine.report.vocabulary import vocabulary
from engine.report.wording import fixed, frequency, higher_or_lower, percent, rounded, sentences, times
from engine.structures.catalogue import (
    HURDLE,
    K_INFLATED,
    PLAIN,
    ZERO,
    ZERO_AND_K_INFLATED,
    ZERO_INFLATED,
    ZERO_TRUNCATED,
    K,
    Model,
)
from engine.wording import counted

_MANY_ZEROS = 0.2
_MISSED_ZEROS = 3.0
"""With this many expected, the chance of seeing none is 5%."""
_CLEAR_GAP = 2.58
"""As a normal deviate, at the 1% level."""
_NOTABLE_GAP = 0.05
_STRICTER = "a 5% test, but not the stricter bar that the suggestion sets for a larger model."
_FLATTERED = "That value was picked from the data, which flatters its test."


class Evidence:
    """Paragraphs on the suggested model, each followed by an offer of any model that it calls for."""

    def __init__(self, result: RegressionResult, best: Fit, progress: Progress) -> None:
        self._result, self._best, self._progress = result, best, progress
        self._fits = {fit.model: fit for fit in result.fits}

    def blocks(self) -> Iterator[Block]:
        best, has_zeros = self._best, bool(self._result.outcome.zeros)
        if best.fixed:
            yield from fixed_evidence(best, best.fixed)
            return
        if is_yes_or_no(best):
            return
        yield from self._poisson_variance() if not best.limit.family.dispersion else self._dispersion()
        if has_zeros:
            yield from self._zero_part() if ZERO in best.limit.parts else self._no_zero_part()
        elif best.limit.structure.truncated or self._misses_zeros():
            yield from self._no_zeros()
        if K in best.limit.parts:
            yield from self._spike()
        elif has_zeros or not self._misses_zeros():  # else the ones make up for the zeros
            yield from self._no_spike()
        yield from chosen_terms_blocks(self._result, best)
        yield from design_blocks(self._result)
        yield from rival_blocks(self._result)

    def _dispersion(self) -> Iterator[Block]:
        best, result = self._best, self._result
        poisson = self._fits.get(replace(best.model, family=best.model.family.nested or best.model.family))
        estimate = best.dispersion
        value = f"{estimate.term} = {rounded(estimate.estimate)}" if estimate and estimate.estimate else ""
        text = "It is at the edge of its range, as the note above says." if estimate else ""
        if poisson and (test := result.test("lrt", poisson.model, best.model)):
            spread, deviance = pearson_spread(poisson), result.test("deviance", poisson.model)
            with_value = f", with {value}," if value else ""
            text = sentences(
                f"{_varies(spread, poisson)}." if spread else "",
                _deviance(deviance) if deviance and not spread else "",
                f"{best.model.short_label}{with_value} fits better ({_ratio(test)}).",
            )
        elif (wald := result.test("wald-dispersion", best.model)) and wald.statistic is not None:
            direction = "more" if wald.statistic > 0 else "less"
            finding = "The counts vary" if wald.rejects else "It is not clear that the counts vary"
            simplest = vocabulary(best).simplest
            text = f"{finding} {direction} than a {simplest} allows ({value}, Wald {format_p(wald.p)})."
        yield from self._said("Dispersion", text)

    def _poisson_variance(self) -> Iterator[Block]:
        best = self._best
        rival = self._strongest(
            lambda model: model.structure is best.model.structure and model.nests(best.model)
        )
        size, wanted = "", None
        if spread := pearson_spread(best):
            size = f"{_varies(spread, best)} ({format_p(spread.p)})."
            if spread.p < MISFIT_LEVEL:
                wanted = (more_spread if spread.ratio > 1 else less_spread)(best).model
        if deviance := self._result.test("deviance", best.model):
            size = sentences(size, _deviance(deviance))
        yield from self._said("Dispersion", sentences(size, self._declined(rival, "overdispersion")), wanted)

    def _zero_part(self) -> Iterator[Block]:
        best, zeros = self._best, self._result.outcome.zeros
        simpler = replace(best.model, structure=K_INFLATED if K in best.model.parts else PLAIN)
        own = f"{best.model.mention} expects {frequency(self._expected_zeros(best))}"
        if not (plain := self._fits.get(simpler)):
            text = f"{self._zeros_seen()}, and {own}. Whether it needs its zero part was not tested."
            yield from self._said("Zeros", text, simpler)
            return
        expected, test = self._expected_zeros(plain), self._result.test("lrt", plain.model, best.model)
        text = sentences(
            f"{self._zeros_seen()}; {plain.model.mention} expects {frequency(expected)}, and {own}.",
            f"The zero part improves the fit ({self._gain(plain, best)}).",
            "That ratio has no standard p; a bootstrap gives one." if test and test.p is None else "",
            "The gain lies in which rows are zero and in the shape of the rest, not in the number of zeros."
            if abs(zeros - expected) < _NOTABLE_GAP * zeros
            else "",
            "The bootstrap does not confirm it at the 5% level, so the simpler model is defensible too."
            if test and test.p is not None and not test.rejects
            else "",
        )
        yield from self._said("Zeros", text)
        if test and test.p is None:
            yield bootstrap_offer(self._result.spec, "Run the bootstrap")

    def _no_zero_part(self) -> Iterator[Block]:
        best, result, zeros = self._best, self._result, self._result.outcome.zeros
        table, score = examine(result, best, self._progress).table, result.test("score-zero", best.model)
        excess = zeros - float(table.expected[0])
        is_off = bool(abs(table.z[0]) > _CLEAR_GAP) and abs(excess) > _NOTABLE_GAP * zeros
        rival = self._strongest(lambda model: self._adds(model, ZERO))
        ratio = rival and result.test("lrt", best.model, rival.model)
        is_doubted = is_off or any(test and test.rejects and excess > 0 for test in (score, ratio))
        scored = ""
        if score and score.rejects:
            scored = f"The score test rejects at 5% ({format_p(score.p)})" + (
                "." if excess > 0 else ", but there are fewer zeros than expected, not more."
            )
        elif score and not rival and not is_off:
            scored = f"The score test finds no inflation ({format_p(score.p)})."
        text = sentences(
            f"{self._zeros_seen()}, and {best.model.mention} expects {frequency(zeros - excess)}"
            f"{', a gap beyond chance' if is_off else ''}.",
            "Many zeros are not in themselves inflation."
            if not is_doubted and zeros > _MANY_ZEROS * best.sample.n
            else "",
            self._declined(rival, "extra zeros"),
            scored,
        )
        inflated = ZERO_AND_K_INFLATED if K in best.model.parts else ZERO_INFLATED
        wanted = replace(best.limit, structure=inflated if excess > 0 else HURDLE)
        yield from self._said("Zeros", text, wanted if is_doubted else None)

    def _no_zeros(self) -> Iterator[Block]:
        best = self._best
        is_truncated = best.limit.structure.truncated
        plain = self._fits.get(replace(best.limit, structure=PLAIN)) if is_truncated else best
        where = plain and f", where {plain.model.mention} expects {frequency(self._expected_zeros(plain))}"
        text = f"No count is zero{where or ''}."
        if is_truncated:
            text += f" {best.model.short_label} is right only if zeros could not be recorded."
        else:
            text += " If zeros could not be recorded, the model must allow for that."
        yield from self._said("Zeros", text, replace(best.limit, structure=ZERO_TRUNCATED))

    def _spike(self) -> Iterator[Block]:
        best = self._best
        plain = self._fits.get(
            replace(best.model, structure=ZERO_INFLATED if ZERO in best.model.parts else PLAIN)
        )
        text = sentences(
            f"{_occurs(spike_under(plain or best, best.k or 0), plain or best)}.",
            f"A spike there improves the fit ({self._gain(plain, best)})." if plain else "",
            _FLATTERED if self._result.spec.k is None else "",
        )
        yield from self._said("Spikes", text)

    def _no_spike(self) -> Iterator[Block]:
        best, result = self._best, self._result
        rival = self._strongest(lambda model: self._adds(model, K) and model.nests(best.model))
        found = result.preparation.spike(self._progress)
        # What NB2 misses may be the work of extra zeros or of underdispersion, which `best` explains.
        if found and found.stands_out and is_clear(spike := spike_under(best, found.k), best):
            has_two = ZERO in best.limit.parts and result.spec.link == "logit"
            wanted = replace(best.limit, structure=ZERO_AND_K_INFLATED if has_two else K_INFLATED)
            share = (spike.observed - spike.expected) / best.sample.n
            text = f"{_occurs(spike, best)}. That is beyond chance, " + (
                "and may come from rounding or a rule."
                if share > SPIKE_SHARE
                else f"though the excess is only {percent(share)} of the observations."
            )
            yield from self._said("Spikes", text, wanted if result.spec.k in (None, spike.k) else None)
        elif rival and result.spec.k:
            yield from self._said("Spikes", self._declined(rival, f"a spike at {rival.k:,}"))
        elif rival:
            test = result.test("lrt", best.model, rival.model)
            caution = (
                test
                and test.rejects
                and (
                    f"The test of {rival.model.mention} rejects ({format_p(test.p)}), but its spike at "
                    f"{rival.k:,} was picked from the data, and the suggestion allows for that search."
                )
            )
            yield from self._said("Spikes", sentences("No count stands out.", caution or ""))

    def _declined(self, rival: Fit | None, feature: str) -> str:
        """Why a larger model was not suggested, and whether a 5% test would have chosen it."""
        if not rival:
            return ""
        name, test = rival.model.short_label, self._result.test("lrt", self._best.model, rival.model)
        if rival.limit == self._best.limit:
            return f"{name} finds no sign of {feature}."
        gain = self._gain(self._best, rival)
        recommendation = self._result.recommendation
        if recommendation and rival in recommendation.discounted:  # it has a paragraph of its own
            return ""
        if test and test.rejects:
            return f"{name} fits a little better ({gain}). That passes {_STRICTER}"
        if (
            test
            and test.p is None
            and chi_squared_p((test.statistic or 0.0) / test.design_effect, test.df or 1) < LEVEL
        ):
            return f"{name} fits a little better ({gain}). That might pass {_STRICTER}"
        return f"{name} gains too little to be worth the added complexity ({gain})."

    def _said(self, topic: str, text: str, wanted: Model | None = None) -> Iterator[Block]:
        spec = self._result.spec
        if wanted and all(outcome.model != wanted for outcome in self._result.outcomes):
            yield Paragraph(f"{text} Try the {spelled_out(wanted)} model.", f"{topic}.")
            yield Offer(f"Add {wanted.mention}", replace(spec, models=(*spec.models, wanted.name)))
        elif text:
            yield Paragraph(text, f"{topic}.")

    def _misses_zeros(self) -> bool:
        table = examine(self._result, self._best, self._progress).table
        return bool(table.expected[0] >= _MISSED_ZEROS * table.design_effect)

    def _zeros_seen(self) -> str:
        zeros = self._result.outcome.zeros
        return f"The outcome has {counted(zeros, 'zero')} ({percent(zeros / self._best.sample.n)})"

    def _expected_zeros(self, fit: Fit) -> float:
        return float(frequencies(fit, self._progress).expected[0])

    def _adds(self, model: Model, part: str) -> bool:
        """Whether the model is the suggested one with this part added."""
        own = self._best.model
        return model.family is own.family and set(model.parts) == {*own.parts, part}

    def _strongest(self, wanted: Callable[[Model], bool]) -> Fit | None:
        """Of the other fits that are wanted, the one with the lowest AIC."""
        rivals = [fit for fit in self._result.fits if fit is not self._best and wanted(fit.model)]
        return min(rivals, key=lambda fit: fit.aic, default=None)

    def _gain(self, simpler: Fit, larger: Fit) -> str:
        if test := self._result.test("lrt", simpler.model, larger.model):
            return _ratio(test)
        return f"AIC {higher_or_lower(larger.aic - simpler.aic)}"


def _varies(spread: Spread, fit: Fit) -> str:
    counts = "positive counts" if spread.of_positives else "counts"
    return f"The {counts} vary {times(spread.ratio)} as much as {fit.model.mention} allows"


def _deviance(test: Test[Model]) -> str:
    finding = "more than chance: the counts vary more than it allows, or a term is missing"
    return (
        f"The {test.models[0].label}’s deviance is {fixed(test.statistic or 0.0)} on {test.df:,} df "
        f"({format_p(test.p)}), which is {finding if test.rejects else 'within chance'}."
    )


def deviance_findings(result: RegressionResult, fit: Fit, progress: Progress) -> Iterator[Finding]:
    """For a table with too few rows for the other checks."""
    if not can_be_checked(fit) and (test := result.test("deviance", fit.limit)) and test.rejects:
        remedy = Remedy("In a table, look for an interaction: an effect may differ between groups.")
        yield Finding(_deviance(test), Fault.SPREAD, "a misfit in the table", remedy)


def _ratio(test: Test[Model]) -> str:
    statistic = f"likelihood ratio {fixed(test.statistic or 0.0)}"
    if test.p is None:
        return f"{statistic} for {counted(test.df or 0, 'parameter')}"
    return f"{statistic}, {'bootstrap ' if test.null == 'bootstrap' else ''}{format_p(test.p)}"


def _occurs(spike: Spike, fit: Fit) -> str:
    return (
        f"The count {spike.k:,} occurs {counted(spike.observed, 'time')}, where {fit.model.mention} "
        f"expects {frequency(spike.expected)}"
    )
