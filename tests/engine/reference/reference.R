# Writes reference.json: what R makes of study.csv, in the shape of Countwise's own JSON.
# Run `Rscript reference.R` in this folder. No number here comes from Countwise.
#
# study.csv is simulated, with a mean that depends on x and g. `mild` is slightly overdispersed, `y` is
# zero-inflated along z with the exposure t, `positive` is zero-truncated, `spiked` has extra zeros and
# threes, `series` depends on its last value and a cycle of 12 steps, and `length` is a gamma.
for (package in c("numDeriv", "glmmTMB", "pscl", "sandwich")) library(package, character.only = TRUE)
source("models.R")
d <- read.csv("study.csv", stringsAsFactors = TRUE)
n <- nrow(d)
Z <- qnorm(0.975)
out <- list()
agree <- function(a, b, tolerance = 1e-6) stopifnot(all.equal(as.vector(a), as.vector(b), tolerance = tolerance))
each <- function(values, f) unname(lapply(values, f))
wald <- function(estimate, se) {
  list(estimate = estimate, se = se, p = 2 * pnorm(-abs(estimate / se)), interval = estimate + c(-Z, Z) * se)
}

# Fits ----------------------------------------------------------------------------------------------

null_of <- function(f) {
  offsets <- grep("^offset", as.character(attr(terms(f$count), "variables")), value = TRUE)
  refit(f, reformulate(c("1", offsets), f$count[[2]]), ~1)
}
dispersion_of <- function(f, phi) if (f$family == "genpois") exp(phi) - 1 else exp(phi)

record <- function(f) {
  size <- length(f$theta)
  se <- sqrt(diag(f$vcov))
  term <- sub("^g(.)$", "g[\\1]", sub("(Intercept)", "Intercept", f$term, fixed = TRUE))
  found <- list(
    name = f$name, status = "ok", loglik = f$loglik, n_params = size, aic = 2 * size - 2 * f$loglik,
    bic = log(nrow(f$d)) * size - 2 * f$loglik, pseudo_r2 = 1 - f$loglik / null_of(f)$loglik,
    coefficients = each(seq_along(term), function(i) c(part = f$part[i], term = term[[i]], wald(f$theta[i], se[i])))
  )
  if (f$family != "poisson") found$dispersion <- delta(f, function(theta) dispersion_of(f, theta[size]))
  found
}

check_with_glmmtmb <- function(f) {
  if (grepl("ki-", f$name)) return()
  family <- c(poisson = "poisson", nb2 = "nbinom2", nb1 = "nbinom1", genpois = "genpois", cmp = "compois")[[f$family]]
  if (grepl("hurdle|zt", f$name)) family <- paste0("truncated_", family)
  theirs <- glmmTMB(f$count, f$d, family, ziformula = if ("zero" %in% f$part) f$zero else ~0)
  agree(logLik(theirs), f$loglik)
  agree(sqrt(diag(vcov(theirs, full = TRUE)))[seq_along(f$part)], sqrt(diag(f$vcov))[seq_along(f$part)], 1e-3)
}

# Effects and predictions ---------------------------------------------------------------------------

average <- function(f, ...) {
  at <- f$on_rows(modifyList(f$d, list(...)))
  function(theta) mean(at(theta)$mean)
}
level_mean <- function(f, level) average(f, g = factor(rep(level, nrow(f$d)), levels(d$g)))

effects <- function(f) {
  effect <- function(term, high, low, step = 1) {
    c(term = term, do.call(wald, delta(f, function(theta) (high(theta) - low(theta)) / step)))
  }
  h <- 1e-3
  list(
    effect("x", average(f, x = f$d$x + h), average(f, x = f$d$x - h), 2 * h),
    effect("g[b]", level_mean(f, "b"), level_mean(f, "a")),
    effect("g[c]", level_mean(f, "c"), level_mean(f, "a")),
    effect("z", average(f, z = f$d$z + h), average(f, z = f$d$z - h), 2 * h)
  )
}

