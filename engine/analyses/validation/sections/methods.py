"""A methods section to paste into a manuscript. It describes what was run, and nothing else."""

from collections.abc import Iterator
from importlib import import_module

import engine
from engine.analyses.validation import trees
from engine.analyses.validation.learners import TUNING_SHARE, Learner
from engine.analyses.validation.run import ValidationResult
from engine.analyses.validation.sections.notes import division, noun
from engine.formula.design import Design
from engine.formula.words import group_terms, term_label
from engine.labels import named, named_list
from engine.progress import Progress
from engine.report.document import Block, Paragraph
from engine.report.model_names import model_sources, spelled_out
from engine.report.references import cite
from engine.report.reproducibility import reproducibility_blocks
from engine.report.rows_used import offset_phrase, outcome_words, rows_for_methods
from engine.report.vocabulary import OF_COUNTS, OF_TOTALS
from engine.report.wording import capitalised, sentences
from engine.structures.catalogue import K, Model
from engine.wording import counted, joined, quoted

_TUNING = f"chosen on {TUNING_SHARE:.0%} of the training rows"
_SETTINGS = {
    "tree": (
        "Breiman et al. 1984",
        f"split by Poisson deviance, to a depth of up to {trees.DEEPEST} {_TUNING}",
    ),
    "forest": (
        "Breiman 2001",
        f"averaged {trees.FOREST_TREES} trees, each split by Poisson deviance on a bootstrap sample of at "
        f"most {trees.FOREST_DRAW:,} rows",
    ),
    "adaboost": (
        "Drucker 1997",
        f"combined up to {trees.ADABOOST_TREES} trees of depth {trees.ADABOOST_DEPTH}, with exponential loss "
        f"and a learning rate of {trees.ADABOOST_RATE}",
    ),
    "xgboost": (
        "Chen and Guestrin 2016",
        f"had a Poisson objective, trees of depth {trees.XGBOOST_DEPTH}, a learning rate of "
        f"{trees.XGBOOST_RATE} and up to {trees.XGBOOST_ROUNDS} rounds, their number {_TUNING}",
    ),
}


def methods_blocks(result: ValidationResult, progress: Progress) -> Iterator[Block]:
    spec, sample = result.spec, result.sample
    learners = [
        entry.method for entry in result.entries if isinstance(entry.method, Learner) and not entry.failed
    ]
    yield Paragraph(sentences(*_design(result), division(result.plan), *_irregularities(result)))
    for describe in (_count_models, _learners, _scores):
        if text := sentences(*describe(result)):
            yield Paragraph(text)
    libraries = map(import_module, dict.fromkeys(learner.module.partition(".")[0] for learner in learners))
    yield from reproducibility_blocks(
        result.dataset, sample.formula.columns(spec), sample.positions, spec.seed, libraries, spec.formula
    )


def _design(result: ValidationResult) -> Iterator[str]:
    spec, sample = result.spec, result.sample
    aim = f"We measured how well {named(result.outcome)} could be predicted for unseen rows"
    if result.gains:
        aim += ", comparing count regressions with tree learners"
    yield f"{aim}, in Countwise {engine.__version__}."
    yield rows_for_methods(result.dataset, sample, sample.n, spec.weights)


def _irregularities(result: ValidationResult) -> Iterator[str]:
    plan = result.plan
    if len(result.entries) > 1:
        yield "Every method had the same training and test rows."
    if plan.skipped:
        yield f"{counted(len(plan.skipped), 'fold')} could not be used."
    if unseen := [named(name) for name in plan.unseen if name in plan.designs.all_levels]:
        yield f"A level of {joined(unseen, 'or')} that training lacked was replaced by a typical one."
    if not plan.spec.plain_scores and set(plan.unseen) - set(plan.designs.all_levels):
        yield "Test rows in a cell of an interaction that training lacked were not scored."
    if failed := [entry.mention for entry in result.entries if entry.failed]:
        yield f"{capitalised(joined(failed))} could not be fitted to every training set, and went unscored."


def _terms(design: Design) -> str:
    return (
        joined([quoted(term_label(term.factors)) for term in design.terms if term.factors], most=30)
        or "an intercept only"
    )


