"""What people decide about graded work: marks, overrides, extensions and regrades."""