categories <- function(f) {
  reach <- c(-1, 1) * qnorm(1 - (1 - 0.95^(1 / 3)) / 2) # Sidak, for three comparisons
  sidak <- function(e) 1 - (1 - 2 * pnorm(-abs(e$estimate / e$se)))^3
  means <- each(levels(d$g), function(level) {
    e <- delta(f, level_mean(f, level))
    c(level = level, e, list(interval = e$estimate * exp(c(-Z, Z) * e$se / e$estimate)))
  })
  contrasts <- each(combn(levels(d$g), 2, simplify = FALSE), function(pair) {
    base <- level_mean(f, pair[1])
    other <- level_mean(f, pair[2])
    gap <- delta(f, function(theta) other(theta) - base(theta))
    ratio <- delta(f, function(theta) log(other(theta) / base(theta)))
    list(level = pair[2], base = pair[1], difference = gap$estimate,
         difference_interval = gap$estimate + reach * gap$se, difference_p = sidak(gap),
         ratio = exp(ratio$estimate), ratio_interval = exp(ratio$estimate + reach * ratio$se), p = sidak(ratio))
  })
  list(list(column = "g", means = means, contrasts = contrasts))
}

prediction <- function(f) {
  at <- f$on_rows(data.frame(x = 1, z = 0.5, g = factor("b", levels(d$g))))
  mean <- delta(f, function(theta) at(theta)$mean)
  odds <- delta(f, function(theta) qlogis(at(theta)$pmf(0)))
  list(mean = mean$estimate, se = mean$se, mean_low = mean$estimate * exp(-Z * mean$se / mean$estimate),
       mean_high = mean$estimate * exp(Z * mean$se / mean$estimate), p_zero = plogis(odds$estimate),
       p_zero_low = plogis(odds$estimate - Z * odds$se), p_zero_high = plogis(odds$estimate + Z * odds$se))
}

# Tests ---------------------------------------------------------------------------------------------

test <- function(name, fits, statistic, p, ...) {
  list(name = name, models = each(fits, function(f) f$name), statistic = statistic, p = p, ...)
}
chi_squared <- function(name, fits, statistic, df, ...) {
  test(name, fits, statistic, pchisq(statistic, df, lower.tail = FALSE), df = df, ...)
}
gain <- function(small, large) 2 * (large$loglik - small$loglik)
extra <- function(small, large) length(large$theta) - length(small$theta)
lrt <- function(small, large) chi_squared("lrt", list(small, large), gain(small, large), extra(small, large))
boundary_lrt <- function(small, large) within(lrt(small, large), p <- p / 2)
lrt_null <- function(f, null = null_of(f)) chi_squared("lrt-null", list(f), gain(null, f), extra(null, f))

lrt_term <- function(f, part, term, small) {
  chi_squared("lrt-term", list(f), gain(small, f), extra(small, f), part = part, term = term)
}
wald_term <- function(f, term) {
  at <- which(f$part == "count" & startsWith(f$term, term))
  statistic <- drop(f$theta[at] %*% solve(f$vcov[at, at], f$theta[at]))
  chi_squared("wald-term", list(f), statistic, length(at), part = "count", term = term)
}

vuong_tests <- function(first, second) {
  gaps <- first$rows - second$rows
  n <- length(gaps)
  penalty <- extra(second, first) * c("vuong" = 0, "vuong-aic" = 1, "vuong-bic" = log(n) / 2)
  z <- (sum(gaps) - penalty) / sqrt(sum((gaps - mean(gaps))^2))
  each(names(z), function(name) test(name, list(first, second), z[[name]], pnorm(-abs(z[[name]]))))
}

