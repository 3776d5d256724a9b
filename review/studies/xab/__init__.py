"""The XAB test of accent similarity: a forced choice of the candidate closer to X."""
