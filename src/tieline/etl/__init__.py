"""Reading, identifying, loading and checking data."""