def _count_models(result: ValidationResult) -> Iterator[str]:
    models = [entry.method for entry in result.entries if isinstance(entry.method, Model)]
    if not models:
        return
    spec, designs, formula = result.spec, result.plan.designs, result.sample.formula
    likelihood = "weighted pseudo-likelihood" if result.sample.has_sampling_weights else "likelihood"
    offsets, link = offset_phrase(designs.offsets), (OF_TOTALS if spec.out_of else OF_COUNTS).link
    offset = f", and {offsets} as an offset" if offsets else ""
    yield (
        f"We fitted {joined([spelled_out(model) for model in models], most=8)} regression"
        f"{cite(*model_sources(models))} by maximum {likelihood}, with a {link} link and "
        f"{_terms(designs.count)}{offset}."
    )
    if spec.out_of:
        yield f"The outcome was {outcome_words(result.sample)}."
    if result.plan.sample.is_top_coded:
        yield f"Counts of {result.plan.sample.top:,} or more were right-censored, and scored as recorded."
    if designs.dispersion.terms[1:] and any(model.family.dispersion for model in models):
        yield f"The dispersion had {_terms(designs.dispersion)}."
    groups = group_terms(formula.count)
    groups += [f"{own} in the zero part" for own in group_terms(formula.zero)] if formula.zero else []
    if groups:
        yield f"The models also had {joined(groups)}."
    if any(model.structure.inflated for model in models):
        terms = _terms(designs.inflation)
        if spec.inflation == "auto" and not (formula.zero or designs.fixed) and designs.count.terms[1:]:
            terms = "those of the count terms that score tests called for in each training set"
        yield f"The probability of inflation had a {spec.link} link and {terms}."
    if any(model.structure.truncated and model.structure.spikes for model in models):
        yield f"The hurdle had a {spec.link} link and {_terms(designs.hurdle)}."
    if any(K in model.parts for model in models):
        yield f"The inflated count, k, was {spec.k or 'found afresh in each training set'}."


def _learners(result: ValidationResult) -> Iterator[str]:
    entries, plan = [entry for entry in result.entries if entry.is_learner and not entry.failed], result.plan
    if not entries:
        return
    columns = named_list([*plan.shuffled_together, *plan.ready_made.recipes], most=30) or "no predictor"
    yield f"The learners were given {columns}."
    if plan.designs.offsets:
        yield "They learned the rate, with the exposure as its weight."
    if plan.sample.has_total:
        yield "They learned the proportion, with the total as its weight, and were capped at the total."
    if plan.designs.all_levels:
        yield "The levels of a category were ordered by their mean in training."
    for entry in entries:
        source, settings = _SETTINGS[entry.name]
        size = entry.capped_at
        capped = f"; it was trained on a random {counted(size, noun(plan))}" if size else ""
        yield f"{capitalised(entry.mention)}{cite(source)} {settings}{capped}."
    if others := [entry.mention for entry in entries if entry.name != "xgboost"]:
        yield (
            f"{capitalised(joined(others))} came from scikit-learn{cite('Pedregosa et al. 2011')}, with a "
            "smallest leaf of the cube root of the number of rows."
        )


def _scores(result: ValidationResult) -> Iterator[str]:
    found, has_models = result.plan.grouping, bool(result.fits)
    log_score = ", and the count models’ probabilities by the log score" if has_models else ""
    scale = "the mean absolute deviation of the scored counts"
    if result.plan.is_series:
        scale = "that of the naive forecast in training; Hyndman and Koehler 2006"
    mase = f"MASE (the mean absolute error over {scale})"
    yield f"Predicted means were scored by RMSE, R² and {mase}{log_score}."
    if result.gains:
        totals = "clusters" if found.cluster else "runs of neighbouring times" if found.time else ""
        yield (
            "Each learner was compared with the count model of lowest test RMSE, "
            f"{result.gains[0].model.mention}, by a two-sided paired t test of squared errors"
            + (f", totalled over {totals}" if totals else "")
            + f". Its variance was widened for the reuse of training rows{cite('Nadeau and Bengio 2003')}"
            + (f", and p was adjusted over the learners{cite('Holm 1979')}" if len(result.gains) > 1 else "")
            + "."
        )
