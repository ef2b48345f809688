"""What runs every study: routes, permutations, the scheduler and checkpoints."""
