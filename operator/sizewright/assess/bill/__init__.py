"""What the nodes cost, and which of them would go."""
