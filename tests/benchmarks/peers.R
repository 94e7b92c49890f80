# Rscript peers.R TABLE PACKAGE MODEL [CALL] prints the seconds that the job takes, and its log-likelihood.
given <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(given[2], character.only = TRUE))
rows <- read.csv(given[1], stringsAsFactors = TRUE)
count <- reformulate(c(paste0("x", 1:8), "g"), "y")
both <- as.formula(paste(deparse1(count), "| x1 + x2"))

bootstrap <- function(replicates) {
  plain <- glm(count, poisson, rows)
  for (replicate in seq_len(replicates)) {
    drawn <- transform(rows, y = rpois(nrow(rows), fitted(plain)))
    glm(count, poisson, drawn)
    try(zeroinfl(both, drawn), silent = TRUE)
  }
  zeroinfl(both, rows)
}

two_way <- function(command, formula) {
  command(formula, rows, cluster = ~unit, fixef.rm = "infinite_coef", notes = FALSE, nthreads = 1)
}

mixed <- function(outcome, random, zero = ~0) {
  glmmTMB(reformulate(c(paste0("x", 1:4), random), outcome), rows, nbinom2, ziformula = zero)
}

four_mixed <- function(formula, inflation) {
  for (family in c(poisson, nbinom2)) for (zero in c(~0, inflation)) {
    last <- glmmTMB(formula, rows, family, ziformula = zero)
  }
  last
}

# Any further argument is the call to time, on the table `rows`.
job <- if (length(given) > 3) function() eval(str2lang(given[4])) else switch(paste(given[2], given[3]),
  "fixest poisson" = function() fepois(count, rows, nthreads = parallel::detectCores()),
  "fixest nb2" = function() fenegbin(count, rows, nthreads = parallel::detectCores()),
  "fixest fe-poisson" = function() two_way(fepois, p ~ x1 + x2 + x3 + x4 | unit + wave),
  "fixest fe-nb2" = function() two_way(fenegbin, y ~ x1 + x2 + x3 + x4 | unit + wave),
  "pscl hurdle-nb2" = function() hurdle(both, rows, dist = "negbin"),
  "pscl bootstrap" = function() bootstrap(199),
  "glmmTMB mixed-zi-nb2" = function() mixed("y0", "(1 | unit)", zero = ~x1),
  "glmmTMB mixed-slope" = function() mixed("y", "(1 + x1 | unit)"),
  "glmmTMB mixed-four" = function() four_mixed(y0 ~ x1 + x2 + x3 + x4 + (1 | unit), ~x1),
  "glmmTMB mixed-salamanders" = function() four_mixed(count ~ mined + spp + (1 | site), ~mined),
  "glmmTMB cmp" = function() glmmTMB(count, rows, family = compois),
  "glmmTMB genpois" = function() glmmTMB(count, rows, family = genpois)
)
times <- system.time(vcov(fit <- job()))
# The fixed effects are compared by CPU time, which is least on one thread.
by_cpu <- startsWith(given[3], "fe-") || given[3] == "cpu"
seconds <- if (by_cpu) times[["user.self"]] + times[["sys.self"]] else times[["elapsed"]]
cat(seconds, format(as.numeric(logLik(fit)), digits = 15))
