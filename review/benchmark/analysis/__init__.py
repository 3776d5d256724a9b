"""Statistics computed from references and predictions, without database or model access."""