cameron_trivedi <- function(f) {
  mu <- f$fitted$mean
  excess <- ((f$y - mu)^2 - f$y) / mu
  t <- c(nb2 = coef(summary(lm(excess ~ 0 + mu)))[3], nb1 = coef(summary(lm(excess ~ 1)))[3])
  each(names(t), function(form) test(paste0("cameron-trivedi-", form), list(f), t[[form]], 2 * pnorm(-abs(t[[form]]))))
}

wald_dispersion <- function(f) {
  size <- length(f$theta)
  se <- sqrt(f$vcov[size, size])
  z <- switch(f$family, genpois = f$theta[size] / se, cmp = -f$theta[size] / se, 1 / se) # alpha / se(alpha)
  test("wald-dispersion", list(f), z, pnorm(-abs(z)) * if (f$family %in% c("nb1", "nb2")) 1 else 2)
}

# The score for a share of extra zeros, against the expected information summed over the counts.
score_zero <- function(f) {
  at <- f$on_rows(f$d)
  scores <- function(y) cbind((y == 0) / f$fitted$pmf(0) - 1, jacobian(function(theta) log(at(theta)$pmf(y)), f$theta))
  information <- Reduce(`+`, lapply(0:80, function(y) crossprod(scores(y) * sqrt(f$fitted$pmf(y)))))
  chi_squared("score-zero", list(f), sum(scores(f$y)[, 1])^2 * solve(information)[1, 1], 1)
}

# Cases: each has the arguments of `countwise fit`, and the record that it should give ----------------

case <- function(name, fits, arguments, ..., more = function(f) NULL) {
  models <- paste(sapply(fits, function(f) f$name), collapse = ",")
  record <- list(n = nrow(fits[[1]]$d), models = each(fits, function(f) c(record(f), more(f))), ...)
  out$fit[[name]] <<- list(arguments = c(arguments, "--models", models), record = record)
}
fit_all <- function(names, ..., rows = d, meat = NULL) {
  sapply(names, function(name) fit(model(name, ...), rows, meat), simplify = FALSE)
}

plain <- fit_all(names(families), mild ~ x + g)
agree(plain$poisson$vcov, vcov(glm(mild ~ x + g, poisson, d, epsilon = 1e-12)))
invisible(lapply(plain, check_with_glmmtmb))
case("plain", plain, c("mild ~ x + g", "--focus", "nb2"),
  outcome = list(mean = mean(d$mild), variance = var(d$mild), zeros = sum(d$mild == 0)),
  tests = with(plain, c(
    cameron_trivedi(poisson), each(plain[1:2], score_zero), each(plain[-1], wald_dispersion), each(plain, lrt_null),
    list(boundary_lrt(poisson, nb2), boundary_lrt(poisson, nb1), lrt(poisson, genpois), lrt(poisson, cmp)),
    vuong_tests(nb2, nb1), vuong_tests(nb2, cmp), list(wald_term(poisson, "x"), wald_term(nb1, "g")),
    list(lrt_term(nb2, "count", "x", refit(nb2, mild ~ g)), lrt_term(nb2, "count", "g", refit(nb2, mild ~ x)))
  ))
)

for (structure in c("zi", "hurdle", "ki", "zki")) {
  outcome <- if (grepl("ki", structure)) "spiked" else "y"
  fits <- fit_all(paste0(structure, "-", names(families)), reformulate(c("x", "g"), outcome), ~z)
  invisible(lapply(fits, check_with_glmmtmb))
  nb2 <- fits[[2]]
  case(structure, fits,
    c(paste(outcome, "~ x + g | z"), if (outcome == "spiked") c("--k", "3"), "--effects", "--focus", nb2$name,
      "--at", "x=1,z=0.5,g=b"),
    more = function(f) list(effects = effects(f), categories = categories(f)),
    predictions = list(prediction(nb2)),
    tests = c(
      list(boundary_lrt(fits[[1]], nb2), lrt(fits[[1]], fits[[4]]), lrt_null(nb2), wald_dispersion(nb2)),
      if (structure != "zki") list(lrt_term(nb2, nb2$part[5], "z", refit(nb2, zero = ~1)))
    )
  )
}

