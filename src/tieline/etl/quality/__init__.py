"""Quality rules, and the flags that they raise."""
