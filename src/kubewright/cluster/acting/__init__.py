"""What steps do. Each action can run twice."""