truncated <- fit_all(paste0("zt-", names(families)), positive ~ x + g)
invisible(lapply(truncated, check_with_glmmtmb))
case("zt", truncated, "positive ~ x + g")

usual <- c("poisson", "nb2", "zi-poisson", "zi-nb2")
comparisons <- function(fits) c(
  list(boundary_lrt(fits[[1]], fits[[2]]), boundary_lrt(fits[[1]], fits[[3]]), boundary_lrt(fits[[2]], fits[[4]])),
  vuong_tests(fits[[1]], fits[[3]]), vuong_tests(fits[[2]], fits[[3]]), vuong_tests(fits[[2]], fits[[4]]),
  cameron_trivedi(fits[[1]]), list(score_zero(fits[[1]]), wald_dispersion(fits[[2]]), lrt_null(fits[[4]]))
)
fits <- fit_all(usual, y ~ x + g)
case("constant inflation", fits, c("y ~ x + g | 1", "--focus", "zi-nb2"), tests = comparisons(fits))
fits <- fit_all(usual, y ~ x + g, rows = d[rep(seq_len(n), d$w), ])
case("weights", fits, c("y ~ x + g | 1", "--weights", "w"), tests = comparisons(fits))

fits <- fit_all(c("zi-poisson", "zi-nb2", "hurdle-nb2"), y ~ x + g, ~z, link = "probit")
agree(fits[[2]]$loglik, logLik(zeroinfl(y ~ x + g | z, d, dist = "negbin", link = "probit")))
agree(fits[[3]]$loglik, logLik(hurdle(y ~ x + g | z, d, dist = "negbin", link = "probit")))
case("probit", fits, c("y ~ x + g | z", "--link", "probit", "--effects"), more = function(f) list(effects = effects(f)))
case("hurdle without a bar", fit_all("hurdle-nb2", y ~ x + g, ~ x + g), "y ~ x + g")
case("exposure", fit_all(usual, y ~ x + g + offset(log(t)), ~z), c("y ~ x + g | z", "--exposure", "t"))
case("offset", fit_all(usual, y ~ x + g + offset(t), ~z), c("y ~ x + g | z", "--offset", "t"))

sandwiched <- function(name, arguments, meat, theirs, rows = d) {
  fits <- fit_all(c("poisson", "zi-nb2", "hurdle-nb1"), y ~ x + g, ~z, rows = rows, meat = meat)
  agree(fits$poisson$vcov, theirs(glm(y ~ x + g, poisson, rows, epsilon = 1e-12)))
  case(name, fits, c("y ~ x + g | z", arguments, "--effects"), tests = each(fits, function(f) wald_term(f, "g")),
       more = function(f) if (f$name != "poisson") list(effects = effects(f)))
}
outer_products <- function(scores) crossprod(scores) * nrow(scores) / (nrow(scores) - 1)
sandwiched("robust", c("--se", "robust"), outer_products, function(g) vcovCL(g, type = "HC0"))
sandwiched("robust with weights", c("--se", "robust", "--weights", "w"), outer_products,
           function(g) vcovCL(g, type = "HC0"), d[rep(seq_len(n), d$w), ])
sandwiched("clustered", c("--cluster", "site"), function(scores) outer_products(rowsum(scores, d$site)),
           function(g) vcovCL(g, d$site, type = "HC0"))
bartlett <- pmax(1 - abs(outer(1:n, 1:n, "-")) / 5, 0) # the default reach for 240 times is 4 steps
sandwiched("Newey-West", c("--se", "newey-west", "--time", "step"),
           function(scores) t(scores) %*% bartlett %*% scores * n / (n - 1),
           function(g) NeweyWest(g, lag = 4, prewhite = FALSE) * n / (n - 1))

