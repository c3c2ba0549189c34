"""Input validation: from frames and arrays to typed columns and encoded targets."""
