"""A regression as a JSON record."""

from dataclasses import asdict

import numpy as np

from engine.analyses.regression.effect_record import ESTIMATE_FIELDS, effect_fields, measure_fields
from engine.analyses.regression.impact_record import impact_fields
from engine.analyses.regression.run import RegressionResult
from engine.analyses.regression.sections.checks.concerns import concern_texts
from engine.fitting.added_terms import readable_estimates
from engine.fitting.fit import Failure, Fit
from engine.fitting.notes import remarks_on
from engine.formula.description import Factor, term_name
from engine.inference.effects.curves import strata
from engine.inference.effects.heterogeneity import heterogeneity, median_ratio, profile_intervals
from engine.inference.effects.new_rows import NEW_GROUP, Case, model_inputs, seen_groups, typed_cases
from engine.inference.effects.prediction import case_frame, distribution, predict
from engine.inference.effects.ratios import has_ratios
from engine.inference.hypotheses.curves import curve_tests, splines_in, wald_curve_tests
from engine.inference.hypotheses.reduction import Reduction
from engine.inference.hypotheses.result import Test
from engine.inference.hypotheses.terms import term_tests, wald_term_tests
from engine.inference.inflation import chosen_terms
from engine.progress import Progress
from engine.report.fields import Record, picked, record_of_test
from engine.structures.catalogue import Model

_MOST_RANGES = 200
_INTERVAL_NAMES = ("sd_interval", "correlation_interval")
_QUANTILE_NAMES = ("low_95", "low_80", "median", "high_80", "high_95")


def regression_record(result: RegressionResult, progress: Progress) -> Record:
    sample = result.sample
    of_terms = [test for fit in result.fits for test in _term_tests(fit, fit is result.focus, progress)]
    return {
        "n": sample.n,
        "n_dropped": sample.n_dropped,
        "outcome": picked(result.outcome, "mean", "variance", "zeros"),
        **_top_coded_fields(result),
        "recommended": result.suggested and result.suggested.name,
        "rivals": [
            {"name": rival.fit.name, "aic": rival.fit.aic, "adopted": rival.fit in result.fits}
            for rival in result.rivals
        ],
        "concerns": concern_texts(result, progress),
        "notes": result.notes,
        "errors": _errors(result),
        "setup_seconds": result.preparation.seconds,
        "models": [
            (_fit(o, result, progress) if isinstance(o, Fit) else _failure(o))
            | _holdout_fields(o, result)
            | (effect_fields(o, result, progress) if result.spec.effects else {})
            for o in result.outcomes
        ],
        **(measure_fields(result, result.focus, progress) if result.spec.effects and result.focus else {}),
        **_series_fields(result, progress),
        **impact_fields(result, progress),
        "predictions": _prediction_records(result, progress),
        "tests": [record_of_test(test) for test in (*result.tests, *of_terms)],
    } | ({"reduced": _reduction(result.reduction, result, progress)} if result.reduction else {})


def _term_tests(fit: Fit, is_focus: bool, progress: Progress) -> list[Test[Model]]:
    """Only the model in focus is worth refitting."""
    of_terms = term_tests(fit, progress) if is_focus else wald_term_tests(fit)
    of_curves = curve_tests(fit, progress) if is_focus else wald_curve_tests(fit)
    return [*of_terms, *(test for own in of_curves for test in (own.association, own.bend))]


def _curve_fields(fit: Fit) -> Record:
    """Only where the formula has a spline."""
    if not fit.designs.splines:
        return {}
    return {"curves": [_curve(fit, part, factor) for part, factor in splines_in(fit)]}


def _curve(fit: Fit, part: str, factor: Factor) -> Record:
    ratios = [
        {
            "from": own.median,
            "to": ratio.comparison.changes[0].after,
            "where": {name: fit.sample.dataset.column(name).format(at) for name, at in own.held.items()},
            "ratio": ratio.value,
            **picked(ratio, "interval", "p"),
        }
        for own in strata(fit, part, factor.column)
        for ratio in filter(None, own.ratios(own.stops))
    ]
    knots = fit.designs.splines[factor].knots.tolist()
    return {"part": part, "term": factor.name, "knots": knots, "ratios": ratios}


def _top_coded_fields(result: RegressionResult) -> Record:
    sample = result.sample
    if not sample.is_top_coded:
        return {}
    return {"top_coded": {"limit": sample.top, "n": sample.total(sample.y == sample.top)}}


def _errors(result: RegressionResult) -> Record:
    study, covariance = result.preparation.study, result.fits[0].covariance
    units = [{"column": one.column, "within": one.within or None, "count": one.count} for one in study.units]
    return {"kind": covariance.kind, "label": covariance.label, "units": units, "time": study.time}


def _reduction(reduction: Reduction, result: RegressionResult, progress: Progress) -> Record:
    outcome = reduction.outcome
    return {
        "without": [{"part": part, "term": term} for part, term in reduction.omitted],
        "formula": reduction.spec.formula,
        "model": _fit(outcome, result, progress) | {"pseudo_r2": None}
        if isinstance(outcome, Fit)
        else _failure(outcome),
        "test": reduction.test and record_of_test(reduction.test),
    }


