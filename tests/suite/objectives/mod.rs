//! Goals, probabilities and long-run averages.
