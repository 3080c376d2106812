"""Leaves a real operator running under churn and faults, and checks what it stores."""
