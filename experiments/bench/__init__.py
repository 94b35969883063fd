"""What `pocml bench` measures, and how it shows it."""
