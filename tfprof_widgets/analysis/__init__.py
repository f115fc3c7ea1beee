"""A module for each question: pure functions from the model to DataFrames."""
