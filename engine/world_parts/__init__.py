"""The base classes of `World`, one for each job. They hold no state: `World` has the slots."""