by_site <- clubSandwich::coef_test(glm(y ~ x + z, poisson, d, epsilon = 1e-12), "CR2", cluster = d$site)
out$bias_reduced <- list(se = by_site$SE, df = by_site$df_Satt)

scores <- function(y, mean, p) {
  list(rmse = sqrt(mean((y - mean)^2)), mase = mean(abs(y - mean)) / mean(abs(y - mean(y))),
       r2 = 1 - sum((y - mean)^2) / sum((y - mean(y))^2), log_score = -mean(log(p)))
}
held_out <- function(f, rows) {
  y <- rows[[all.vars(f$count)[1]]]
  with(f$on_rows(rows)(f$theta), scores(y, mean, pmf(y)))
}
fits <- fit_all(usual, y ~ x + g, ~z, rows = d[1:200, ])
case("held out", fits, c("y ~ x + g | z", "--holdout-last", "40"),
     more = function(f) list(holdout = held_out(f, d[201:n, ])))
out$validation <- each(fits, function(f) c(name = f$name, held_out(f, d[201:n, ]), list(train = held_out(f, f$d))))

# A parametric bootstrap of the Poisson against spikes at 0 and 8, whose shares are kept from 0 up.
spike_ratio <- function(y, x = model.matrix(~ x + g, d)) {
  small <- glm.fit(x, y, family = poisson())
  loss <- function(p) {
    -sum(log(p[1] * (y == 0) + p[2] * (y == 8) + (1 - p[1] - p[2]) * dpois(y, exp(x %*% p[-(1:2)]))))
  }
  start <- c(0, 0, coef(small))
  2 * (loss(start) - nlminb(start, loss, lower = c(0, 0, rep(-5, 4)), upper = c(0.4, 0.4, rep(5, 4)))$objective)
}
set.seed(1)
ratios <- replicate(2000, spike_ratio(rpois(n, plain$poisson$fitted$mean)))
out$bootstrap <- list(statistic = spike_ratio(d$mild), p = mean(ratios >= spike_ratio(d$mild)))

# Checks of a fit -----------------------------------------------------------------------------------

moments <- function(f, counts) {
  p <- sapply(counts, f$fitted$pmf)
  p <- p / rowSums(p)
  list(mean = drop(p %*% counts), variance = drop(p %*% counts^2 - (p %*% counts)^2))
}
pearson <- function(f, counts = 0:400) with(moments(f, counts), (f$y - mean) / sqrt(variance))
fits <- fit_all(usual, y ~ x + g, ~z)
zinb <- fits[["zi-nb2"]]
collinear <- glm(mild ~ x + z + t, poisson, d, epsilon = 1e-12)
cooks <- cooks.distance(collinear)
out$checks <- list(
  expected = lapply(fits, function(f) sapply(0:40, function(y) sum(f$fitted$pmf(y)))),
  pearson_chi_squared = lapply(fits, function(f) sum(pearson(f)^2)),
  pearson_of_positives = sum(pearson(zinb, 1:400)[d$y > 0]^2) / (sum(d$y > 0) - 5),
  expected_zeros = each(plain[1:2], function(f) sum(f$fitted$pmf(0))),
  auxiliary_slopes = with(plain$poisson, {
    mu <- fitted$mean
    excess <- ((y - mu)^2 - y) / mu
    unname(c(coef(lm(excess ~ 0 + mu)), mean(excess)))
  }),
  leaders = unname(cbind(1:n, d$mild, fitted(collinear), cooks)[order(-cooks)[1:5], ]),
  vif = as.list(diag(solve(cor(d[c("x", "z", "t")]))))
)

# Counts over time ----------------------------------------------------------------------------------

