"""The calendar, lags and seasons, autocorrelation and forecasts."""
