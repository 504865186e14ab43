"""Reading and labelling logs."""
