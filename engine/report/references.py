"""The works that reports cite."""

from collections.abc import Iterator

from engine.report.document import Block, Bullets, Subheading

REFERENCES = Subheading("References")
# Each work under the name by which the text cites it, in alphabetical order.
_WORKS = {
    "Akaike 1974": "Akaike, H. (1974). A new look at the statistical model identification. IEEE Transactions "
    "on Automatic Control, 19(6), 716–723.",
    "Austin et al. 2018": "Austin, P. C., Stryhn, H., Leckie, G., & Merlo, J. (2018). Measures of clustering "
    "and heterogeneity in multilevel Poisson regression analyses of rates/count data. Statistics in "
    "Medicine, 37(4), 572–589.",
    "Bell and McCaffrey 2002": "Bell, R. M., & McCaffrey, D. F. (2002). Bias reduction in standard errors "
    "for linear regression with multi-stage samples. Survey Methodology, 28(2), 169–181.",
    "Breiman 2001": "Breiman, L. (2001). Random forests. Machine Learning, 45(1), 5–32.",
    "Breiman et al. 1984": "Breiman, L., Friedman, J. H., Olshen, R. A., & Stone, C. J. (1984). "
    "Classification and regression trees. Wadsworth.",
    "Burnham and Anderson 2004": "Burnham, K. P., & Anderson, D. R. (2004). Multimodel inference: "
    "Understanding AIC and BIC in model selection. Sociological Methods & Research, 33(2), 261–304.",
    "Cameron and Trivedi 1990": "Cameron, A. C., & Trivedi, P. K. (1990). Regression-based tests for "
    "overdispersion in the Poisson model. Journal of Econometrics, 46(3), 347–364.",
    "Cameron and Trivedi 2013": "Cameron, A. C., & Trivedi, P. K. (2013). Regression analysis of count data "
    "(2nd ed.). Cambridge University Press.",
    "Chen and Guestrin 2016": "Chen, T., & Guestrin, C. (2016). XGBoost: A scalable tree boosting system. "
    "Proceedings of the 22nd ACM SIGKDD Conference on Knowledge Discovery and Data Mining, 785–794.",
    "Consul and Famoye 1992": "Consul, P. C., & Famoye, F. (1992). Generalized Poisson regression model. "
    "Communications in Statistics – Theory and Methods, 21(1), 89–109.",
    "Cox and Reid 1987": "Cox, D. R., & Reid, N. (1987). Parameter orthogonality and approximate conditional "
    "inference. Journal of the Royal Statistical Society, Series B, 49(1), 1–39.",
    "Desmarais and Harden 2013": "Desmarais, B. A., & Harden, J. J. (2013). Testing for zero inflation in "
    "count models: Bias correction for the Vuong test. The Stata Journal, 13(4), 810–835.",
    "Drucker 1997": "Drucker, H. (1997). Improving regressors using boosting techniques. Proceedings of the "
    "14th International Conference on Machine Learning, 107–115.",
    "Dunn and Smyth 1996": "Dunn, P. K., & Smyth, G. K. (1996). Randomized quantile residuals. Journal of "
    "Computational and Graphical Statistics, 5(3), 236–244.",
    "Grogger and Carson 1991": "Grogger, J. T., & Carson, R. T. (1991). Models for truncated counts. Journal "
    "of Applied Econometrics, 6(3), 225–238.",
    "Hauer and Bamfo 1997": "Hauer, E., & Bamfo, J. (1997). Two tools for finding what function links the "
    "dependent variable to the explanatory variables. Proceedings of the ICTCT 1997 Workshop, Lund.",
    "Hauer et al. 2002": "Hauer, E., Harwood, D. W., Council, F. M., & Griffith, M. S. (2002). Estimating "
    "safety by the empirical Bayes method: A tutorial. Transportation Research Record, 1784, 126–131.",
    "Holm 1979": "Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian "
    "Journal of Statistics, 6(2), 65–70.",
    "Huang 2017": "Huang, A. (2017). Mean-parametrized Conway–Maxwell–Poisson regression models for "
    "dispersed counts. Statistical Modelling, 17(6), 359–380.",
    "Hyndman and Koehler 2006": "Hyndman, R. J., & Koehler, A. B. (2006). Another look at measures of "
    "forecast accuracy. International Journal of Forecasting, 22(4), 679–688.",
    "Jansakul and Hinde 2009": "Jansakul, N., & Hinde, J. P. (2009). Score tests for extra-zero models in "
    "zero-inflated negative binomial models. Communications in Statistics – Simulation and Computation, "
    "38(1), 92–108.",
    "Kass and Raftery 1995": "Kass, R. E., & Raftery, A. E. (1995). Bayes factors. Journal of the American "
    "Statistical Association, 90(430), 773–795.",
    "Kleiber and Zeileis 2016": "Kleiber, C., & Zeileis, A. (2016). Visualizing count data regressions using "
    "rootograms. The American Statistician, 70(3), 296–303.",
    "Lambert 1992": "Lambert, D. (1992). Zero-inflated Poisson regression, with an application to defects in "
    "manufacturing. Technometrics, 34(1), 1–14.",
    "Leckie et al. 2020": "Leckie, G., Browne, W. J., Goldstein, H., Merlo, J., & Austin, P. C. (2020). "
    "Partitioning variation in multilevel models for count data. Psychological Methods, 25(6), 787–801.",
    "Liang and Zeger 1986": "Liang, K.-Y., & Zeger, S. L. (1986). Longitudinal data analysis using "
    "generalized linear models. Biometrika, 73(1), 13–22.",
    "Lin et al. 2002": "Lin, D. Y., Wei, L. J., & Ying, Z. (2002). Model-checking techniques based on "
    "cumulative residuals. Biometrics, 58, 1–12.",
    "Ljung and Box 1978": "Ljung, G. M., & Box, G. E. P. (1978). On a measure of lack of fit in time series "
    "models. Biometrika, 65(2), 297–303.",
    "Lopez Bernal et al. 2017": "Lopez Bernal, J., Cummins, S., & Gasparrini, A. (2017). Interrupted time "
    "series regression for the evaluation of public health interventions: A tutorial. International Journal "
    "of Epidemiology, 46(1), 348–355.",
    "Mudholkar and Srivastava 1993": "Mudholkar, G. S., & Srivastava, D. K. (1993). Exponentiated Weibull "
    "family for analyzing bathtub failure-rate data. IEEE Transactions on Reliability, 42(2), 299–302.",
    "Mullahy 1986": "Mullahy, J. (1986). Specification and testing of some modified count data models. "
    "Journal of Econometrics, 33(3), 341–365.",
    "Nadeau and Bengio 2003": "Nadeau, C., & Bengio, Y. (2003). Inference for the generalization error. "
    "Machine Learning, 52(3), 239–281.",
    "Newey and West 1987": "Newey, W. K., & West, K. D. (1987). A simple, positive semi-definite, "
    "heteroskedasticity and autocorrelation consistent covariance matrix. Econometrica, 55(3), 703–708.",
    "Pedregosa et al. 2011": "Pedregosa, F., et al. (2011). Scikit-learn: Machine learning in Python. "
    "Journal of Machine Learning Research, 12, 2825–2830.",
    "Pinheiro and Bates 1995": "Pinheiro, J. C., & Bates, D. M. (1995). Approximations to the log-likelihood "
    "function in the nonlinear mixed-effects model. Journal of Computational and Graphical Statistics, "
    "4(1), 12–35.",
    "Rao and Scott 1984": "Rao, J. N. K., & Scott, A. J. (1984). On chi-squared tests for multiway "
    "contingency tables with cell proportions estimated from survey data. The Annals of Statistics, 12(1), "
    "46–60.",
    "Satterthwaite 1946": "Satterthwaite, F. E. (1946). An approximate distribution of estimates of variance "
    "components. Biometrics Bulletin, 2(6), 110–114.",
    "Schwarz 1978": "Schwarz, G. (1978). Estimating the dimension of a model. The Annals of Statistics, "
    "6(2), 461–464.",
    "Self and Liang 1987": "Self, S. G., & Liang, K.-Y. (1987). Asymptotic properties of maximum likelihood "
    "estimators and likelihood ratio tests under nonstandard conditions. Journal of the American "
    "Statistical Association, 82(398), 605–610.",
    "Šidák 1967": "Šidák, Z. (1967). Rectangular confidence regions for the means of multivariate normal "
    "distributions. Journal of the American Statistical Association, 62(318), 626–633.",
    "Skellam 1946": "Skellam, J. G. (1946). The frequency distribution of the difference between two Poisson "
    "variates belonging to different populations. Journal of the Royal Statistical Society, 109(3), 296.",
    "Stute et al. 1993": "Stute, W., González Manteiga, W., & Presedo Quindimil, M. (1993). Bootstrap based "
    "goodness-of-fit-tests. Metrika, 40, 243–256.",
    "van den Broek 1995": "van den Broek, J. (1995). A score test for zero inflation in a Poisson "
    "distribution. Biometrics, 51(2), 738–743.",
    "Vuong 1989": "Vuong, Q. H. (1989). Likelihood ratio tests for model selection and non-nested "
    "hypotheses. Econometrica, 57(2), 307–333.",
    "White 1982": "White, H. (1982). Maximum likelihood estimation of misspecified models. Econometrica, "
    "50(1), 1–25.",
    "Williams 1975": "Williams, D. A. (1975). The analysis of binary responses from toxicological "
    "experiments involving reproduction and teratogenicity. Biometrics, 31(4), 949–952.",
    "Wilson 2015": "Wilson, P. (2015). The misuse of the Vuong test for non-nested models to test for "
    "zero-inflation. Economics Letters, 127, 51–53.",
    "Wooldridge 1999": "Wooldridge, J. M. (1999). Distribution-free estimation of some nonlinear panel data "
    "models. Journal of Econometrics, 90(1), 77–97.",
    "Zou 2004": "Zou, G. (2004). A modified Poisson regression approach to prospective studies with binary "
    "data. American Journal of Epidemiology, 159(7), 702–706.",
}


def cite(*names: str) -> str:
    """The citation in brackets, after a space; nothing if there are no names."""
    assert _WORKS.keys() >= set(names)
    return f" ({'; '.join(names)})" if names else ""


def reference_blocks(text: str) -> Iterator[Block]:
    """The works that the text cites, and no others."""
    if works := tuple(work for name, work in _WORKS.items() if f"({name}" in text or f"; {name}" in text):
        yield REFERENCES
        yield Bullets(works, fine_print=True)


def without_references(blocks: tuple[Block, ...]) -> tuple[Block, ...]:
    """For a report of several analyses, which has one list at its end."""
    if REFERENCES not in blocks:
        return blocks
    place = blocks.index(REFERENCES)
    return (*blocks[:place], *blocks[place + 2 :])
