"""The analysis as an R script."""

from collections.abc import Iterator

from engine.analyses.regression.code.r_terms import RTerms, r_level
from engine.analyses.regression.code.script import DATA_FILE, Script, estimated_terms, random_terms
from engine.analyses.regression.code.variables import Variable
from engine.analyses.regression.run import RegressionResult
from engine.data.dataset import Kind
from engine.families.terms import COUNT, DISPERSION
from engine.fitting.estimators import estimator_for
from engine.fitting.fit import Fit
from engine.formula.design import RandomDesign
from engine.progress import Progress
from engine.structures.catalogue import HURDLE, PLAIN, ZERO, K

# Only recent versions of glmmTMB give scores to the sandwich package. This works in old ones too.
_CLUSTER_COVARIANCE = """\
# A cluster's score is the gradient of the log-likelihood when the other rows have no weight.
cluster_vcov <- function(fit) {
  tape <- fit$obj
  weights <- tape$env$data$weights
  score <- function(kept) {
    tape$env$data$weights <- weights * kept
    tape$retape(set.defaults = FALSE)
    as.vector(tape$gr(fit$fit$par))
  }
  bread <- vcov(fit, full = TRUE)
  on.exit(score(TRUE))
  scores <- do.call(cbind, lapply(levels(clusters), function(one) score(clusters == one)))
  bread %*% tcrossprod(scores) %*% bread * G / (G - 1)
}"""


