"""What the command computes: the plan, the evaluation and the prediction."""
