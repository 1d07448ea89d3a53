"""Knowledge bases of rules and intervals, and reasoning over them."""
