"""The columns of each example."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from engine.data.dataset import Column, Kind


def _shipped_with_statsmodels(name: str) -> pd.DataFrame:
    """Read from its file, since importing statsmodels takes far longer than reading it."""
    package = find_spec("statsmodels")
    assert package
    return pd.read_csv(Path(str(package.origin)).parent / "datasets" / name / f"{name}.csv", dtype=float)


def doctor_visits() -> tuple[Column, ...]:
    table = {str(name): values.to_numpy() for name, values in _shipped_with_statsmodels("randhie").items()}
    share = np.expm1(table["lncoins"]).round().astype(np.float64)
    health = table["hlthg"] + 2 * table["hlthf"] + 3 * table["hlthp"]
    ratings = ("excellent", "good", "fair", "poor")
    return (
        Column("visits", Kind.COUNT, table["mdvis"], label="Outpatient visits to a doctor in a year"),
        Column("health", Kind.CATEGORY, health, ratings, label="Self-rated health"),
        Column("diseases", Kind.NUMBER, table["disea"], label="Index of chronic diseases"),
        Column("limitation", Kind.NUMBER, table["physlm"], label="1 with a physical limitation"),
        Column("coinsurance", Kind.NUMBER, share, label="Percentage of costs that the patient pays"),
        Column("deductible", Kind.CATEGORY, table["idp"], ("no", "yes"), label="Individual deductible plan"),
        Column("log_incentive", Kind.NUMBER, table["lpi"], label="Log of the yearly payment for taking part"),
        Column("log_ceiling", Kind.NUMBER, table["fmde"], label="Log of the spending at which care is free"),
    )


def asthma_admissions() -> tuple[Column, ...]:
    """Six years of weeks, and then a quarter with a temperature but no count yet."""
    rng, weeks, ahead = np.random.default_rng(7), np.arange(326.0), 13
    winter = np.cos(2 * np.pi * weeks * 7 / 365.25)
    unusual = rng.normal(0, 2.5, len(weeks)) * (weeks < len(weeks) - ahead)
    temperature = np.round(11 - 7 * winter + unusual, 1)
    admissions, previous = np.full(len(weeks), np.nan), 12.0
    for week in range(len(weeks) - ahead):
        mean = np.exp(1.7 + 0.12 * winter[week] - 0.03 * temperature[week]) * max(previous, 1) ** 0.45
        admissions[week] = previous = rng.poisson(mean * rng.gamma(20, 1 / 20))
    first_monday = float(np.datetime64("2019-01-07").astype(int))
    return (
        Column("week", Kind.DATE, first_monday + 7 * weeks, label="The Monday that starts the week"),
        Column("admissions", Kind.COUNT, admissions, label="Simulated admissions for asthma"),
        Column("temperature", Kind.NUMBER, temperature, label="Simulated mean temperature, in °C"),
    )


def bees() -> tuple[Column, ...]:
    """The margin belongs to the meadow, so it is compared between 24 meadows and not 192 surveys."""
    rng, meadows, surveys = np.random.default_rng(3), 24, 8
    meadow = np.arange(meadows).repeat(surveys)
    n, strip = len(meadow), (meadow % 2).astype(float)
    temperature, minutes = rng.normal(20, 3.5, n).round(1), rng.choice([10.0, 15.0, 20.0], n)
    windy, own = (rng.random(n) < 0.3).astype(float), rng.normal(0, 0.6, meadows)[meadow]
    mean = minutes / 4 * 1.8**strip * np.exp(0.07 * (temperature - 20) - 0.5 * windy + own)
    counts = rng.poisson(mean * rng.gamma(5, 1 / 5, n)).astype(float)
    names = tuple(f"meadow {number:02}" for number in range(1, meadows + 1))
    return (
        Column("bees", Kind.COUNT, counts, label="Simulated bees seen on one walk"),
        Column("meadow", Kind.CATEGORY, meadow.astype(float), names),
        Column("margin", Kind.CATEGORY, strip, ("grass", "flower strip"), label="What borders the meadow"),
        Column("temperature", Kind.NUMBER, temperature, label="In °C"),
        Column("wind", Kind.CATEGORY, windy, ("calm", "windy")),
        Column("minutes", Kind.COUNT, minutes, label="How long the walk lasted"),
    )


def bicycles() -> tuple[Column, ...]:
    """Rush hours on working days, and a best temperature: neither is a straight line on the log scale."""
    rng, n = np.random.default_rng(2), 1_500
    hour, minutes = rng.integers(6, 22, n).astype(float), rng.choice([15.0, 30.0, 60.0], n)
    weekend, rain = (rng.random((2, n)) < [[2 / 7], [0.25]]).astype(float)
    temperature, pressure = rng.normal(15, 7, n).round(1), rng.normal(1013, 9, n).round()
    rush = np.exp(-((hour - 8) ** 2) / 2) + np.exp(-((hour - 17.5) ** 2) / 3)
    traffic = np.where(weekend, 0.7 * np.exp(-((hour - 14) ** 2) / 12), 1.2 * rush)
    mean = minutes / 7 * np.exp(traffic - 0.6 * rain - ((temperature - 20) / 18) ** 2)
    bicycles = rng.poisson(mean * rng.gamma(12, 1 / 12, n)).astype(float)
    return (
        Column("bicycles", Kind.COUNT, bicycles, label="Bicycles that crossed the bridge"),
        Column("minutes", Kind.COUNT, minutes, label="How long the count lasted"),
        Column("hour", Kind.COUNT, hour, label="Hour of the day"),
        Column("day", Kind.CATEGORY, weekend, ("weekday", "weekend")),
        Column("weather", Kind.CATEGORY, rain, ("dry", "rain")),
        Column("temperature", Kind.NUMBER, temperature, label="In °C"),
        Column("pressure", Kind.NUMBER, pressure, label="Air pressure in hPa"),
    )


def reading_times() -> tuple[Column, ...]:
    """Lognormal for most articles and Weibull for every fifth, so that the groups do not all agree."""
    rng, articles = np.random.default_rng(5), 40
    article = np.arange(articles).repeat(rng.integers(120, 400, articles))
    usual, spread = rng.uniform(40, 150, articles)[article], rng.uniform(0.5, 0.8, articles)[article]
    factor = np.where(article % 5 == 4, rng.weibull(1.2 / spread), rng.lognormal(0, spread))
    names = tuple(f"article {number:02}" for number in range(1, articles + 1))
    return (
        Column("seconds", Kind.NUMBER, (usual * factor).round(1), label="Simulated time spent reading"),
        Column("article", Kind.CATEGORY, article.astype(float), names),
    )