ljung_box <- function(values, fitted_lags = 0) {
  found <- Box.test(values, 10, "Ljung-Box", fitted_lags)
  unname(c(10, found$statistic, found$parameter, found$p.value, acf(values, plot = FALSE)$acf[2]))
}
residuals <- pearson(fit(model("nb2", series ~ x), d))
lagged <- fit(model("nb2", series ~ x + log(pmax(past, 1)) + I(past == 0)), cbind(d[-1, ], past = d$series[-n]))
out$series <- list(
  acf = drop(acf(residuals, 24, plot = FALSE)$acf)[-1], pacf = drop(pacf(residuals, 24, plot = FALSE)$acf),
  residuals = ljung_box(residuals), counts = ljung_box(d$series), differences = ljung_box(diff(d$series)),
  lagged = ljung_box(pearson(lagged), 1), lagged_loglik = lagged$loglik,
  seasons = decompose(ts(d$series, frequency = 12))$figure
)

# Distributions -------------------------------------------------------------------------------------

curves <- list(
  exponential = list(start = 5, d = function(x, p) dexp(x, 1 / p), p = function(x, p) pexp(x, 1 / p)),
  gamma = list(start = c(2, 2), d = function(x, p) dgamma(x, p[1], 1 / p[2]), p = function(x, p) pgamma(x, p[1], 1 / p[2])),
  lognormal = list(start = c(1, 1), d = function(x, p) dlnorm(x, p[1], p[2]), p = function(x, p) plnorm(x, p[1], p[2])),
  weibull = list(start = c(1, 5), d = function(x, p) dweibull(x, p[1], p[2]), p = function(x, p) pweibull(x, p[1], p[2])),
  "exp-weibull" = list(
    start = c(1, 3, 2), d = function(x, p) p[3] * dweibull(x, p[1], p[2]) * pweibull(x, p[1], p[2])^(p[3] - 1),
    p = function(x, p) pweibull(x, p[1], p[2])^p[3]
  )
)
fit_curve <- function(name, x) {
  curve <- curves[[name]]
  loss <- function(p) -sum(log(curve$d(x, p)))
  p <- exp(nlminb(log(curve$start), function(q) loss(exp(q)))$par)
  p <- p - solve(hessian(loss, p), grad(loss, p))
  se <- sqrt(diag(solve(hessian(loss, p))))
  list(name = name, theta = p, rows = log(curve$d(x, p)), loglik = -loss(p), n_params = length(p),
       aic = 2 * loss(p) + 2 * length(p), bic = 2 * loss(p) + log(length(x)) * length(p),
       ks = unname(ks.test(x, curve$p, p)$statistic),
       parameters = each(seq_along(p), function(i) list(estimate = p[i], se = se[i])))
}
groups <- lapply(split(d$length, d$g), function(x) sapply(names(curves), fit_curve, x, simplify = FALSE))
ranks <- function(criterion) sapply(groups, function(fits) rank(sapply(fits, `[[`, criterion)))
out$distributions <- list(
  groups = each(names(groups), function(name) with(groups[[name]], list(
    group = name, n = sum(d$g == name), fits = each(groups[[name]], function(f) f[-(2:3)]),
    tests = c(list(lrt(exponential, gamma), lrt(exponential, `exp-weibull`), lrt(weibull, `exp-weibull`)),
              vuong_tests(exponential, lognormal), vuong_tests(gamma, `exp-weibull`))
  ))),
  ranking = each(names(curves), function(name) {
    found <- list(name = name)
    for (summary in c("mean", "median")) for (criterion in c("aic", "bic", "ks")) {
      found[[paste(summary, criterion, "rank", sep = "_")]] <- get(summary)(ranks(criterion)[name, ])
    }
    found
  })
)

# Nine digits, and a line for each model or test ------------------------------------------------------

versions <- sapply(c("base", "glmmTMB", "pscl", "sandwich", "clubSandwich"), function(p) format(packageVersion(p)))
text <- jsonlite::toJSON(c(list(versions = as.list(versions)), out), auto_unbox = TRUE, digits = I(9))
writeLines(gsub('(\\{"(name|arguments|column)")', "\n\\1", text), "reference.json")
