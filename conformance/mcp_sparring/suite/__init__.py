"""A run of the suite: its settings, its plan, its cases' verdicts and their sum. pytest only schedules it."""
