"""Internal: forecasts. It is not named forecast, which would hide the public function of that name."""