def _fit(fit: Fit, result: RegressionResult, progress: Progress) -> Record:
    dispersion = fit.dispersion
    return {
        "name": fit.name,
        "status": fit.status,
        "loglik": fit.loglik,
        "aic": fit.aic,
        "bic": fit.bic,
        "n_params": fit.n_params,
        "pseudo_r2": result.pseudo_r2.get(fit.model),
        "k": fit.k,
        "chosen_terms": [term_name(term) for term in chosen_terms(fit)],
        "seconds": fit.seconds,
        "notes": (*fit.notes, *remarks_on(fit)),
        "dispersion": dispersion and {"estimate": dispersion.estimate, "se": dispersion.se},
        "coefficients": [picked(one, "part", *ESTIMATE_FIELDS, "state") for one in readable_estimates(fit)],
        **_curve_fields(fit),
        "integration": fit.integration,
        **_random_fields(fit, result.spec.effects and fit is result.focus, progress),
    }


def _random_fields(fit: Fit, with_intervals: bool, progress: Progress) -> Record:
    """The intervals take about ten refits each, so they are found only on request."""
    intervals = profile_intervals(fit, progress) if with_intervals else {}
    return {
        "random": [
            {
                "part": own.part,
                "group": own.group,
                "term": name,
                "sd": own.sd(j),
                "correlation": own.correlation(j),
                **dict(zip(_INTERVAL_NAMES, intervals.get((i, j), (None, None)), strict=True)),
            }
            for i, own in enumerate(fit.random)
            for j, name in enumerate(own.names)
        ],
        "groups": [
            {
                "group": own.name,
                "count": own.count,
                "median_ratios": {p: median_ratio(sd) for p, sd in own.sds.items() if has_ratios(fit, p)},
                "variance_share": own.share,
            }
            for own in heterogeneity(fit, progress)
        ],
    }


def _failure(failure: Failure) -> Record:
    return {
        "name": failure.model.name,
        "status": "failed",
        **dict.fromkeys(["loglik", "aic", "bic", "n_params", "pseudo_r2", "k", "dispersion", "integration"]),
        "seconds": failure.seconds,
        "notes": [failure.reason],
        "chosen_terms": [],
        "coefficients": [],
        "random": [],
        "groups": [],
    }


def _prediction_records(result: RegressionResult, progress: Progress) -> list[Record]:
    if not (result.spec.at and (fit := result.focus)):
        return []
    cases, refusals = typed_cases(fit, result.spec.at)
    records: dict[int, Record] = {number: {"refused": reason} for number, reason in refusals.items()}
    records |= {case.number: _prediction(fit, case, progress) for case in cases}
    return [{"model": fit.name, **records[number]} for number in sorted(records)]


def _prediction(fit: Fit, case: Case, progress: Progress) -> Record:
    frame, ranges = case_frame([case]), []
    found = predict(fit, frame, progress)
    if not np.isnan(found.count_low[0]):
        whole = distribution(fit.predictive(frame).uncensored, _MOST_RANGES)
        lines = zip(whole.starts, whole.ends, whole.probabilities[:, 0], strict=True)
        ranges = [{"from": start, "to": end, "probability": p} for start, end, p in lines]
    values = {
        own.name: None if value == NEW_GROUP else value if own.column.is_numeric else own.text(value)
        for own, value in zip(model_inputs(fit), case.values.values(), strict=True)
    }
    groups = {name: bool(is_seen[0]) for name, is_seen in seen_groups(fit, frame).items()}
    return {
        "values": values,
        "typical": [name for name in values if name not in case.typed],
        **({"fitted_group": groups} if groups else {}),
        **{key: numbers[0] for key, numbers in found._asdict().items()},
        "distribution": ranges,
        "warnings": case.warnings,
    }


def _holdout_fields(outcome: Fit | Failure, result: RegressionResult) -> Record:
    holdout = result.preparation.holdout
    return {"holdout": asdict(holdout.scores(outcome)) if holdout and isinstance(outcome, Fit) else None}


def _series_fields(result: RegressionResult, progress: Progress) -> Record:
    if not (series := result.preparation.series):
        return {}
    clock, fields = series.clock, Record()
    fields["time"] = {
        "unit": clock.unit if clock.even else None,
        "first": clock.label(0),
        "last": clock.label(series.observed.steps.max()),
        "series": series.timeline.series_column,
        "n_series": len(series.timeline.names),
        "gaps": len(series.gaps),
        "repeated": series.timeline.repeats,
        "n_lagged_out": series.timeline.no_past,
    }
    if result.spec.forecast and result.focus:
        found = series.forecasts(result.focus, result.spec, progress)
        origins = dict.fromkeys((own.column, own.origin) for one in found for own in one.assumptions)
        fields["forecast"] = {
            "model": result.focus.name,
            "steps": [
                {
                    "series": series.timeline.names[one.series] or None,
                    "time": clock.label(step),
                    "mean": mean,
                    **dict(zip(_QUANTILE_NAMES, points, strict=True)),
                }
                for one in found
                for step, mean, points in zip(one.steps, one.mean, one.quantiles.T, strict=True)
            ],
            "predictors": [{"column": column, "origin": origin} for column, origin in origins],
            "stopped": " ".join(one.stopped for one in found if one.stopped) or None,
        }
    return fields
