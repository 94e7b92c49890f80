"""Series, lags, interventions, hold-outs and forecasts."""
