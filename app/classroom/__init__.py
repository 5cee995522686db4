"""Classes: a teacher paces the stages, a projector shows them, and phones follow."""
