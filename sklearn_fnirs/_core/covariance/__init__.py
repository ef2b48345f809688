"""From columns of numbers to the matrices of a kernel's terms."""
