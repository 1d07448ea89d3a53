"""Knowledge bases of rules and intervals, and what follows from them."""
