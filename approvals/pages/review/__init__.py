"""The parts of the review page, each as one person may see it."""
