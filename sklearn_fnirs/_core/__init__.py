"""Arrays in, arrays out: the numerics, free of scikit-learn."""