class RScript(Script):
    comment = "#"
    unavailable = "is in neither glmmTMB nor pscl"

    def __init__(self, result: RegressionResult, progress: Progress | None = None) -> None:
        super().__init__(result, progress)
        self._terms = RTerms(self._variables)
        is_sandwich = result.fits[0].covariance.kind == "robust" or result.sample.has_sampling_weights
        self._is_robust = bool(self._cluster) or (is_sandwich and result.spec.se != "newey-west")
        # The sandwich package reads weights as sampling weights, so frequencies become rows.
        self._repeats_rows = result.sample.repeats is not None and self._is_robust and not self._cluster
        if result.sample.formula.random:
            self.unavailable, self._repeats_rows, self._is_robust = "is not in glmmTMB", False, False
        if result.fits[0].fixed:
            self.unavailable, self._repeats_rows = "is not in fixest", result.sample.repeats is not None
        self._packages = {"sandwich"} if self._is_robust and not result.fits[0].fixed else set()

    def text(self) -> str:
        if self._result.sample.is_top_coded:
            return "# Neither glm, glmmTMB nor pscl fits a top-coded outcome, so there is no R script.\n"
        return super().text()

    def _preamble(self) -> Iterator[str]:
        variables, sample = self._variables, self._result.sample
        cluster = self._cluster and variables.name(self._cluster)
        yield from (f"library({package})" for package in sorted(self._packages))
        yield ""
        yield f'raw <- read.csv("{DATA_FILE}", colClasses = "character", na.strings = "",'
        yield '                check.names = FALSE, encoding = "UTF-8", blank.lines.skip = FALSE)'
        if variables.filter_position:
            yield f'raw <- raw[raw[[{variables.filter_position}]] == "1", ]'
        yield f"raw <- raw[complete.cases(raw[c({', '.join(map(str, variables.complete))})]), , drop = FALSE]"
        if self._spec.weights:
            position = variables.position(self._spec.weights)
            yield f"raw <- raw[as.numeric(raw[[{position}]]) > 0, ]"
        if isinstance(self._spec.out_of, str):
            yield f"raw <- raw[as.numeric(raw[[{variables.position(self._spec.out_of)}]]) > 0, ]"
        yield "d <- data.frame("
        yield ",\n".join(f"  {variable.name} = {_reading(variable)}" for variable in variables)
        yield ")"
        yield "# These stop the script if the file is not the one that was analysed."
        total = f"all.equal(sum(d${self._outcome}), {sample.y.sum():.0f})"
        yield f"stopifnot(nrow(d) == {len(sample.y)}, {total})"
        yield from self._terms.definitions()
        if sample.has_sampling_weights:
            yield f"d${self._weights} <- d${self._weights} / mean(d${self._weights})"
        if self._repeats_rows:
            yield f"d <- d[rep(seq_len(nrow(d)), d${self._weights}), ]"
        if self._is_robust:
            yield f"clusters <- factor({f'd${cluster}' if cluster else 'seq_len(nrow(d))'})"
            yield "G <- nlevels(clusters)"
            if "glmmTMB" in self._packages:
                yield _CLUSTER_COVARIANCE

    def _is_available(self, fit: Fit) -> bool:
        names = fit.model.family.elsewhere
        if fit.fixed:  # of fixest's families, only the Poisson takes weights
            return bool(
                names.fixest and (self._repeats_rows or not (self._weights and fit.model.family.dispersion))
            )
        needs_glmmtmb = fit.random or DISPERSION in fit.parts
        if (needs_glmmtmb and self._needs_pscl(fit)) or (self._total and fit.model.structure.truncated):
            return False
        return K not in fit.model.parts and bool(names.pscl if self._needs_pscl(fit) else names.glmmtmb)

    def _loglik(self, fit: Fit) -> str:
        if fit.integration != "quadrature":
            return super()._loglik(fit)
        laplace = estimator_for(fit.sample, fit.designs, fit.link, "laplace")
        loglik = laplace.max_loglik(fit.model, fit.k, self._progress)
        return f"{loglik:.3f} by Laplace's method (by quadrature, {fit.loglik:.3f})"

    def _fitting(self, fit: Fit) -> Iterator[str]:
        model, name = fit.model, "fit_" + fit.name.replace("-", "_")
        if (names := model.family.elsewhere).r_note:
            yield f"# {names.r_note}"
        outcome = f"cbind({self._outcome}, {self._total} - {self._outcome})" if self._total else self._outcome
        count = f"{outcome} ~ {self._side(fit, COUNT)}"
        for factor in fit.designs.offsets:
            count += f" + offset({factor.as_code(self._variables.name(factor.column))})"
        if fit.fixed:
            yield from self._with_fixed_effects(fit, name, count)
            return
        data = "data = d" + (
            f", weights = {self._weights}" if self._weights and not self._repeats_rows else ""
        )
        covariance = f'vcovCL({name}, cluster = clusters, type = "HC0")'
        if names.glm and model.structure is PLAIN and not fit.random:
            yield f"{name} <- glm({count},\n  family = {names.glm}, {data}, epsilon = 1e-12)"
        elif self._needs_pscl(fit):
            self._packages.add("pscl")
            call = "hurdle" if model.structure is HURDLE else "zeroinfl"
            if model.structure is HURDLE:
                yield "# pscl's hurdle models a positive count, so its zero part has the opposite signs."
            if self._is_robust and model.family.dispersion:
                yield "# pscl's robust errors treat theta as known, so they differ a little."
            yield f"{name} <- {call}({count} | {self._side(fit, ZERO)},"
            yield f'  dist = "{names.pscl}", link = "probit", {data}, reltol = 1e-14)'
        else:
            self._packages.add("glmmTMB")
            family = ("truncated_" if model.structure.truncated else "") + names.glmmtmb
            zero = f"ziformula = ~ {self._side(fit, ZERO)}, " if ZERO in model.parts else ""
            if DISPERSION in fit.parts:
                yield "# The coefficients of dispformula are for the log of R's dispersion."
                zero += f"dispformula = ~ {self._side(fit, DISPERSION)}, "
            yield f"{name} <- glmmTMB({count},\n  {zero}family = {family}, {data})"
            covariance = f"cluster_vcov({name})"
        yield f"print(summary({name}))"
        if fit.random and fit.covariance.kind in ("robust", "cluster"):
            yield "# The summary's errors are model-based, and not the robust ones that Countwise shows."
        elif self._is_robust:
            yield "# The summary's errors are model-based. These are the robust ones:"
            yield f"se_{name} <- sqrt(diag({covariance}))"
            yield f"print(se_{name})"

    def _with_fixed_effects(self, fit: Fit, name: str, count: str) -> Iterator[str]:
        self._packages.add("fixest")
        groups = " + ".join(self._variables.name(column, as_category=True) for column in fit.designs.fixed)
        weights = f", weights = ~{self._weights}" if self._weights and not self._repeats_rows else ""
        yield f"{name} <- {fit.model.family.elsewhere.fixest}({count} | {groups},"
        yield f'  data = d{weights}, fixef.rm = "infinite_coef")'
        errors = "cluster = clusters" if self._is_robust else 'vcov = "iid"'
        yield "# fixest leaves out levels that have only zeros, so it may count fewer rows and clusters."
        yield f"print(summary({name}, {errors}, ssc = ssc(K.adj = FALSE)))"

    def _needs_pscl(self, fit: Fit) -> bool:
        return ZERO in fit.model.parts and self._spec.link == "probit"

    def _side(self, fit: Fit, part: str) -> str:
        terms = estimated_terms(fit, part)
        named = [*self._terms.of_part(fit, part), *map(self._random_term, random_terms(fit, part))]
        has_intercept = fit.fixed or any(not term.factors for term in terms)
        return " + ".join(named if has_intercept else ["0", *named]) or "1"

    def _random_term(self, term: RandomDesign) -> str:
        slopes = [self._terms.term(own) for own in term.design.terms if own.factors]
        first = "1" if len(slopes) < len(term.design.terms) else "0"
        return f"({' + '.join([first, *slopes])} | {':'.join(map(self._variables.group, term.group))})"


def _reading(variable: Variable) -> str:
    cells = f"raw[[{variable.position}]]"
    if variable.column.kind is Kind.DATE and not variable.is_text:
        moment = f'as.POSIXct(substr(paste({cells}, "00:00:00"), 1, 19), tz = "UTC")'
        return f"as.numeric({moment}) / 86400"
    values = cells if variable.is_text else f"as.numeric({cells})"
    if not variable.levels:
        return values
    return f"relevel(factor({values}), ref = {r_level(variable, variable.levels.reference)})"
