# Every count model, written from the formulas in docs/methods.md and fitted by general-purpose routines.
# reference.R checks these fits against glm, glmmTMB and pscl wherever those have the model.

# Each family's log-probability. phi is log alpha, but log(1 + alpha) for genpois and log nu for cmp.
families <- list(
  poisson = function(y, mu, phi) dpois(y, mu, log = TRUE),
  nb2 = function(y, mu, phi) dnbinom(y, size = exp(-phi), mu = mu, log = TRUE),
  nb1 = function(y, mu, phi) dnbinom(y, size = mu * exp(-phi), mu = mu, log = TRUE),
  genpois = function(y, mu, phi) {
    theta <- mu * exp(-phi)
    lambda <- 1 - exp(-phi)
    log(theta) + (y - 1) * log(theta + lambda * y) - theta - lambda * y - lfactorial(y)
  },
  cmp = local({
    last <- NULL # a likelihood asks twice about the same means, for y and for zero
    function(y, mu, phi) {
      if (!identical(last$key, c(mu, phi))) last <<- c(cmp_rates(mu, exp(phi)), list(key = c(mu, phi)))
      y * last$log_rate - exp(phi) * lfactorial(y) - last$log_total
    }
  })
)

# Newton's method for the rate that gives each mean.
cmp_rates <- function(mu, nu, counts = 0:250) {
  log_rate <- nu * log(mu) + (1 - nu) * log(mu / (1 + mu)) * (nu < 1)
  for (step in 1:50) {
    terms <- exp(cbind(log_rate, -nu) %*% rbind(counts, lfactorial(counts)))
    sums <- terms %*% cbind(1, counts, counts^2)
    mean <- sums[, 2] / sums[, 1]
    if (!all(is.finite(mean)) || max(abs(log(mean / mu))) < 1e-13) break
    log_rate <- log_rate - log(mean / mu) * mean / (sums[, 3] / sums[, 1] - mean^2)
  }
  list(log_rate = log_rate, log_total = log(sums[, 1]))
}

model <- function(name, count, zero = ~1, link = "logit", k = 3) {
  family <- sub(".*-", "", name)
  structure <- if (grepl("-", name)) sub("-.*", "", name) else "plain"
  spikes <- switch(structure, zi = , hurdle = "zero", ki = "k", zki = c("zero", "k"))
  sides <- c(list(count = count[-2]), sapply(spikes, function(part) zero))
  designs <- function(d) lapply(sides, model.matrix, d)

  # For rows d, a function from the parameters to their distribution.
  on_rows <- function(d) {
    x <- designs(d)
    part <- rep(names(x), sapply(x, ncol))
    offset <- model.offset(model.frame(sides$count, d))
    function(theta) {
      eta <- sapply(names(x), function(p) drop(x[[p]] %*% theta[which(part == p)]), simplify = FALSE)
      mu <- exp(eta$count + if (is.null(offset)) 0 else offset)
      f <- function(y) exp(families[[family]](y, mu, theta[length(part) + 1]))
      share <- function(p) {
        if (!p %in% spikes) return(0)
        if (structure == "zki") return(exp(eta[[p]]) / (1 + exp(eta$zero) + exp(eta$k)))
        binomial(link)$linkinv(eta[[p]])
      }
      truncated <- structure %in% c("hurdle", "zt")
      rest <- (1 - share("zero") - share("k")) / if (truncated) 1 - f(0) else 1
      list(
        mean = share("k") * k + rest * mu,
        pmf = function(y) share("zero") * (y == 0) + share("k") * (y == k) + rest * f(y) * (y > 0 | !truncated)
      )
    }
  }
  list(name = name, family = family, count = count, zero = zero, link = link, k = k, sides = sides,
       designs = designs, on_rows = on_rows)
}

# `meat` turns the rows' scores into the middle of a sandwich.
fit <- function(m, d, meat = NULL) {
  x <- m$designs(d)
  y <- d[[all.vars(m$count)[1]]]
  at <- m$on_rows(d)
  rows <- function(theta) log(at(theta)$pmf(y))
  loss <- function(theta) -sum(rows(theta))
  start <- c(coef(glm(m$count, poisson, d)), unlist(lapply(x[-1], function(z) c(-1, 0 * z[1, -1]))),
             switch(m$family, poisson = NULL, genpois = 0.3, -0.5))
  theta <- unname(suppressWarnings(nlminb(start, function(theta) min(loss(theta), 1e10, na.rm = TRUE)))$par)
  information <- function() hessian(loss, theta, method.args = list(d = 0, eps = 0.01, zero.tol = Inf, r = 2))
  theta <- theta - solve(information(), grad(loss, theta))
  vcov <- solve(information())
  if (!is.null(meat)) vcov <- vcov %*% meat(jacobian(rows, theta)) %*% vcov
  c(m, list(d = d, y = y, theta = theta, vcov = vcov, rows = rows(theta), loglik = -loss(theta),
            fitted = at(theta), part = rep(names(x), sapply(x, ncol)), term = unlist(lapply(x, colnames))))
}

refit <- function(f, count = f$count, zero = f$zero) fit(model(f$name, count, zero, f$link, f$k), f$d)

# Estimates and standard errors of a function of the parameters, by the delta method.
delta <- function(f, of) {
  slopes <- jacobian(of, f$theta, method.args = list(r = 2))
  list(estimate = unname(of(f$theta)), se = sqrt(diag(slopes %*% f$vcov %*% t(slopes))))
}
